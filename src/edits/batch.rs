//! Changes that are checked together, as they will be merged. A batch that fails is halved until its culprit is found.

use std::collections::VecDeque;

#[derive(Debug, PartialEq)]
pub enum Step {
    /// Merge these onto the user's files aside, in order, and check the result.
    Try(Vec<usize>),
    Land(usize),
}

#[derive(Debug, Default, PartialEq)]
pub struct Rulings {
    pub conflicting: Vec<usize>,
    pub passed: Vec<usize>,
    pub culprit: Option<usize>,
}

#[derive(Debug, Default)]
pub struct Batch {
    passed: VecDeque<usize>,
    untried: Vec<usize>,
    /// So many of the first untried ones are known to hold a culprit.
    suspects: usize,
}

impl Batch {
    pub fn checked(tasks: Vec<usize>) -> Self {
        Self { untried: tasks, ..Self::default() }
    }

    pub fn unchecked(task: usize) -> Self {
        Self { passed: [task].into(), ..Self::default() }
    }

    pub fn step(&self) -> Option<Step> {
        let trial = || (!self.untried.is_empty()).then(|| Step::Try(self.trial()));
        self.passed.front().map(|&task| Step::Land(task)).or_else(trial)
    }

    pub fn is_empty(&self) -> bool {
        self.passed.is_empty() && self.untried.is_empty()
    }

    fn trial(&self) -> Vec<usize> {
        let count = if self.suspects == 0 { self.untried.len() } else { (self.suspects / 2).max(1) };
        self.untried.iter().copied().take(count).collect()
    }

    /// `clashing` were left out of the tree, because they did not merge with what came before them.
    pub fn tried(&mut self, clashing: &[usize], has_passed: bool) -> Rulings {
        let trial = self.trial();
        let (clashing, merged): (Vec<usize>, Vec<usize>) = trial.iter().partition(|task| clashing.contains(task));
        let rulings = if has_passed || merged.is_empty() {
            self.suspects = self.suspects.saturating_sub(trial.len());
            Rulings { conflicting: clashing, passed: merged, culprit: None }
        } else {
            // A clash with a change that may never land is no conflict yet.
            let conflicting: Vec<usize> = trial.iter().copied().take_while(|task| clashing.contains(task)).collect();
            let culprit = merged.first().copied().filter(|_| merged.len() == 1);
            self.suspects = if culprit.is_some() { 0 } else { trial.len() - conflicting.len() };
            Rulings { conflicting, passed: Vec::new(), culprit }
        };
        let Rulings { conflicting, passed, culprit } = &rulings;
        self.untried.retain(|task| !conflicting.contains(task) && !passed.contains(task) && *culprit != Some(*task));
        self.passed.extend(passed);
        rulings
    }

    /// The changes that passed together with one that did not land after all are tried again without it.
    pub fn landed(&mut self, is_applied: bool) {
        self.passed.pop_front();
        if !is_applied {
            self.untried.splice(..0, self.passed.drain(..));
            self.suspects = 0;
        }
    }

    /// Gives up the changes that have not passed.
    pub fn abandon(&mut self) -> Vec<usize> {
        self.suspects = 0;
        std::mem::take(&mut self.untried)
    }
}
