use serde::{Deserialize, Serialize};
use serde_json::Value;
use tsify::Tsify;

use crate::types::model::Model;
use crate::types::shorten;

pub const CONTINUE_PROMPT: &str = "Your work on the task above was cut short. Check where you left off, finish the \
    task, and put your whole answer in your final message.";

/// What a run is to do. Facts may add tasks to it, or put another plan in its place.
#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
pub struct Plan {
    pub id: String,
    /// For a team, its `swarmId`.
    pub description: String,
    pub workspace: String,
    /// An ISO 8601 time.
    pub created: String,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_team: bool,
    /// Whether each task gets a worktree.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_isolated: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub check: Option<CheckPlan>,
    /// Opens every prompt.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub objective: Option<String>,
    /// Where the items are the rows of a table, each is a JSON object with these keys.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub columns: Vec<String>,
    /// Each task passes through all of them. There is at least one.
    pub stages: Vec<Stage>,
    /// Whether the run's model was simply the lead's, so that a resume moves it to the lead's present one.
    pub follows_lead: bool,
    /// How many direct tasks share one request, where that is more than one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rows_per_request: Option<usize>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub synthesis: Option<Synthesis>,
    pub tasks: Vec<TaskPlan>,
    /// Those of the call that began the run. A journal of version 1 has none.
    #[serde(default, skip_serializing_if = "serde_json::Map::is_empty")]
    pub arguments: serde_json::Map<String, Value>,
    /// Whether `/swarm run` began it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_job: bool,
}

/// The command that edits must pass.
#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
pub struct CheckPlan {
    pub command: String,
    /// Each task then has its own.
    pub is_per_item: bool,
    /// It failed before any edit, so it cannot judge the steps of a graph on the way.
    pub is_final_only: bool,
}

#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
pub struct Stage {
    pub template: String,
    pub kind: Kind,
    /// Absent where it is the run's.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub model: Option<Model>,
    /// A JSON Schema that its answers must fit.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub schema: Option<Value>,
    /// The path to an array in the answer of the stage before. This stage runs once for each of its elements.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub for_each: Option<Vec<String>>,
}

/// `kind` and `model` stand in for those of the first stage.
#[derive(Clone, Debug, Default, Deserialize, PartialEq, Serialize)]
pub struct TaskPlan {
    pub item: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub kind: Option<Kind>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub model: Option<Model>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub continues: Option<Predecessor>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub id: Option<String>,
    /// The tasks that it needs.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub after: Vec<usize>,
    /// The run's check, filled in for this item.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub check: Option<String>,
    /// In a plan that takes the place of another: the task there whose work it keeps.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub keeps: Option<usize>,
    /// For an element of `for_each` after the first: the task of its item.
    #[serde(skip)]
    pub origin: Option<usize>,
    /// For a task of the synthesis: what it merges.
    #[serde(skip)]
    pub merges: Vec<Piece>,
}

/// A worker of an earlier run, and the prompt that it goes on with.
#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
pub struct Predecessor {
    pub agent: String,
    /// Empty where it is simply to finish its task.
    pub prompt: String,
    /// All that the worker was told before, for when its history is gone.
    pub briefing: String,
    /// For a direct request, which has no session: its prompts and answers so far, in turn.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub turns: Vec<String>,
    /// False if the worker was stopped so early that the briefing may not have reached it.
    pub is_briefed: bool,
    /// The key of its worktree, which is its workspace for good.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub worktree: Option<String>,
    /// The schema that its unfinished answer still has to fit.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub schema: Option<Value>,
}

#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
pub struct Synthesis {
    pub kind: Kind,
    /// A long answer is split into pieces of this many characters.
    pub piece: usize,
    /// One worker gets at most this many characters.
    pub load: usize,
}

/// The bytes `from..to` of a task's answer.
#[derive(Clone, Copy, Debug, Deserialize, PartialEq, Serialize)]
pub struct Piece {
    pub task: usize,
    pub from: usize,
    pub to: usize,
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

impl TaskPlan {
    /// What the tasks that need it call it.
    pub fn name(&self) -> String {
        shorten(self.id.as_ref().unwrap_or(&self.item), 80)
    }
}

impl Predecessor {
    pub fn next_prompt(&self) -> &str {
        if self.prompt.is_empty() { CONTINUE_PROMPT } else { &self.prompt }
    }
}

impl Kind {
    /// A worker without tools needs no subagent: its task is one request to the model.
    pub fn is_direct(&self) -> bool {
        self.access == Access::None
    }
}

impl Plan {
    pub fn is_all_direct(&self) -> bool {
        self.stages.iter().all(|stage| stage.kind.is_direct())
    }

    /// The kind of the tasks that name none.
    pub fn kind(&self) -> Option<&Kind> {
        self.stages.first().map(|stage| &stage.kind)
    }
}
