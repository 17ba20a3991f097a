//! The tools that a worker may use.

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

/// Reads one argument of a tool call, if it is text. The rest may be a whole file, and is never copied.
pub type Argument<'a> = &'a dyn Fn(&str) -> Option<String>;

fn is_view(argument: Argument) -> bool {
    argument("command").as_deref() == Some("view")
}

pub fn is_shell(tool: &str) -> bool {
    matches!(tool, "bash" | "pwsh")
}

/// The path that a successful call of one of DSH's file tools has changed.
pub fn changed_file(tool: &str, argument: Argument) -> Option<String> {
    match tool {
        "write" | "edit" => argument("file_path"),
        EDITOR if !is_view(argument) => argument("path"),
        _ => None,
    }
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
pub fn refusal(access: Access, tool: &str, argument: Argument, parent: &str) -> Option<&'static str> {
    if tool == "report" || (tool == "send_message" && argument("agent_id").as_deref() == Some(parent)) {
        return Some("Nothing was sent. Put your whole answer in your final message: that is what gets delivered.");
    }
    let is_allowed = is_offered(access, tool) && (tool != EDITOR || is_view(argument));
    match access {
        Access::ReadOnly if !is_allowed => {
            Some("You are a read-only worker. Describe the change instead of making it.")
        }
        Access::None => Some("You have no tools. Answer from the prompt alone."),
        _ => None,
    }
}
