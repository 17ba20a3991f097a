use serde::Deserialize;
use serde_json::Value;
use tsify::Tsify;

use crate::types::Language;
use crate::types::model::Model;

/// A tool call, with what the host knows about it.
#[derive(Clone, Debug, Deserialize, Tsify)]
#[serde(rename_all = "camelCase")]
pub struct Call {
    /// A team tool's. Those of a batch are read first, to learn what else is needed.
    #[serde(default)]
    #[tsify(type = "unknown")]
    pub arguments: Value,
    pub caller: Caller,
    /// With `resume_run`: runs only these of its unfinished tasks. The GUI uses it to retry rows.
    #[serde(default)]
    pub only: Option<Vec<usize>>,
    /// Whether the user made the call, with `/swarm run`.
    #[serde(default)]
    pub is_job: bool,
    /// What `items_glob` matched, sorted.
    #[serde(default)]
    pub globbed: Vec<String>,
    /// The id of the run, should this call make one.
    pub new_run: String,
    /// An ISO 8601 time.
    pub time: String,
    pub subagent_providers: Vec<SubagentProvider>,
    /// Empty unless [`super::Needs::catalog`] asked for it.
    pub catalog: Vec<LlmProvider>,
    pub limits: HostLimits,
    /// The name of the caller's shell tool.
    #[serde(default)]
    pub shell: Option<String>,
    /// For any question to the user.
    #[serde(default)]
    pub language: Language,
}

#[derive(Clone, Debug, Deserialize, Tsify)]
#[serde(rename_all = "camelCase")]
pub struct Caller {
    pub session: String,
    /// The session at the top of the caller's tree.
    pub root: String,
    pub call_id: String,
    pub workspace: String,
    pub depth: u32,
    pub model: Model,
}

#[derive(Clone, Debug, Deserialize, Tsify)]
#[serde(rename_all = "camelCase")]
pub struct SubagentProvider {
    pub name: String,
    /// Whether its children run in this process, where their requests and tools pass through us.
    pub in_process: bool,
    pub resumable: bool,
    /// Whether its children start with the parent's conversation.
    #[serde(default)]
    pub forks: bool,
}

#[derive(Clone, Debug, Deserialize, Tsify)]
pub struct LlmProvider {
    pub id: String,
    pub models: Vec<ServedModel>,
}

#[derive(Clone, Debug, Deserialize, Tsify)]
pub struct ServedModel {
    pub id: String,
    pub efforts: Vec<String>,
    /// In tokens.
    #[serde(default)]
    pub context: Option<usize>,
}

/// DSH's own limits on subagents, where it has them.
#[derive(Clone, Copy, Debug, Default, Deserialize, Tsify)]
#[serde(default, rename_all = "camelCase")]
pub struct HostLimits {
    /// Live children under one root session.
    pub children: Option<usize>,
    pub depth: Option<u32>,
}

impl Call {
    pub fn subagent_provider(&self, name: &str) -> Option<&SubagentProvider> {
        self.subagent_providers.iter().find(|provider| provider.name.eq_ignore_ascii_case(name))
    }
}
