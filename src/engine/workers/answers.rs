//! What becomes of a worker's last message. It passes its checks, or goes back to the worker with the problem.

use super::launch::Launch;
use super::worker::State;
use super::{Worker, Workers};
use crate::answer::{self, Expected, Judgement, Problem, without_reasoning};
use crate::engine::context::Context;
use crate::engine::history::marked_answer;
use crate::engine::runs::Runs;
use crate::engine::{Effect, WorkerEnd, WorkerId};
use crate::journal::team::TurnKind;
use crate::journal::{Cause, Fact};
use crate::types::fault::{Failure, Fault};
use crate::types::shorten;

/// How often a worker is told to correct its answer, in one call.
pub(super) const CORRECTIONS: u32 = 2;

impl Workers {
    /// What it has said so far, in case it never reports its end.
    pub fn said(&mut self, cx: &Context, id: WorkerId, text: &str) {
        self.change(cx, id, |worker| worker.said = without_reasoning(text));
    }

    pub fn ended(&mut self, cx: &mut Context, runs: &mut Runs, id: WorkerId, end: WorkerEnd) {
        #[cfg(feature = "forced-panic")]
        assert_ne!(end.answer, "FORCE_PANIC", "the panic was forced");
        let Some(worker) = self.get(id) else { return };
        let WorkerEnd { stop_reason, answer, partial, failure, was_steered } = end;
        let turn = runs.team(worker.run).and_then(|team| team.turns.get(worker.task));
        if turn.is_some_and(|turn| turn.kind == TurnKind::Birth) {
            return self.complete(cx, runs, id);
        }
        if !worker.rows().is_empty() {
            return self.rows_answered(cx, runs, id, if stop_reason == "completed" { &answer } else { "" });
        } else if stop_reason == "tool-calls" {
            self.said(cx, id, &answer);
            return self.ask_again(cx, runs, id, Problem::ToolMarkup);
        }
        let cut_short = worker.cut_short.clone();
        if was_steered && stop_reason != "aborted" && cut_short.is_none() && !worker.is_stopping() {
            // Its history tells its answer from its replies to the user. With no answer there, it is told to go on.
            return self.begin(cx, runs, id);
        }
        // An answer that beat the stop is kept.
        if stop_reason == "completed" && !answer.trim().is_empty() && cut_short.is_none() {
            return self.answered(cx, runs, id, marked_answer(&answer).unwrap_or(answer));
        }
        self.said(cx, id, &partial);
        self.end_unfinished(cx, runs, id, cut_short.or_else(|| cause_of(&stop_reason, failure)));
    }

    pub(super) fn answered(&mut self, cx: &mut Context, runs: &mut Runs, id: WorkerId, message: String) {
        let Some((worker, active)) = self.with_run(runs, id) else { return };
        let (run, task) = (worker.run, worker.task);
        let expected = Expected::of(active.state(), task);
        let (judgement, schema) = (answer::judge(&message, expected), expected.schema.map(ToString::to_string));
        let said = match &judgement {
            Judgement::Answer(text) => text.clone(),
            _ => without_reasoning(&message),
        };
        if said != message {
            runs.record(cx, run, Fact::Said { task, message });
        }
        self.change(cx, id, |worker| {
            worker.said = said;
            if !worker.is_stopping() {
                worker.state = State::Checking;
            }
        });
        match (judgement, schema) {
            (Judgement::Answer(json), Some(schema)) => cx.emit(Effect::Check { worker: id, schema, json }),
            (Judgement::Answer(_), None) => self.verify(cx, runs, id),
            (Judgement::Failed(cause), _) => self.end_unfinished(cx, runs, id, Some(cause)),
            (Judgement::AskAgain(problem), _) => self.ask_again(cx, runs, id, problem),
        }
    }

    pub fn checked(&mut self, cx: &mut Context, runs: &mut Runs, id: WorkerId, problem: Option<String>) {
        match problem {
            Some(why) => self.ask_again(cx, runs, id, Problem::misfit(&why)),
            None => self.verify(cx, runs, id),
        }
    }

    fn ask_again(&mut self, cx: &mut Context, runs: &mut Runs, id: WorkerId, problem: Problem) {
        if self.active(id).is_none_or(|worker| worker.corrections == CORRECTIONS) {
            return self.end_unfinished(cx, runs, id, Some(problem.cause()));
        }
        self.change(cx, id, |worker| worker.corrections += 1);
        match self.get(id).is_some_and(Worker::is_direct) {
            true => self.correct_direct(cx, runs, id, &problem),
            false => self.launch(cx, runs, id, Launch::Correct(problem)),
        }
    }
}

/// `None` for a worker that was stopped.
fn cause_of(stop_reason: &str, failure: Option<Failure>) -> Option<Cause> {
    Some(match (stop_reason, failure) {
        ("aborted", _) => return None,
        ("completed", _) => Cause::Blank,
        ("max-tokens", _) => Cause::TokenLimit,
        ("refusal", _) => Cause::Declined,
        (_, Some(failure)) if failure.code == "EMPTY_RESPONSE" => Cause::Blank,
        (_, Some(failure)) => {
            let message = shorten(&failure.to_string(), 600);
            let is_rejected = matches!(failure.fault(true), Fault::Rejected(_) | Fault::Throttled | Fault::Unfit);
            if is_rejected { Cause::Rejected(message) } else { Cause::Error(message) }
        }
        (other, None) => Cause::Error(format!("The worker ended with \"{other}\" and gave no cause.")),
    })
}
