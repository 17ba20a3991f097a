use serde::{Deserialize, Serialize};
use tsify::Tsify;

use crate::batch::template;
use crate::model::Model;

/// What a run is to do. It never changes.
#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
pub struct Plan {
    pub id: String,
    pub description: String,
    pub workspace: String,
    /// An ISO 8601 time.
    pub created: String,
    pub template: String,
    pub kind: Kind,
    /// Whether the run's model was simply the lead's, so that a resume moves it to the lead's present one.
    pub follows_lead: bool,
    pub tasks: Vec<TaskPlan>,
}

#[derive(Clone, Debug, Default, Deserialize, PartialEq, Serialize)]
pub struct TaskPlan {
    pub item: String,
    /// Absent where it is the run's.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub kind: Option<Kind>,
    /// Absent where it is the run's.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub model: Option<Model>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub continues: Option<Predecessor>,
}

/// A worker of an earlier run, and the prompt that it goes on with.
#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
pub struct Predecessor {
    pub agent: String,
    pub prompt: String,
    /// All that the worker was told before, for when its history is gone.
    pub briefing: String,
    /// False if the worker was stopped so early that the briefing may not have reached it.
    pub is_briefed: bool,
}

/// A kind of worker.
#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
pub struct Kind {
    pub name: String,
    /// The DSH subagent provider.
    pub provider: String,
    pub access: Access,
}

/// The tools that a worker may use.
#[derive(Clone, Copy, Debug, Deserialize, PartialEq, Serialize, Tsify)]
#[serde(rename_all = "snake_case")]
pub enum Access {
    Full,
    ReadOnly,
    None,
}

impl Plan {
    /// The task for a worker that has no history.
    pub fn whole_prompt(&self, task: &TaskPlan) -> String {
        match &task.continues {
            Some(earlier) => format!("{}\n\n{}", earlier.briefing, earlier.prompt),
            None => template::fill(&self.template, &task.item),
        }
    }

    pub fn kind_of<'a>(&'a self, task: &'a TaskPlan) -> &'a Kind {
        task.kind.as_ref().unwrap_or(&self.kind)
    }
}
