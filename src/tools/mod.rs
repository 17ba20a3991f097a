//! What a model or user sees of the plugin: names, descriptions, the command, and the tools that workers may use.

pub mod access;
pub mod command;
pub mod features;
pub mod reopening;
pub mod repair;

use serde::Serialize;
use tsify::Tsify;

use crate::settings::Settings;

pub const RESULTS_TOOL: &str = "swarm_results";
pub const CONTINUE_PROMPT: &str = include_str!("text/continue.md").trim_ascii_end();

/// What the host registers under the settings in force.
#[derive(Debug, PartialEq, Serialize, Tsify)]
#[serde(rename_all = "camelCase")]
pub struct Surface {
    pub batch_tool: Described,
    pub results_tool: Described,
    pub teams: bool,
    #[tsify(optional)]
    pub command: Option<Described>,
    #[tsify(optional)]
    pub announcement: Option<String>,
}

#[derive(Debug, PartialEq, Serialize, Tsify)]
pub struct Described {
    pub name: String,
    pub description: String,
}

pub fn surface(settings: &Settings) -> Option<Surface> {
    let described = |name: &str, text| Described { name: name.into(), description: worded(text, settings) };
    settings.enabled.then(|| Surface {
        batch_tool: described(&settings.tool_name, include_str!("text/batch.md")),
        results_tool: described(RESULTS_TOOL, include_str!("text/results.md")),
        teams: settings.teams,
        command: settings.command_name.as_ref().map(|name| described(name, "Run a task with parallel subagents")),
        announcement: settings.announce_to_agent.then(|| worded(include_str!("text/announcement.md"), settings)),
    })
}

fn worded(text: &str, settings: &Settings) -> String {
    text.trim_end().replace("$TOOL", &settings.tool_name)
}

/// Ids name folders, so nothing else may pass for one.
fn is_id(prefix: &str, id: &str) -> bool {
    id.strip_prefix(prefix)
        .is_some_and(|hex| (8..=32).contains(&hex.len()) && hex.bytes().all(|b| b.is_ascii_hexdigit()))
}

pub fn is_run_id(id: &str) -> bool {
    is_id("run-", id)
}

pub fn is_team_id(id: &str) -> bool {
    is_id("team-", id)
}

/// Why all tool calls of one model response are denied, given their names.
pub fn response_refusal(calls: &[String], settings: &Settings) -> Option<String> {
    let tool = &settings.tool_name;
    (calls.len() > 1 && calls.contains(tool)).then(|| {
        format!(
            "{tool} must be the only tool call in its response, so none of these {} calls ran. Make any other calls \
             first, then send {tool} alone, with all its items in one call.",
            calls.len()
        )
    })
}
