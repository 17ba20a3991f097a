//! The `swarm` settings. docs/settings.md describes each key.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::types::RESULTS_TOOL;
use crate::types::bounded::{Bounded, UNBOUNDED};
use crate::types::price::{Price, deepseek_list};

#[derive(Clone, Debug, Deserialize, Serialize)]
#[cfg_attr(feature = "schemars", derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Settings {
    pub enabled: bool,
    pub announce_to_agent: bool,
    #[cfg_attr(feature = "schemars", schemars(pattern(r"^[A-Za-z][A-Za-z0-9_-]{0,63}$")))]
    pub tool_name: String,
    #[cfg_attr(feature = "schemars", schemars(pattern(r"^[a-z][a-z0-9_-]{0,63}$")))]
    pub command_name: Option<String>,
    pub provider: String,
    pub pacing: Pacing,
    pub max_agents: Option<Bounded<2, 100_000>>,
    pub confirm_above: Bounded<0, UNBOUNDED>,
    pub max_concurrent: Option<Bounded<1, 10_000>>,
    pub max_concurrent_commands: Option<Bounded<1, 10_000>>,
    pub max_depth: Bounded<0, 16>,
    pub worker_timeout_ms: Bounded<1, UNBOUNDED>,
    pub max_worker_requests: Bounded<1, UNBOUNDED>,
    pub stall_timeout_ms: Bounded<1, UNBOUNDED>,
    pub outage_timeout_ms: Bounded<1, UNBOUNDED>,
    pub budget_tokens: Option<Bounded<1, UNBOUNDED>>,
    pub prices: Vec<Price>,
    pub max_result_chars: Bounded<2_000, UNBOUNDED>,
    pub worker_output_cap: Bounded<200, UNBOUNDED>,
    pub default_workers: Bounded<2, 10_000>,
    pub enable_synthesis: bool,
    pub model_mapping_enabled: bool,
    pub model_mapping: Vec<Mapping>,
    pub secondary_model: Option<String>,
    pub secondary_provider: Option<String>,
    pub agent_options: AgentOptions,
    pub teams: bool,
    pub human_input_mode: HumanInput,
    pub max_peer_hops: Bounded<1, 100_000>,
    pub checkpoint: Checkpoints,
    pub chat: ChatDefaults,
    pub memory: MemoryLimits,
}

#[derive(Clone, Copy, Debug, Deserialize, PartialEq, Serialize)]
#[cfg_attr(feature = "schemars", derive(schemars::JsonSchema))]
#[serde(rename_all = "UPPERCASE")]
pub enum HumanInput {
    Always,
    Terminate,
    Never,
}

/// How requests are paced.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[cfg_attr(feature = "schemars", derive(schemars::JsonSchema))]
pub enum Pacing {
    /// Start at full speed and learn the provider's limit from its refusals.
    #[default]
    Adaptive,
    /// Kimi Code's fixed ramp and back-off.
    Kimi,
}

#[derive(Clone, Copy, Debug, Default, Deserialize, PartialEq, Serialize)]
#[cfg_attr(feature = "schemars", derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum Selection {
    #[default]
    RoundRobin,
    Random,
    Auto,
    Manual,
}

#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[cfg_attr(feature = "schemars", derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
pub struct Checkpoints {
    pub frequency: Frequency,
}

#[derive(Clone, Copy, Debug, Default, Deserialize, Serialize)]
#[cfg_attr(feature = "schemars", derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum Frequency {
    #[default]
    Auto,
    PerTurn,
    Manual,
}

#[derive(Clone, Debug, Deserialize, Serialize)]
#[cfg_attr(feature = "schemars", derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct ChatDefaults {
    pub speaker_selection: Selection,
    pub max_turns: Bounded<1, 100_000>,
    pub transcript_window: Bounded<1, 10_000>,
}

impl Default for ChatDefaults {
    fn default() -> Self {
        Self { speaker_selection: Selection::default(), max_turns: Bounded(50), transcript_window: Bounded(10) }
    }
}

#[derive(Clone, Debug, Deserialize, Serialize)]
#[cfg_attr(feature = "schemars", derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct MemoryLimits {
    pub max_entries: Bounded<1, 10_000>,
    pub query_limit: Bounded<1, 10_000>,
}

impl Default for MemoryLimits {
    fn default() -> Self {
        Self { max_entries: Bounded(200), query_limit: Bounded(5) }
    }
}

#[derive(Clone, Debug, Deserialize, Serialize)]
#[cfg_attr(feature = "schemars", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct Mapping {
    pub r#type: String,
    pub provider: Option<String>,
    pub model: String,
}

#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[cfg_attr(feature = "schemars", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct AgentOptions {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub provider: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub model: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_tokens: Option<Bounded<1, UNBOUNDED>>,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            enabled: true,
            announce_to_agent: true,
            tool_name: "swarm_batch".into(),
            command_name: Some("swarm".into()),
            provider: "spawn".into(),
            pacing: Pacing::default(),
            max_agents: None,
            confirm_above: Bounded(128),
            max_concurrent: None,
            max_concurrent_commands: None,
            max_depth: Bounded(3),
            worker_timeout_ms: Bounded(1_800_000),
            max_worker_requests: Bounded(250),
            stall_timeout_ms: Bounded(120_000),
            outage_timeout_ms: Bounded(600_000),
            budget_tokens: None,
            prices: deepseek_list(),
            max_result_chars: Bounded(48_000),
            worker_output_cap: Bounded(6_000),
            default_workers: Bounded(4),
            enable_synthesis: false,
            model_mapping_enabled: false,
            model_mapping: Vec::new(),
            secondary_model: None,
            secondary_provider: None,
            agent_options: AgentOptions::default(),
            teams: true,
            human_input_mode: HumanInput::Terminate,
            max_peer_hops: Bounded(20),
            checkpoint: Checkpoints::default(),
            chat: ChatDefaults::default(),
            memory: MemoryLimits::default(),
        }
    }
}

#[derive(Debug, thiserror::Error)]
#[error("swarm setting {key}: {problem}")]
pub struct InvalidSetting {
    key: String,
    problem: String,
}

impl Settings {
    pub fn read(value: Value) -> Result<Self, InvalidSetting> {
        let invalid = |key: &str, problem: &str| InvalidSetting { key: key.into(), problem: problem.into() };
        let mut settings: Self = serde_path_to_error::deserialize(value)
            .map_err(|error| invalid(&error.path().to_string(), &error.inner().to_string()))?;
        if !is_name(&settings.tool_name) || settings.tool_name == RESULTS_TOOL {
            let accepted = "expected a name of its own: a letter, then up to 63 letters, digits, _ or -";
            return Err(invalid("toolName", accepted));
        }
        if settings.command_name.as_ref().is_some_and(|name| !is_name(name) || *name != name.to_lowercase()) {
            let accepted = "expected null, or a lower-case letter, then up to 63 of those, digits, _ or -";
            return Err(invalid("commandName", accepted));
        }
        if let Some(row) = settings.prices.iter().position(|price| !price.is_valid()) {
            return Err(invalid(&format!("prices[{row}]"), "expected prices of 0 or more, for a million tokens"));
        }
        let mut types = Vec::new();
        for row in &mut settings.model_mapping {
            (row.r#type, row.model) = (row.r#type.trim().to_lowercase(), row.model.trim().into());
            if row.r#type.is_empty() || types.contains(&row.r#type) {
                let accepted = format!("expected a type of its own in each row, got {:?}", row.r#type);
                return Err(invalid("modelMapping", &accepted));
            }
            types.push(row.r#type.clone());
        }
        Ok(settings)
    }

    /// The rows of `modelMapping` that are in force.
    pub fn mappings(&self) -> &[Mapping] {
        if self.model_mapping_enabled { &self.model_mapping } else { &[] }
    }

    /// `is_direct` where every stage of the run is a direct request.
    pub fn agent_limit(&self, is_direct: bool) -> usize {
        self.max_agents.map_or(if is_direct { 100_000 } else { 1_000 }, Bounded::count)
    }

    pub fn live_limit(&self, is_direct: bool) -> usize {
        self.max_concurrent.map_or(if is_direct { 2_000 } else { 128 }, Bounded::count)
    }

    pub fn command_slots(&self, cores: usize) -> usize {
        self.max_concurrent_commands.map_or((4 * cores).max(8), Bounded::count)
    }
}

fn is_name(name: &str) -> bool {
    name.len() <= 64
        && name.starts_with(|c: char| c.is_ascii_alphabetic())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_' || c == '-')
}
