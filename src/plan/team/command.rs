//! The team tools' arguments. The comments on `Command` are the descriptions that the model reads.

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
    /// Add a long-lived role to a team, creating the team if need be. A role keeps its history and works only when it
    /// gets a message. Use a team for work that needs back and forth. The same name again replaces the role. All team
    /// tools take swarmId (default "default").
    SwarmSpawn {
        role_name: String,
        /// The role's standing instructions. It cannot see this conversation.
        system_prompt: Option<String>,
        model: Option<RoleModel>,
    },
    /// Send a message to a role, or from a role to "orchestrator". A reply reaches you by itself, so do not poll.
    SwarmSendTo {
        to: String,
        content: String,
        /// Relay it for this role.
        from: Option<String>,
        /// The sender that the receiver sees, under the mixed topology.
        attribution: Option<Attribution>,
        /// Wait for the reply and return it.
        #[serde(default)]
        wait: bool,
    },
    /// Under parent-child (the default) roles write only to you; under peer and mixed, also to each other.
    SwarmSetTopology { mode: Topology },
    /// List the team's roles with their status, and its open questions.
    SwarmListChildren {},
    /// Stop the present turn of a role, or of all. The next message sets it going again.
    SwarmInterrupt { role_name: Option<String> },
    /// End the team for good.
    SwarmTerminate {},
    /// Mark a checkpoint. The team survives a restart even without one.
    SwarmCheckpoint {},
    /// Ask the user a question for the team, and wait for the answer.
    SwarmAskUser {
        question: String,
        header: Option<String>,
        #[serde(default)]
        options: Vec<Choice>,
        /// A role that gets the answer as a message.
        route_to: Option<String>,
    },
    /// Start a group chat of all roles. Advance it with swarm_next_turn.
    SwarmStartChat {
        topic: String,
        /// auto: you name each speaker. manual: the user does.
        speaker_selection: Option<Selection>,
        max_turns: Option<Bounded<1, 100_000>>,
        max_rounds: Option<Bounded<1, 100_000>>,
        /// A reply that holds this text ends the chat.
        termination_message: Option<String>,
    },
    /// Run the chat's next turns and return the replies.
    SwarmNextTurn {
        /// Needed under auto.
        speaker: Option<String>,
        turns: Option<Bounded<1, 100>>,
    },
    /// Set a variable that the whole team shares. Every chat turn shows it.
    SwarmSetContext {
        key: String,
        #[cfg_attr(feature = "schemars", schemars(with = "String"))]
        value: Value,
        by: Option<String>,
    },
    /// Read one of the team's variables, or all.
    SwarmGetContext { key: Option<String> },
    /// Save a decision, finding or constraint in the team's memory.
    SwarmMemoryWrite {
        text: String,
        #[serde(default)]
        tags: Vec<String>,
        by: Option<String>,
    },
    /// Search the team's memory by words.
    SwarmMemoryQuery { query: String, limit: Option<Bounded<1, 10_000>> },
}

/// What a role gets: each tool, with the parameters that it is offered.
pub const ROLE_TOOLS: [(&str, &[&str]); 5] = [
    ("swarm_send_to", &["to", "content"]),
    ("swarm_set_context", &["key", "value"]),
    ("swarm_get_context", &["key"]),
    ("swarm_memory_write", &["text", "tags"]),
    ("swarm_memory_query", &["query", "limit"]),
];

#[derive(Debug, Deserialize)]
#[cfg_attr(feature = "schemars", derive(schemars::JsonSchema))]
pub struct RoleModel {
    pub provider: Option<String>,
    pub model: Option<String>,
}

#[derive(Clone, Copy, Debug, Deserialize, PartialEq)]
#[cfg_attr(feature = "schemars", derive(schemars::JsonSchema))]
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
