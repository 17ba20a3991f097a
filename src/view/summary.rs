//! The top of a run card.

use serde::Serialize;
use tsify::Tsify;

use super::meter::remaining;
use super::{Bound, Holder, Progress, State};
use crate::journal::{Pause, Projection, Status};
use crate::text::report::label;
use crate::text::report::row::{overlaps, synthesis};
use crate::types::model::Usage;
use crate::types::price::Cost;
use crate::types::{CARD_CALL, Millis};

/// How a run stands, in one word. Only a run with nothing left to do or to apply is `Completed`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Tsify)]
#[serde(rename_all = "snake_case")]
pub enum RunStatus {
    Running,
    Suspended,
    Completed,
    Incomplete,
    Cancelled,
    Paused,
}

#[derive(Debug, Serialize, Tsify)]
#[serde(rename_all = "camelCase")]
pub struct Summary<'a> {
    pub run: &'a str,
    pub description: &'a str,
    pub status: RunStatus,
    /// Why it is paused, as the journal has it and in English.
    #[tsify(type = "[Coded, string] | null")]
    pub reason: Option<(&'a Pause, String)>,
    /// By [`State`].
    pub counts: [usize; 6],
    /// A digit per task: its [`State`].
    pub cells: String,
    pub elapsed: Millis,
    pub remaining: Option<Millis>,
    pub usage: Usage,
    pub cost: Option<&'a Cost>,
    pub projection: Option<Projection>,
    pub budget: Option<u64>,
    /// The tokens of the latest call, which are those that count against the budget.
    pub spent: u64,
    pub resumption: Resumption,
    pub output: Option<OutputFile<'a>>,
    /// The run was stopped before its synthesis was done.
    pub lacks_synthesis: bool,
    pub bounds: Vec<Bound>,
    pub stages: usize,
    /// The tasks that Retry runs again, those of the synthesis included.
    pub failed: Vec<usize>,
    /// Whether a closed run has work left that did not fail.
    pub can_resume: bool,
    /// The task to show as the synthesis.
    pub synthesis: Option<usize>,
    /// The items whose answers the synthesis lacks.
    pub left_out: Vec<String>,
    /// The files that several workers may have written, each with their number.
    pub overlaps: Vec<(&'a String, usize)>,
    /// The completed tasks whose edits are not in the files, once the run has closed.
    pub not_applied: usize,
    /// The tasks whose edits an undo would take out, once the run has ended.
    pub edited_tasks: usize,
    /// Its answers have to fit a schema.
    pub is_structured: bool,
    /// Another process drives it, so it can be watched but not controlled.
    pub is_elsewhere: bool,
    /// A later tool call has taken it up, and has a card of its own.
    pub is_superseded: bool,
}

/// What a resume would spend.
#[derive(Debug, Serialize, Tsify)]
pub struct Resumption {
    /// The run's own budget, and the user's setting. The lower one holds.
    pub asked: Option<u64>,
    pub cap: Option<u64>,
    /// The tokens that the unfinished tasks need, going by the completed ones.
    pub needed: Option<u64>,
}

#[derive(Debug, Serialize, Tsify)]
pub struct OutputFile<'a> {
    pub name: &'a str,
    /// Why it was not written.
    pub problem: Option<&'a str>,
    /// The same as data, in JSON, where the plugin itself refused.
    pub refusal: Option<&'a str>,
    /// The file of the call before, if that had another.
    pub former: Option<&'a str>,
}

impl Progress {
    /// `call` is the tool call whose card this is.
    pub fn summary(&self, call: &str, now: Millis) -> Summary<'_> {
        let run = &self.run;
        let (mut counts, mut cells) = ([0; 6], String::new());
        for (index, _, task) in run.rows() {
            let state = self.state(index, task) as u8;
            counts.get_mut(usize::from(state)).into_iter().for_each(|count| *count += 1);
            cells.push(char::from(b'0' + state));
        }
        let [completed, .., running, waiting, queued] = counts;
        let synthesis = synthesis(run);
        let not_applied = if run.status == Status::Running { 0 } else { run.not_applied() };
        let is_cut_short = matches!(run.status, Status::Cancelled | Status::Paused(_));
        let lacks_synthesis = is_cut_short && run.plan.synthesis.is_some() && completed > 0 && run.merged().is_none();
        let status = match run.status {
            Status::Running if run.is_suspended => RunStatus::Suspended,
            Status::Running => RunStatus::Running,
            Status::Paused(_) if not_applied > 0 => RunStatus::Paused,
            _ if completed == cells.len()
                && not_applied == 0
                && !lacks_synthesis
                && synthesis.as_ref().is_none_or(|row| row.task.is_completed()) =>
            {
                RunStatus::Completed
            }
            Status::Finished => RunStatus::Incomplete,
            Status::Cancelled => RunStatus::Cancelled,
            Status::Paused(_) => RunStatus::Paused,
        };
        let mut bounds = self.bounds.clone();
        // A limit that holds no task back may as well be gone.
        let is_far_off =
            |bound: &Bound| bound.kind == "in_flight" && running as u64 + 2 + bound.value / 16 < bound.value;
        bounds.retain(|bound| waiting > 0 || (queued > 0 && !is_far_off(bound)));
        for bound in bounds.iter_mut().filter(|bound| bound.kind == "retry_after") {
            bound.value = bound.value.saturating_sub(self.host_time(now));
        }
        let unfinished = |state| {
            let tasks = run.tasks.iter().enumerate();
            tasks.filter(move |(at, task)| run.can_rerun(*at) && self.state(*at, task) == state).map(|(at, _)| at)
        };
        let calls = || run.openings.iter().map(|opening| &opening.call);
        let last_by_lead = calls().rfind(|call| !call.starts_with(CARD_CALL));
        Summary {
            run: &run.plan.id,
            description: &run.plan.description,
            status,
            reason: if let Status::Paused(pause) = &run.status { Some((pause, pause.to_string())) } else { None },
            counts,
            cells,
            elapsed: self.elapsed(now),
            remaining: self.remaining(now).filter(|_| status == RunStatus::Running),
            usage: run.usage,
            cost: run.cost(),
            projection: run.projection(),
            budget: run.budget,
            spent: run.usage.total().saturating_sub(self.spent_before),
            resumption: Resumption { asked: run.asked_budget, cap: self.cap, needed: self.needed() },
            output: run.output_file.as_deref().map(|name| OutputFile {
                name,
                problem: run.output_problem.as_deref(),
                refusal: self.output_refusal.as_deref(),
                former: self.former_output.as_deref(),
            }),
            lacks_synthesis,
            bounds,
            failed: unfinished(State::Failed).collect(),
            can_resume: !self.is_live()
                && (status == RunStatus::Paused || lacks_synthesis || unfinished(State::Aborted).next().is_some()),
            stages: run.plan.stages.len(),
            synthesis: synthesis.map(|row| row.index),
            left_out: run
                .rounds
                .left_out
                .iter()
                .filter_map(|&index| Some(label(&run.plan, run.plan.tasks.get(index)?).into()))
                .collect(),
            overlaps: overlaps(run).into_iter().map(|(path, tasks)| (path, tasks.len())).collect(),
            not_applied,
            edited_tasks: if run.status == Status::Running { 0 } else { run.edited_tasks() },
            is_structured: run.plan.stages.last().is_some_and(|stage| stage.schema.is_some()),
            is_elsewhere: self.holder == Holder::Elsewhere && self.is_live(),
            is_superseded: last_by_lead.is_some_and(|last| last != call) && calls().any(|it| it == call),
        }
    }

    fn needed(&self) -> Option<u64> {
        if self.is_live() {
            return None;
        }
        let (mut completed, mut tokens, mut left) = (0, 0, 0);
        for (.., task) in self.run.rows() {
            match task.is_completed() {
                true => (completed, tokens) = (completed + 1, tokens + task.usage.total()),
                false => left += 1,
            }
        }
        (tokens * left).checked_div(completed).filter(|needed| *needed > 0)
    }

    fn remaining(&self, now: Millis) -> Option<Millis> {
        let (opened, done) = self.pace;
        remaining(&self.run, self.elapsed(now).saturating_sub(opened), done)
    }
}
