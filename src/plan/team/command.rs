//! The team tools' arguments. The comments on `Command` are the descriptions that the model reads. The
//! parameters that the schema skips still work, for models that know them from other plugins.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::journal::team::Topology;
use crate::plan::CallError;
use crate::plan::repair::{self, BadArguments, Parameters, Shape};
use crate::types::Choice;
use crate::types::bounded::Bounded;
use crate::types::settings::Selection;

#[derive(Debug, Deserialize)]
#[cfg_attr(feature = "schemars", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields, rename_all = "snake_case", rename_all_fields = "camelCase")]
pub enum Command {
    /// Add a role: a subagent that keeps its history and works when messaged. Use a team of roles for
    /// back-and-forth work. Omit swarmId unless you run several teams.
    SwarmSpawn {
        role_name: String,
        /// Its instructions. It cannot see this chat.
        system_prompt: Option<String>,
        #[cfg_attr(feature = "schemars", schemars(with = "Option<String>"))]
        model: Option<RoleModel>,
    },
    /// Message a role. Its reply comes later as a message (never poll), or with wait as the result.
    SwarmSendTo {
        to: String,
        content: String,
        #[cfg_attr(feature = "schemars", schemars(skip))]
        from: Option<String>,
        #[cfg_attr(feature = "schemars", schemars(skip))]
        attribution: Option<Attribution>,
        #[serde(default)]
        wait: bool,
    },
    /// peer and mixed let roles message each other.
    SwarmSetTopology { mode: Topology },
    /// List roles and their status.
    SwarmListChildren {},
    /// Stop one role's turn, or all.
    SwarmInterrupt { role_name: Option<String> },
    /// End the team for good.
    SwarmTerminate {},
    /// Mark the history. Saving is automatic.
    SwarmCheckpoint {},
    /// Ask the user. The role routeTo gets the answer too.
    SwarmAskUser {
        question: String,
        #[cfg_attr(feature = "schemars", schemars(skip))]
        header: Option<String>,
        #[serde(default)]
        #[cfg_attr(feature = "schemars", schemars(with = "Vec<String>"))]
        options: Vec<Choice>,
        route_to: Option<String>,
    },
    /// Open a group chat of all roles. Then call swarm_next_turn.
    SwarmStartChat {
        topic: String,
        /// auto: you pick. manual: the user.
        speaker_selection: Option<Selection>,
        max_turns: Option<Bounded<1, 100_000>>,
        #[cfg_attr(feature = "schemars", schemars(skip))]
        max_rounds: Option<Bounded<1, 100_000>>,
        /// A reply with this text ends it.
        termination_message: Option<String>,
    },
    /// Run group chat turns (default 1) and return the replies. auto needs speaker.
    SwarmNextTurn { speaker: Option<String>, turns: Option<Bounded<1, 100>> },
    /// Set a variable shared by the team.
    SwarmSetContext {
        key: String,
        #[cfg_attr(feature = "schemars", schemars(with = "String"))]
        value: Value,
        #[cfg_attr(feature = "schemars", schemars(skip))]
        by: Option<String>,
    },
    /// Read one team variable, or all.
    SwarmGetContext { key: Option<String> },
    /// Save a note in team memory.
    SwarmMemoryWrite {
        text: String,
        #[serde(default)]
        #[cfg_attr(feature = "schemars", schemars(skip))]
        tags: Vec<String>,
        #[cfg_attr(feature = "schemars", schemars(skip))]
        by: Option<String>,
    },
    /// Search team memory by words.
    SwarmMemoryQuery {
        query: String,
        #[cfg_attr(feature = "schemars", schemars(skip))]
        limit: Option<Bounded<1, 10_000>>,
    },
}

/// What a role gets: each tool, with the parameters that it is offered.
pub const ROLE_TOOLS: [(&str, &[&str]); 5] = [
    ("swarm_send_to", &["to", "content"]),
    ("swarm_set_context", &["key", "value"]),
    ("swarm_get_context", &["key"]),
    ("swarm_memory_write", &["text"]),
    ("swarm_memory_query", &["query"]),
];

#[derive(Debug, Deserialize)]
pub struct RoleModel {
    pub provider: Option<String>,
    pub model: Option<String>,
}

#[derive(Clone, Copy, Debug, Deserialize, PartialEq)]
#[serde(rename_all = "snake_case")]
pub enum Attribution {
    Orchestrator,
    Peer,
}

const PARAMETERS: &Parameters = &[
    ("swarmId", Shape::Name),
    ("roleName", Shape::Name),
    ("systemPrompt", Shape::Prose),
    ("model", Shape::Any),
    ("to", Shape::Name),
    ("content", Shape::Prose),
    ("from", Shape::Name),
    ("attribution", Shape::Name),
    ("wait", Shape::Flag),
    ("mode", Shape::Name),
    ("question", Shape::Prose),
    ("header", Shape::Name),
    ("options", Shape::List),
    ("routeTo", Shape::Name),
    ("topic", Shape::Prose),
    ("speakerSelection", Shape::Name),
    ("maxTurns", Shape::Number),
    ("maxRounds", Shape::Number),
    ("terminationMessage", Shape::Name),
    ("speaker", Shape::Name),
    ("turns", Shape::Number),
    ("key", Shape::Name),
    ("value", Shape::Any),
    ("by", Shape::Name),
    ("text", Shape::Prose),
    ("tags", Shape::List),
    ("query", Shape::Prose),
    ("limit", Shape::Number),
];

/// The longest text of any one argument, in bytes.
const MAX_ARGUMENT: usize = 200_000;

/// A call of a team tool.
#[derive(Debug)]
pub struct Request {
    pub swarm_id: String,
    pub command: Command,
}

impl Request {
    pub fn read(tool: &str, arguments: Value) -> Result<Self, Error> {
        let mut given = repair::repair(arguments, PARAMETERS, &mut Vec::new())?;
        if let Some((name, _)) = given.iter().find(|(_, value)| value.to_string().len() > MAX_ARGUMENT) {
            return Err(Error::invalid(format!(
                "{name} is over {MAX_ARGUMENT} bytes. Put it in a file and name that."
            )));
        }
        let swarm_id = given.shift_remove("swarmId").unwrap_or_else(|| "default".into());
        let swarm_id = swarm_id.as_str().filter(|id| id.chars().count() <= 64).map(String::from);
        given.retain(|name, value| name != "model" || !repair::is_empty(value));
        if let Some(model) = given.get_mut("model")
            && let Value::String(text) = model
        {
            *model = serde_json::from_str(text).unwrap_or_else(|_| json!({ "model": text }));
        }
        let options = given.get_mut("options").and_then(Value::as_array_mut).into_iter().flatten();
        options.filter(|option| option.is_string()).for_each(|option| *option = json!({ "label": option.take() }));
        Ok(Self {
            swarm_id: swarm_id.ok_or_else(|| Error::invalid("swarmId must be text of 1 to 64 characters."))?,
            command: repair::typed([(tool.to_owned(), given.into())].into_iter().collect())?,
        })
    }
}

/// A team tool's error is a value.
#[derive(Debug, Serialize)]
pub struct Error {
    pub code: Code,
    pub message: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Code {
    InvalidArgument,
    NotFound,
    Unavailable,
    InternalError,
}

impl Error {
    pub fn new(code: Code, message: impl Into<String>) -> Self {
        Self { code, message: message.into() }
    }

    pub fn invalid(message: impl Into<String>) -> Self {
        Self::new(Code::InvalidArgument, message)
    }

    pub fn unavailable(message: impl Into<String>) -> Self {
        Self::new(Code::Unavailable, message)
    }

    pub fn text(&self) -> String {
        json!(self).to_string()
    }
}

impl From<BadArguments> for Error {
    fn from(problem: BadArguments) -> Self {
        Self::invalid(problem.to_string())
    }
}

impl From<CallError> for Error {
    fn from(refusal: CallError) -> Self {
        Self::invalid(refusal.to_string())
    }
}
