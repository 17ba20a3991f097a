//! A job whose first answers all fail alike has a fault of its own, and its other tasks would only pay for it again.

use std::mem::discriminant;

use crate::journal::{Cause, Ending, Outcome, Pause, Run};
use crate::types::Set;

const ENOUGH: usize = 20;

pub(super) struct FirstAnswers {
    /// False once anything has worked, or has failed in another way.
    is_watching: bool,
    /// Tasks that had failed before this call. A resume must be able to get past them.
    known_bad: Set<usize>,
    alike: Option<(Cause, usize)>,
}

impl FirstAnswers {
    pub fn new(run: &Run) -> Self {
        let is_watching = run.team.is_none() && !run.tasks.iter().any(|task| task.is_completed() || task.stage() > 0);
        let failed = run.rows().filter(|(.., task)| task.ending.as_ref().is_some_and(|it| it.cause.is_some()));
        Self { is_watching, known_bad: failed.map(|(index, ..)| index).collect(), alike: None }
    }

    pub fn count(&mut self, task: usize, ending: &Ending) -> Option<Pause> {
        self.is_watching &= ending.outcome != Outcome::Completed;
        let cause = ending.cause.as_ref().filter(|_| self.is_watching && !self.known_bad.contains(&task))?;
        let (first, count) = self.alike.get_or_insert_with(|| (cause.clone(), 0));
        // A worker that gives up has answered, and says why.
        let is_alike = discriminant(first) == discriminant(cause) && !matches!(cause, Cause::GaveUp(_));
        *count += 1;
        self.is_watching = is_alike && *count < ENOUGH;
        (is_alike && *count == ENOUGH).then(|| Pause::FailingAlike { count: ENOUGH, cause: first.clone() })
    }
}
