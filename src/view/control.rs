//! The buttons of a run card and of a team: what the host does about each.

use serde::{Deserialize, Serialize};
use serde_json::Value;
use tsify::Tsify;

use crate::engine::{Control, UserMessage};
use crate::types::is_team_id;

#[derive(Debug, Deserialize, Tsify)]
#[serde(rename_all = "camelCase")]
pub enum Button {
    Cancel,
    Suspend,
    Unsuspend,
    /// Runs all that a closed run left unfinished, or brings back a team that is stored or paused.
    Resume,
    StopTask(usize),
    Retry(Vec<usize>),
    /// To a role of a team.
    Write(UserMessage),
}

#[derive(Debug, PartialEq, Serialize, Tsify)]
#[serde(rename_all = "camelCase")]
pub enum Action {
    Control(Control),
    /// Open the run again, for all its unfinished tasks or `only` these.
    Reopen {
        #[tsify(optional)]
        only: Option<Vec<usize>>,
    },
    /// Load the team, and let it go on.
    ResumeTeam {
        #[tsify(optional)]
        message: Option<UserMessage>,
    },
    Refuse {
        status: u16,
        reason: &'static str,
    },
}

/// `button` is as a page sent it. A run `is_active` while a call in this process has it open.
pub fn action(run: &str, is_active: bool, button: Value) -> Action {
    let refuse = |status, reason| Action::Refuse { status, reason };
    let is_valid = |button: &Button| match button {
        Button::Retry(tasks) => !tasks.is_empty(),
        Button::Write(message) => !message.text.trim().is_empty(),
        _ => true,
    };
    let Some(button) = serde_json::from_value(button).ok().filter(is_valid) else {
        return refuse(400, "There is no such control.");
    };
    Action::Control(match button {
        Button::Resume if is_team_id(run) => return Action::ResumeTeam { message: None },
        Button::Write(message) if is_team_id(run) => return Action::ResumeTeam { message: Some(message) },
        Button::Write(_) => return refuse(400, "Only a team takes messages."),
        Button::StopTask(task) if is_team_id(run) && is_active => Control::StopTask(task),
        _ if is_team_id(run) => return refuse(400, "A team has no such control."),
        Button::Resume if !is_active => return Action::Reopen { only: None },
        Button::Retry(tasks) if !is_active => return Action::Reopen { only: Some(tasks) },
        _ if !is_active => return refuse(409, "The run is not running here."),
        Button::Cancel => Control::Cancel,
        Button::Suspend => Control::Suspend,
        Button::Unsuspend | Button::Resume => Control::Unsuspend,
        Button::StopTask(task) => Control::StopTask(task),
        Button::Retry(tasks) => Control::Retry(tasks),
    })
}
