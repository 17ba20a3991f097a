use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::TurnKind;
use super::chat::{EndReason, Rules};
use crate::journal::Pause;
use crate::types::Question;
use crate::types::model::Model;

#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum TeamFact {
    /// Also adds the turn that creates the role's agent. A role of the same name is retired, and hands over its inbox.
    Spawned {
        name: String,
        instructions: String,
        model: Model,
        /// Whether it has this model only because the lead had it.
        #[serde(default)]
        follows_lead: bool,
    },
    /// The role takes this model, also for a turn that is open.
    Switched {
        role: String,
        model: Model,
        follows_lead: bool,
    },
    Topology(Topology),
    Sent(Letter),
    /// The user wrote to a role, and its answer is for the user.
    UserWrote {
        to: String,
        content: String,
    },
    /// A message from the plugin to the lead. The user learns the same from the fact that it is about.
    Notice(String),
    /// `maxPeerHops` has ended an exchange between these two roles.
    ExchangeStopped {
        from: String,
        to: String,
    },
    /// What keeps turns from starting has changed.
    Paused(Option<Pause>),
    /// Adds a task. A turn of kind `user` takes the user's messages from the role's inbox, and one of kind `mail` all others.
    Turn {
        role: String,
        kind: TurnKind,
    },
    /// This turn's prompt never reached its role, so its messages go back to the inbox.
    Returned {
        task: usize,
    },
    /// This turn is about to be aborted.
    Stopped {
        task: usize,
        by: Stopper,
    },
    /// The role starts no turn until it gets another message.
    Parked {
        role: String,
    },
    /// The lead has read its messages with numbers below this one.
    Read {
        through: usize,
    },
    /// The lead got this message as the result of a tool call.
    Handed {
        message: usize,
        call: String,
    },
    /// A process took the team up again. The lead's own log says what it has really read, and which result it lost.
    Resumed {
        read_through: usize,
        lost_call: Option<String>,
    },
    Checkpoint,
    Terminated,

    Asked(Question),
    /// No answer means cancelled.
    Resolved {
        question: usize,
        answer: Option<String>,
    },

    ChatStarted(Rules),
    /// The user let the chat go on from where it stands.
    ChatContinued,
    /// The lead was given the chat's turns before this one.
    ChatReported {
        through: usize,
    },
    ChatEnded(EndReason),

    Context {
        key: String,
        value: Value,
        by: String,
    },
    Remembered {
        text: String,
        tags: Vec<String>,
        by: String,
    },
}

#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
pub struct Letter {
    pub from: String,
    pub to: String,
    pub content: String,
    /// Set where the orchestrator relayed it: the sender that its receiver sees.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub relayed_as: Option<String>,
    /// How many messages between roles have led to it since the orchestrator last had a say.
    pub hops: u32,
}

impl Letter {
    pub fn new(from: &str, to: &str, content: String) -> Self {
        Self { from: from.into(), to: to.into(), content, relayed_as: None, hops: 0 }
    }

    pub fn shown_sender(&self) -> &str {
        self.relayed_as.as_ref().unwrap_or(&self.from)
    }
}

#[derive(Clone, Copy, Debug, Default, Deserialize, PartialEq, Serialize)]
#[cfg_attr(feature = "schemars", derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
pub enum Topology {
    #[default]
    ParentChild,
    Peer,
    Mixed,
}

#[derive(Clone, Copy, Debug, Deserialize, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Stopper {
    User,
    Lead,
}
