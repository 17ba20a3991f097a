//! The tools that a worker may use.

use serde_json::Value;

use super::RESULTS_TOOL;
use crate::journal::Access;

pub const PLAIN_SYSTEM_PROMPT: &str = include_str!("text/plain.md").trim_ascii_end();

/// Tools that change nothing. A tool that is not known to be one is not given to `explore` workers.
const READ_ONLY: [&str; 13] = [
    "read",
    "read_image",
    "glob",
    "grep",
    "lsp",
    "skill",
    "web_search",
    "web_fetch",
    "list_mcp_resources",
    "list_mcp_resource_templates",
    "read_mcp_resource",
    EDITOR,
    RESULTS_TOOL,
];
/// The only way to read files in DSH's `minimal` preset. Its `view` command is read-only.
const EDITOR: &str = "str_replace_editor";

pub fn is_shell(tool: &str) -> bool {
    matches!(tool, "bash" | "pwsh")
}

/// The path that a successful call of one of DSH's file tools has changed.
pub fn changed_file(tool: &str, arguments: &Value) -> Option<String> {
    let argument = |name| arguments.get(name).and_then(Value::as_str);
    match tool {
        "write" | "edit" => argument("file_path"),
        EDITOR if argument("command") != Some("view") => argument("path"),
        _ => None,
    }
    .map(Into::into)
}

pub fn is_offered(access: Access, tool: &str) -> bool {
    match access {
        // DSH's `report` tool would draw the answer away from the final message.
        Access::Full => tool != "report",
        Access::ReadOnly => READ_ONLY.contains(&tool),
        Access::None => false,
    }
}

/// Why a call is denied. A model can call a tool that it was not offered, so this is what enforces access.
pub fn refusal(access: Access, tool: &str, arguments: &Value, parent: &str) -> Option<&'static str> {
    let argument = |name| arguments.get(name).and_then(Value::as_str);
    if tool == "report" || (tool == "send_message" && argument("agent_id") == Some(parent)) {
        return Some("Nothing was sent. Put your whole answer in your final message: that is what gets delivered.");
    }
    let is_allowed = is_offered(access, tool) && (tool != EDITOR || argument("command") == Some("view"));
    match access {
        Access::ReadOnly if !is_allowed => {
            Some("You are a read-only worker. Describe the change instead of making it.")
        }
        Access::None => Some("You have no tools. Answer from the prompt alone."),
        _ => None,
    }
}
