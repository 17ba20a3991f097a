//! What a model or user sees of the plugin: the names and descriptions of its tools and command.

use serde::Serialize;
use tsify::Tsify;

use crate::types::RESULTS_TOOL;
use crate::types::settings::Settings;

/// What the host registers under the settings in force.
#[derive(Debug, PartialEq, Serialize, Tsify)]
#[serde(rename_all = "camelCase")]
pub struct Surface {
    pub batch_tool: Described,
    pub results_tool: Described,
    pub teams: bool,
    #[tsify(optional)]
    pub command: Option<String>,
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
        batch_tool: described(&settings.tool_name, include_str!("messages/batch.md")),
        results_tool: described(RESULTS_TOOL, include_str!("messages/results.md")),
        teams: settings.teams,
        command: settings.command_name.clone(),
        announcement: settings.announce_to_agent.then(|| worded(include_str!("messages/announcement.md"), settings)),
    })
}

pub(super) fn worded(text: &str, settings: &Settings) -> String {
    let [agents, rows] = [false, true].map(|is_direct| settings.agent_limit(is_direct).to_string());
    text.trim_end().replace("$TOOL", &settings.tool_name).replace("$AGENTS", &agents).replace("$ROWS", &rows)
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
