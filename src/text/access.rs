//! The tools that a worker may use.

use crate::journal::Access;
use crate::types::RESULTS_TOOL;

pub const PLAIN_SYSTEM_PROMPT: &str = include_str!("messages/plain.md").trim_ascii_end();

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
/// What the releases of DSH call the recipient of `send_message`.
const RECIPIENT: [&str; 3] = ["agent_id", "agent", "name"];

/// Reads one argument of a tool call, if it is text. The rest may be a whole file, and is never copied.
pub type Argument<'a> = &'a dyn Fn(&str) -> Option<String>;

fn is_view(argument: Argument) -> bool {
    argument("command").as_deref() == Some("view")
}

pub fn is_shell(tool: &str) -> bool {
    matches!(tool, "bash" | "pwsh")
}

/// The paths that a successful call of one of DSH's file tools has changed.
pub fn changed_files(tool: &str, argument: Argument) -> Vec<String> {
    match tool {
        "write" | "edit" => argument("file_path").into_iter().collect(),
        EDITOR if !is_view(argument) => argument("path").into_iter().collect(),
        "apply_patch" => argument("input").unwrap_or_default().lines().filter_map(patched_path).collect(),
        _ => Vec::new(),
    }
}

fn patched_path(line: &str) -> Option<String> {
    let (action, path) = line.strip_prefix("*** ")?.split_once(": ")?;
    matches!(action, "Add File" | "Update File" | "Delete File" | "Move to").then(|| path.trim().into())
}

/// The only tools that a worker may use, unless it may use any.
pub fn allowed(access: Access) -> Option<&'static [&'static str]> {
    match access {
        Access::Full => None,
        Access::ReadOnly => Some(&READ_ONLY),
        Access::None => Some(&[]),
    }
}

pub fn is_offered(access: Access, tool: &str) -> bool {
    // DSH's `report` tool would draw the answer away from the final message.
    allowed(access).map_or(tool != "report", |tools| tools.contains(&tool))
}

/// Why a call is denied. A model can call a tool that it was not offered, so this is what enforces access.
/// `parent` has each name that the worker's parent goes by.
pub fn refusal(access: Access, tool: &str, argument: Argument, parent: &[String]) -> Option<&'static str> {
    let is_for_parent = || RECIPIENT.iter().filter_map(|key| argument(key)).any(|name| parent.contains(&name));
    if tool == "report" || (tool == "send_message" && is_for_parent()) {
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
