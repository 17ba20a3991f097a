//! What becomes of answers: the check against their schema, and the synthesis.

use super::launch::Launch;
use super::worker::State;
use super::{Effect, Engine, WorkerId};
use crate::batch::answer;
use crate::batch::synthesis::{self, Next};
use crate::journal::{Cause, Ending, Fact, Outcome};
use crate::report::shorten;

/// How often a worker is told to correct its answer, in one call.
const CORRECTIONS: u32 = 2;

impl Engine {
    pub(super) fn answered(&mut self, id: WorkerId, text: String) {
        let Some(worker) = self.workers.get_mut(&id) else { return };
        let Some(schema) = self.drives.get(&worker.drive).and_then(|drive| drive.run.schema(worker.task)) else {
            return self.end(id, Ending { outcome: Outcome::Completed, text, cause: None });
        };
        let json = answer::json(&text).map(String::from);
        worker.said = json.clone().unwrap_or(text);
        if !worker.is_stopping() {
            worker.state = State::Checking;
        }
        match json {
            Ok(json) => self.effects.push(Effect::Check { worker: id, schema: schema.to_string(), json }),
            Err(problem) => self.checked(id, Some(problem)),
        }
    }

    pub(super) fn checked(&mut self, id: WorkerId, problem: Option<String>) {
        let Some(worker) = self.workers.get_mut(&id) else { return };
        match problem.map(|problem| shorten(&problem, 1_000)) {
            None => {
                let text = std::mem::take(&mut worker.said);
                self.end(id, Ending { outcome: Outcome::Completed, text, cause: None });
            }
            Some(problem) if worker.is_stopping() || worker.corrections == CORRECTIONS => {
                self.end_unfinished(id, Some(Cause::Misfit(problem)));
            }
            Some(problem) => {
                worker.corrections += 1;
                self.launch(id, Launch::Correct(problem));
            }
        }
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
