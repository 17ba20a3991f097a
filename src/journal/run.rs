use super::{Ending, Entry, Fact, Outcome, Pause, Plan, Status, TaskPlan};
use crate::Millis;
use crate::model::{Model, Usage};

/// The fold of a journal: the one description of a run, live or stored.
#[derive(Clone, Debug, PartialEq)]
pub struct Run {
    pub plan: Plan,
    pub tasks: Vec<Task>,
    pub status: Status,
    pub is_suspended: bool,
    /// The session of each call that has driven the run, oldest first.
    pub sessions: Vec<String>,
    /// The model of the tasks that name none.
    pub model: Option<Model>,
    pub budget: Option<u64>,
    pub notes: Vec<String>,
    pub usage: Usage,
    /// Time spent running, over all calls, up to the last fact.
    pub elapsed: Millis,
    pub updated: Millis,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Task {
    pub phase: Phase,
    pub assignee: Option<Assignee>,
    /// How its latest worker ended. This outlasts the task being queued again.
    pub ending: Option<Ending>,
    pub usage: Usage,
    pub requests: u32,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Phase {
    #[default]
    Queued,
    Running,
    Ended,
}

/// The worker that has or last had a task.
#[derive(Clone, Debug, PartialEq)]
pub struct Assignee {
    pub agent: String,
    /// Its parent, the only session that can continue it.
    pub session: String,
    pub model: Option<Model>,
    pub message: Option<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Counts {
    pub completed: usize,
    pub failed: usize,
    pub aborted: usize,
    pub open: usize,
}

impl Task {
    pub fn is_completed(&self) -> bool {
        self.ending.as_ref().is_some_and(|ending| ending.outcome == Outcome::Completed)
    }
}

impl Run {
    pub fn new(plan: Plan) -> Self {
        Self {
            tasks: vec![Task::default(); plan.tasks.len()],
            plan,
            status: Status::Paused(Pause::Crashed),
            is_suspended: false,
            sessions: Vec::new(),
            model: None,
            budget: None,
            notes: Vec::new(),
            usage: Usage::default(),
            elapsed: 0,
            updated: 0,
        }
    }

    pub fn apply(&mut self, Entry { at, fact }: Entry) {
        if !self.is_suspended && !matches!(fact, Fact::Opened { .. }) {
            self.elapsed += at.saturating_sub(self.updated);
        }
        self.updated = at;
        match fact {
            Fact::Opened { session, model, budget, only, .. } => {
                self.sessions.push(session);
                (self.status, self.model, self.budget) = (Status::Running, Some(model), budget);
                self.notes.clear();
                self.is_suspended = false;
                for (index, task) in self.tasks.iter_mut().enumerate().filter(|(_, task)| !task.is_completed()) {
                    if only.as_ref().is_none_or(|only| only.contains(&index)) {
                        task.phase = Phase::Queued;
                    } else {
                        task.phase = Phase::Ended;
                        task.ending.get_or_insert(Ending::ABORTED);
                    }
                }
            }
            Fact::Suspended(is_suspended) => self.is_suspended = is_suspended,
            Fact::Requeued { task } => self.tasks.get_mut(task).into_iter().for_each(|task| task.phase = Phase::Queued),
            Fact::Noted { text } => self.notes.push(text),
            Fact::Started { task, agent, model, message } => {
                let session = self.session().to_owned();
                if let Some(task) = self.tasks.get_mut(task) {
                    (task.phase, task.ending) = (Phase::Running, None);
                    task.assignee = Some(Assignee { agent, session, model, message });
                }
            }
            Fact::Spent { task, usage, .. } => {
                self.usage += usage;
                if let Some(task) = self.tasks.get_mut(task) {
                    task.usage += usage;
                    task.requests += 1;
                }
            }
            Fact::Ended { task, ending } => {
                if let Some(task) = self.tasks.get_mut(task) {
                    (task.phase, task.ending) = (Phase::Ended, Some(ending));
                }
            }
            Fact::Closed { status } => (self.status, self.is_suspended) = (status, false),
        }
    }

    /// This run as it stands when no process holds it.
    pub fn unattended(mut self) -> Self {
        if self.status == Status::Running {
            (self.status, self.is_suspended) = (Status::Paused(Pause::Crashed), false);
        }
        self
    }

    /// The session that drives the run, or last did.
    pub fn session(&self) -> &str {
        self.sessions.last().map_or("", String::as_str)
    }

    pub fn rows(&self) -> impl Iterator<Item = (usize, &TaskPlan, &Task)> {
        self.plan.tasks.iter().zip(&self.tasks).enumerate().map(|(index, (plan, task))| (index, plan, task))
    }

    pub fn row(&self, index: usize) -> Option<(&TaskPlan, &Task)> {
        self.plan.tasks.get(index).zip(self.tasks.get(index))
    }

    /// `None` while the task is still to end.
    pub fn outcome(&self, task: &Task) -> Option<Outcome> {
        match (&task.ending, task.phase) {
            (Some(ending), Phase::Ended) => Some(ending.outcome),
            _ => (self.status != Status::Running).then_some(Outcome::Aborted),
        }
    }

    pub fn counts(&self) -> Counts {
        let mut counts = Counts::default();
        for task in &self.tasks {
            match self.outcome(task) {
                Some(Outcome::Completed) => counts.completed += 1,
                Some(Outcome::Failed) => counts.failed += 1,
                Some(Outcome::Aborted) => counts.aborted += 1,
                None => counts.open += 1,
            }
        }
        counts
    }
}
