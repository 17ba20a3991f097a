//! The buttons of a run card and of a team: what the host does about each.

use serde::{Deserialize, Serialize};
use serde_json::Value;
use tsify::Tsify;

use crate::engine::{Control, UserAct, UserMessage};
use crate::journal::{Pause, Run, Status};
use crate::types::{CARD_CALL, Millis, is_team_id};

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
    ResumeWith(Changes),
}

/// What the user may change when resuming, as arguments of the batch tool.
#[derive(Debug, Default, Deserialize, PartialEq, Serialize, Tsify)]
#[serde(default, deny_unknown_fields)]
pub struct Changes {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub model: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub budget_tokens: Option<u64>,
}

#[derive(Debug, PartialEq, Serialize, Tsify)]
#[serde(rename_all = "camelCase")]
pub enum Action {
    Control(Control),
    /// Open the run again, for all its unfinished tasks or `only` these.
    Reopen {
        #[tsify(optional)]
        only: Option<Vec<usize>>,
        changes: Changes,
    },
    /// Load the team, and let it go on.
    ResumeTeam(UserAct),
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
        Button::Resume if is_team_id(run) => return Action::ResumeTeam(UserAct::default()),
        Button::ResumeWith(Changes { model, .. }) if is_team_id(run) => {
            return Action::ResumeTeam(UserAct { model, message: None });
        }
        Button::Write(message) if is_team_id(run) => {
            return Action::ResumeTeam(UserAct { message: Some(message), model: None });
        }
        Button::Write(_) => return refuse(400, "Only a team takes messages."),
        Button::StopTask(task) if is_team_id(run) && is_active => Control::StopTask(task),
        _ if is_team_id(run) => return refuse(400, "A team has no such control."),
        Button::Resume if !is_active => return Action::Reopen { only: None, changes: Changes::default() },
        Button::ResumeWith(changes) if !is_active => return Action::Reopen { only: None, changes },
        Button::Retry(tasks) if !is_active => return Action::Reopen { only: Some(tasks), changes: Changes::default() },
        _ if !is_active => return refuse(409, "The run is not running here."),
        Button::Cancel => Control::Cancel,
        Button::Suspend => Control::Suspend,
        Button::Unsuspend | Button::Resume | Button::ResumeWith(_) => Control::Unsuspend,
        Button::StopTask(task) => Control::StopTask(task),
        Button::Retry(tasks) => Control::Retry(tasks),
    })
}

/// Whether reopening the run would do more than report it again. The page that asks may be behind another.
pub fn has_work(run: &Run, only: Option<&[usize]>) -> bool {
    match only {
        Some(tasks) => tasks.iter().any(|&task| run.can_rerun(task)),
        None => run.status != Status::Finished || (0..run.tasks.len()).any(|task| run.can_rerun(task)),
    }
}

/// When `session` opened the run, if that was in the background or from its card, and DSH stopped before its end.
pub fn unheard_since(run: &Run, session: &str) -> Option<Millis> {
    let opening = run.openings.last().filter(|opening| opening.session == session)?;
    let is_detached = opening.in_background || opening.call.starts_with(CARD_CALL);
    (is_detached && matches!(run.status, Status::Paused(Pause::Crashed | Pause::Unloaded))).then_some(opening.at)
}

/// For an output file that the user has made their own: `out.csv`, `out-2.csv`, `out-3.csv`.
pub fn next_name(path: &str) -> String {
    let (stem, extension) = path.rsplit_once('.').unwrap_or((path, ""));
    // A longer number is more likely part of a date.
    let count = |digits: &str| digits.parse::<u8>().ok().filter(|_| digits.len() == 1);
    let counted = stem.rsplit_once('-').and_then(|(stem, digits)| Some((stem, count(digits)?)));
    let (stem, count) = counted.unwrap_or((stem, 1));
    format!("{stem}-{}.{extension}", count + 1)
}
