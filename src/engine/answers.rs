//! What becomes of answers: the check against their schema, and the synthesis.

use super::launch::Launch;
use super::worker::State;
use super::{Effect, Engine, WorkerId};
use crate::batch::answer::{self, Expected, Judgement, Problem};
use crate::batch::synthesis::{self, Next};
use crate::journal::{Ending, Fact, Outcome};

/// How often a worker is told to correct its answer, in one call.
const CORRECTIONS: u32 = 2;

impl Engine {
    pub(super) fn answered(&mut self, id: WorkerId, message: String) {
        let Some(worker) = self.workers.get_mut(&id) else { return };
        let (drive, task) = (worker.drive, worker.task);
        let Some(expected) = self.drives.get(&drive).map(|drive| Expected::of(&drive.run, task)) else { return };
        let (judgement, schema) = (answer::judge(&message, expected), expected.schema.map(ToString::to_string));
        worker.said = match &judgement {
            Judgement::Answer(text) => text.clone(),
            _ => answer::without_reasoning(&message),
        };
        if !worker.is_stopping() {
            worker.state = State::Checking;
        }
        if worker.said != message {
            self.record(drive, Fact::Said { task, message });
        }
        match (judgement, schema) {
            (Judgement::Answer(json), Some(schema)) => self.effects.push(Effect::Check { worker: id, schema, json }),
            (Judgement::Answer(_), None) => self.checked(id, None),
            (Judgement::Failed(cause), _) => self.end_unfinished(id, Some(cause)),
            (Judgement::AskAgain(problem), _) => self.ask_again(id, problem),
        }
    }

    pub(super) fn checked(&mut self, id: WorkerId, problem: Option<String>) {
        if let Some(why) = problem {
            return self.ask_again(id, Problem::misfit(&why));
        }
        let Some(worker) = self.workers.get_mut(&id) else { return };
        let text = std::mem::take(&mut worker.said);
        self.end(id, Ending { outcome: Outcome::Completed, text, cause: None });
    }

    fn ask_again(&mut self, id: WorkerId, problem: Problem) {
        let Some(worker) = self.workers.get_mut(&id) else { return };
        if worker.is_stopping() || worker.corrections == CORRECTIONS {
            return self.end_unfinished(id, Some(problem.cause()));
        }
        worker.corrections += 1;
        self.launch(id, Launch::Correct(problem));
    }

    pub(super) fn synthesize(&mut self) {
        let idle = self.drives.iter().filter(|(id, drive)| drive.run.plan.synthesis.is_some() && self.is_over(**id));
        let due = idle
            .filter(|(_, drive)| drive.is_whole())
            .filter_map(|(id, drive)| Some((*id, synthesis::next(&drive.run)?)));
        for (id, next) in due.collect::<Vec<_>>() {
            match next {
                Next::Round(groups) => self.record(id, Fact::Merging { groups }),
                Next::Stuck => {
                    self.note(id, "The synthesis was given up: its partial reports did not get shorter.".into())
                }
            }
        }
    }
}
