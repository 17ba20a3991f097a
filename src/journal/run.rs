use std::ops::Range;

use indexmap::IndexMap;
use serde_json::Value;

use super::{Edits, Ending, Entry, Fact, Kind, Outcome, Pause, Piece, Plan, Stage, Status, TaskPlan};
use crate::Millis;
use crate::model::{Model, Usage};
use crate::team::Team;

/// The fold of a journal: the one description of a run, live or stored.
#[derive(Clone, Debug, PartialEq)]
pub struct Run {
    pub plan: Plan,
    /// One for each of the plan's: the items, then the tasks of the synthesis.
    pub tasks: Vec<Task>,
    pub team: Option<Team>,
    pub status: Status,
    pub is_suspended: bool,
    /// The session of each call that has driven the run, oldest first.
    pub sessions: Vec<String>,
    /// The model of the tasks that name none.
    pub model: Option<Model>,
    pub budget: Option<u64>,
    pub output_file: Option<String>,
    /// The SHA-256 of each output file that the run has written, or was about to.
    pub outputs: Vec<String>,
    /// The tasks of each round of the synthesis. A change to any item's answer starts these afresh.
    pub rounds: Vec<Range<usize>>,
    pub notes: Vec<String>,
    /// The files of the shared tree that changed during the run, each with the tasks that may have written it.
    pub changed: IndexMap<String, Vec<usize>>,
    pub usage: Usage,
    /// Time spent running, over all calls, up to the last fact.
    pub elapsed: Millis,
    pub updated: Millis,
    items: usize,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Task {
    pub phase: Phase,
    /// Which of the plan's stages it is in. `assignee` and `ending` are of this stage.
    pub stage: usize,
    /// The answer of the stage before.
    pub previous: String,
    pub assignee: Option<Assignee>,
    /// How its latest worker ended. This outlasts the task being queued again.
    pub ending: Option<Ending>,
    pub usage: Usage,
    pub requests: u32,
    /// The files of the shared tree that it changed with a file tool.
    pub touched: Vec<String>,
    /// Those, and the ones that only its commands can have written.
    pub changed: Vec<String>,
    pub has_worktree: bool,
    pub edits: Option<Edits>,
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
        self.answer().is_some()
    }

    pub fn files(&self) -> &[String] {
        self.edits.as_ref().map_or(&self.changed, |edits| &edits.files)
    }

    /// Whether it has edits in a worktree or a patch.
    pub fn has_unapplied_edits(&self) -> bool {
        self.has_worktree || self.edits.as_ref().is_some_and(Edits::is_held_back)
    }

    pub fn answer(&self) -> Option<&str> {
        self.ending.as_ref().filter(|ending| ending.outcome == Outcome::Completed).map(|ending| ending.text.as_str())
    }
}

impl Run {
    pub fn new(plan: Plan) -> Self {
        Self {
            tasks: vec![Task::default(); plan.tasks.len()],
            items: plan.tasks.len(),
            team: plan.is_team.then(Team::default),
            plan,
            status: Status::Paused(Pause::Crashed),
            is_suspended: false,
            sessions: Vec::new(),
            model: None,
            budget: None,
            output_file: None,
            outputs: Vec::new(),
            rounds: Vec::new(),
            notes: Vec::new(),
            changed: IndexMap::new(),
            usage: Usage::default(),
            elapsed: 0,
            updated: 0,
        }
    }

    pub fn apply(&mut self, Entry { at, fact }: Entry) {
        if self.status == Status::Running && !self.is_suspended && !matches!(fact, Fact::Opened { .. }) {
            self.elapsed += at.saturating_sub(self.updated);
        }
        self.updated = at;
        match fact {
            Fact::Opened { session, model, budget, only, output_file, .. } => {
                self.sessions.push(session);
                (self.status, self.is_suspended) = (Status::Running, false);
                (self.model, self.budget, self.output_file) = (Some(model), budget, output_file);
                self.notes.clear();
                self.queue_unfinished(only.as_deref());
            }
            Fact::Suspended(is_suspended) => self.is_suspended = is_suspended,
            Fact::Requeued { task } => self.change(task, |task| task.phase = Phase::Queued),
            Fact::Noted { text } => self.notes.push(text),
            Fact::Started { task, agent, model, message } => {
                self.team.iter_mut().for_each(|team| team.turn_started(task, &agent));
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
            Fact::Said { .. } => {}
            Fact::Ended { task, ending } => self.end(at, task, ending),
            Fact::Touched { task, path } => {
                self.change(task, |task| task.touched.push(path.clone()));
                self.file_changed(path, &[task]);
            }
            Fact::Changed { paths, tasks } => paths.into_iter().for_each(|path| self.file_changed(path, &tasks)),
            Fact::CheckedOut { task } => self.change(task, |task| task.has_worktree = true),
            Fact::Edits { task, edits } => {
                self.change(task, |task| (task.has_worktree, task.edits) = (false, Some(edits)))
            }
            Fact::Merging { groups } => self.add_round(groups),
            Fact::Team(fact) => {
                if let Some(turn) = self.team.as_mut().and_then(|team| team.apply(at, fact)) {
                    self.add(turn);
                    self.items += 1;
                }
            }
            Fact::Closed { status } => (self.status, self.is_suspended) = (status, false),
            Fact::Output { sha256 } => self.outputs.push(sha256),
        }
    }

    fn change(&mut self, task: usize, change: impl FnOnce(&mut Task)) {
        if let Some(task) = self.tasks.get_mut(task) {
            change(task);
        }
    }

    fn file_changed(&mut self, path: String, tasks: &[usize]) {
        let writers = self.changed.entry(path.clone()).or_default();
        let mut is_known = true;
        for &task in tasks {
            if let Err(at) = writers.binary_search(&task) {
                writers.insert(at, task);
                is_known = false;
            }
        }
        if let [task] = *tasks
            && let Some(task) = self.tasks.get_mut(task)
            && !(is_known && task.changed.contains(&path))
        {
            task.changed.push(path);
        }
    }

    /// A team goes on only with the turns that were open. A synthesis goes on only if no item is to run again.
    fn queue_unfinished(&mut self, only: Option<&[usize]>) {
        let mut is_item_queued = false;
        for (index, task) in self.tasks.iter_mut().enumerate().filter(|(_, task)| !task.is_completed()) {
            let is_queued = match self.team {
                Some(_) => task.phase != Phase::Ended,
                None if index < self.items => only.is_none_or(|only| only.contains(&index)),
                None => !is_item_queued && self.rounds.last().is_some_and(|round| round.contains(&index)),
            };
            is_item_queued |= is_queued && index < self.items;
            task.phase = if is_queued { Phase::Queued } else { Phase::Ended };
            if !is_queued {
                task.ending.get_or_insert(Ending::ABORTED);
            }
        }
        if is_item_queued && self.merged().is_none() {
            self.rounds.clear();
        }
    }

    fn end(&mut self, at: Millis, index: usize, ending: Ending) {
        self.team.iter_mut().for_each(|team| _ = team.turn_ended(at, index, &ending));
        let Some(task) = self.tasks.get_mut(index) else { return };
        let is_answer = index < self.items && ending.outcome == Outcome::Completed;
        if is_answer && task.stage + 1 < self.plan.stages.len() {
            (task.stage, task.previous) = (task.stage + 1, ending.text);
            (task.phase, task.assignee, task.ending) = (Phase::Queued, None, None);
        } else {
            (task.phase, task.ending) = (Phase::Ended, Some(ending));
        }
        if is_answer {
            self.rounds.clear();
        }
    }

    fn add_round(&mut self, groups: Vec<Vec<Piece>>) {
        let (first, kind) = (self.tasks.len(), self.plan.synthesis.as_ref().map(|synthesis| synthesis.kind.clone()));
        for merges in groups {
            self.add(TaskPlan { item: "synthesis".into(), kind: kind.clone(), merges, ..TaskPlan::default() });
        }
        self.rounds.push(first..self.tasks.len());
    }

    fn add(&mut self, plan: TaskPlan) {
        self.plan.tasks.push(plan);
        self.tasks.push(Task::default());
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

    /// The items, or a team's turns. The tasks of the synthesis are not among them.
    pub fn rows(&self) -> impl Iterator<Item = (usize, &TaskPlan, &Task)> {
        let all = self.plan.tasks.iter().zip(&self.tasks).enumerate();
        all.take(self.items).map(|(index, (plan, task))| (index, plan, task))
    }

    pub fn row(&self, index: usize) -> Option<(&TaskPlan, &Task)> {
        self.plan.tasks.get(index).zip(self.tasks.get(index))
    }

    /// The task that holds the finished synthesis.
    pub fn merged(&self) -> Option<usize> {
        let last = self.rounds.last().filter(|round| round.len() == 1)?.start;
        self.tasks.get(last)?.is_completed().then_some(last)
    }

    pub fn stage(&self, index: usize) -> Option<&Stage> {
        self.plan.stages.get(self.tasks.get(index)?.stage)
    }

    /// A task's own choices, while it is in the stage that they apply to.
    fn own(&self, index: usize) -> Option<&TaskPlan> {
        self.row(index).filter(|(_, task)| task.stage == 0).map(|(plan, _)| plan)
    }

    pub fn kind(&self, index: usize) -> Option<&Kind> {
        self.own(index).and_then(|plan| plan.kind.as_ref()).or(self.stage(index).map(|stage| &stage.kind))
    }

    pub fn model_of(&self, index: usize) -> Option<&Model> {
        let own = self.own(index).and_then(|plan| plan.model.as_ref());
        own.or_else(|| self.stage(index)?.model.as_ref()).or(self.model.as_ref())
    }

    /// The key of an isolated task's worktree and patch.
    pub fn worktree(&self, index: usize) -> Option<String> {
        match &self.plan.tasks.get(index)?.continues {
            Some(earlier) => earlier.worktree.clone(),
            None => (self.plan.is_isolated && index < self.items).then(|| format!("{}-{index}", self.plan.id)),
        }
    }

    pub fn schema(&self, index: usize) -> Option<&Value> {
        let inherited = || self.own(index)?.continues.as_ref()?.schema.as_ref();
        self.stage(index).filter(|_| index < self.items)?.schema.as_ref().or_else(inherited)
    }

    /// `None` while the task is still to end.
    pub fn outcome(&self, task: &Task) -> Option<Outcome> {
        match (&task.ending, task.phase) {
            (Some(ending), Phase::Ended) => Some(ending.outcome),
            _ => (self.status != Status::Running).then_some(Outcome::Aborted),
        }
    }

    /// What has become of an isolated task's edits. Nothing is said of a worktree while the run is at work on it.
    pub fn edit_state(&self, task: &Task) -> Option<&'static str> {
        match task.has_worktree {
            true => (self.status != Status::Running).then_some("not_applied"),
            false => task.edits.as_ref()?.state(),
        }
    }

    /// The completed tasks whose edits are not in the user's files.
    pub fn not_applied(&self) -> usize {
        self.rows().filter(|(.., task)| task.is_completed() && task.has_unapplied_edits()).count()
    }

    pub fn counts(&self) -> Counts {
        let mut counts = Counts::default();
        for (_, _, task) in self.rows() {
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
