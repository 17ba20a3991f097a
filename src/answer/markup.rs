//! Tool calls that reached us as text, because the server did not parse them or the worker has no tools.

use super::literal;
use crate::plan::table;

/// How the calls of each family of models open.
const OPENINGS: [&str; 27] = [
    "<｜DSML｜",
    "<｜｜DSML｜",
    "<|DSML|",
    "<｜tool▁call",
    "<|tool▁call",
    "<tool_call",
    "<tool_use",
    "<tool_code",
    "<|tool_call",
    "<minimax:tool_call",
    "<seed:tool_call",
    "<longcat_tool_call",
    "<TOOLCALL>",
    "<function_call",
    "<function=",
    "<invoke name=",
    "<start_function_call>",
    "<|python_tag|>",
    "<|python_start|>",
    "<|action_start|>",
    "<|START_ACTION|>",
    "<|channel|>commentary",
    "<|start|>assistant",
    "[TOOL_CALL",
    "functools[",
    "```tool_code",
    "```tool_call",
];

/// Whether the text ends in a call, perhaps after words such as "Let me look." A report that mentions one does not.
pub fn is_tagged_call(text: &str) -> bool {
    let text = text.trim();
    let ends_as_call = text.ends_with(['>', '}', ']', ')']) || text.ends_with("```");
    let may_be_call = ends_as_call || OPENINGS.iter().any(|it| text.starts_with(it));
    may_be_call
        && literal::find(text, &OPENINGS).any(|(at, rest)| {
            let before = text.get(..at).unwrap_or_default().trim_end_matches(' ');
            let is_in_sentence = before.ends_with(|c: char| c.is_alphanumeric() || ",(".contains(c));
            let is_cut_off = || at == 0 && !rest.contains("</") && rest.contains(['{', '=']);
            (ends_as_call && !is_in_sentence) || is_cut_off()
        })
}

/// Llama's forms have no tags: `{"name": "read", "parameters": {…}}` and `[read(path="a")]`.
pub fn is_bare_call(text: &str) -> bool {
    let text = text.trim();
    let list = text.strip_prefix('[').and_then(|list| list.strip_suffix(']'));
    let is_name = |name: &str| !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    if let Some((name, arguments)) = list.and_then(|list| list.strip_suffix(')')?.split_once('('))
        && is_name(name)
    {
        return arguments.split_once('=').is_some_and(|(parameter, _)| is_name(parameter));
    }
    table::members(list.unwrap_or(text)).is_some_and(|call| {
        let has_arguments = ["arguments", "parameters"].iter().any(|key| call.contains_key(*key));
        let is_known = |key: &String| ["name", "arguments", "parameters", "type", "id"].contains(&key.as_str());
        call.contains_key("name") && has_arguments && call.keys().all(is_known)
    })
}
