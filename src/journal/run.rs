mod elements;
mod landing;
mod planning;
mod queries;
mod spending;
mod synthesis;

use std::rc::Rc;

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use tsify::Tsify;

use super::graph::{Graph, Need, NodeId, State};
use super::needs::Needs;
use super::text::Texts;
use super::{Assignee, Ending, Entry, Fact, File, Outcome, Pause, Plan, Rounds, Span, Status, Task, TaskPlan, line};
use crate::journal::team::Team;
use crate::types::Millis;
use crate::types::model::{Model, Usage};
use planning::Unwritten;
pub use spending::Projection;
use spending::Spending;

/// The fold of a journal: the one description of a run, live or stored.
#[derive(Clone, Debug, PartialEq)]
pub struct Run {
    pub plan: Plan,
    /// One for each of the plan's: the items, then the tasks of the synthesis.
    pub tasks: Vec<Task>,
    pub team: Option<Team>,
    pub status: Status,
    pub is_suspended: bool,
    /// Each call that has opened the run, oldest first.
    pub openings: Vec<Opening>,
    /// The model of the tasks that name none.
    pub model: Option<Model>,
    pub budget: Option<u64>,
    /// The budget apart from the user's setting, which may differ by the next call.
    pub asked_budget: Option<u64>,
    pub output_file: Option<String>,
    /// Why the latest call could not write it.
    pub output_problem: Option<String>,
    /// The SHA-256 of each output file that the run has written, or was about to.
    pub outputs: Vec<String>,
    /// Those of them that a sample wrote.
    pub sample_outputs: Vec<String>,
    /// A change to any item's answer starts these afresh.
    pub rounds: Rounds,
    pub notes: Vec<String>,
    /// The files of the shared tree that changed during the run, each with the tasks that may have written it.
    pub changed: IndexMap<String, Vec<usize>>,
    pub usage: Usage,
    /// Time spent running, over all calls, up to the last fact.
    pub elapsed: Millis,
    pub updated: Millis,
    spending: Spending,
    /// What the latest `Elements` gave, until its answer has ended.
    elements: Vec<String>,
    /// A plan whose lines are still being read, and how much of the present one is still to be written.
    draft: Option<Box<Plan>>,
    unwritten: Unwritten,
    items: usize,
    graph: Graph,
    needs: Needs,
    /// The node that joins the items, for a synthesis.
    items_join: Option<NodeId>,
    texts: Texts,
    journal_bytes: u64,
    journal_lines: usize,
}

#[derive(Clone, Debug, Deserialize, PartialEq, Serialize, Tsify)]
pub struct Opening {
    pub at: Millis,
    pub session: String,
    pub call: String,
    /// Whether the call returned at once.
    pub in_background: bool,
}

impl Opening {
    /// A call that a program made has that program's id, then a colon.
    pub fn is_by(&self, session: &str, call: &str) -> bool {
        let rest = call.strip_prefix(&self.call);
        self.session == session && rest.is_some_and(|rest| rest.is_empty() || rest.starts_with(':'))
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Counts {
    pub completed: usize,
    pub failed: usize,
    pub aborted: usize,
    pub open: usize,
}

impl Run {
    pub fn new(plan: Plan) -> Self {
        let (mut graph, mut tasks, mut last_stages) = (Graph::default(), Vec::new(), Vec::new());
        for index in 0..plan.tasks.len() {
            let first = graph.add(Some(index), None);
            let last = plan.stages.iter().skip(1).fold(first, |at, _| graph.add(Some(index), [Need::Success(at)]));
            tasks.push(Task::new(first));
            last_stages.push(Need::End(last));
        }
        let first = |index: usize| tasks.get(index).map_or(0, Task::node);
        let needs = Needs::new(&plan.tasks, &mut graph, |at| (first(at), first(at) + plan.stages.len().max(1) - 1));
        Self {
            needs,
            items: tasks.len(),
            tasks,
            items_join: plan.synthesis.as_ref().map(|_| graph.add(None, last_stages)),
            graph,
            team: plan.is_team.then(Team::default),
            plan,
            status: Status::Paused(Pause::Crashed),
            is_suspended: false,
            openings: Vec::new(),
            model: None,
            budget: None,
            asked_budget: None,
            output_file: None,
            output_problem: None,
            outputs: Vec::new(),
            sample_outputs: Vec::new(),
            rounds: Rounds::default(),
            notes: Vec::new(),
            changed: IndexMap::new(),
            usage: Usage::default(),
            elapsed: 0,
            updated: 0,
            spending: Spending::default(),
            elements: Vec::new(),
            draft: None,
            unwritten: Unwritten::Nothing,
            texts: Texts::default(),
            journal_bytes: 0,
            journal_lines: 0,
        }
    }

    /// Gives the run the file from which it reads its long answers back.
    pub fn attach(&mut self, file: Rc<dyn File>) {
        self.texts.attach(file);
    }

    /// Folds a new fact. Returns its line, and the tasks that it makes ready.
    pub fn append(&mut self, entry: Entry) -> (String, Vec<usize>) {
        let line = line(&entry);
        let span = self.count_line(line.len());
        (line, self.fold(entry, Some(span)))
    }

    /// The host has written every line that [`Self::append`] returned.
    pub fn mark_written(&mut self) {
        self.texts.mark_written();
    }

    /// Folds a fact that has no place in a file, so that its text stays in memory.
    pub fn apply(&mut self, entry: Entry) {
        self.fold(entry, None);
    }

    pub(super) fn replay(&mut self, entry: Entry, length: usize) {
        let span = self.count_line(length);
        self.fold(entry, Some(span));
        self.mark_written();
    }

    pub(super) fn count_line(&mut self, length: usize) -> Span {
        let offset = self.journal_bytes;
        self.journal_bytes += length as u64;
        self.journal_lines += 1;
        Span { offset, length }
    }

    fn fold(&mut self, Entry { at, fact }: Entry, line: Option<Span>) -> Vec<usize> {
        if self.status == Status::Running && !self.is_suspended && !matches!(fact, Fact::Opened { .. }) {
            self.elapsed += at.saturating_sub(self.updated);
        }
        self.updated = at;
        match fact {
            Fact::Opened { session, call, model, budget, only, output_file, in_background } => {
                self.openings.push(Opening { at, session, call, in_background });
                (self.status, self.is_suspended) = (Status::Running, false);
                (self.model, self.budget, self.output_file) = (Some(model), budget, output_file);
                (self.asked_budget, self.output_problem) = (budget, None);
                self.notes.clear();
                // What was left out gets another try, like a task that failed.
                if !self.rounds.left_out.is_empty() {
                    self.rounds = Rounds::default();
                }
                // To retry some rows of a sample does not end it.
                self.spending.sample.take_if(|_| only.is_none());
                return self.rerun_unfinished(only);
            }
            Fact::Requeued { task } => return self.graph.rerun(self.node(task)),
            Fact::Ended { task, ending } => {
                return [self.end(at, task, ending, line), self.settle_landing(task)].concat();
            }
            Fact::Checked { task, has_passed } => self.change(task, |task| task.has_passed = Some(has_passed)),
            Fact::Redo { task, redo } => return self.redo(task, redo),
            Fact::Rejected { task, cause } => return self.reject(task, cause),
            Fact::HeldBack { task } => return self.hold_back(task),
            Fact::SynthesisRound { groups } => return self.add_round(groups),
            Fact::SynthesisSplit { task, groups } => return self.split(task, groups),
            Fact::Team(fact) => {
                if let Some(turn) = self.team.as_mut().and_then(|team| team.apply(at, fact)) {
                    self.items += 1;
                    return vec![self.add(turn)];
                }
            }
            Fact::Suspended(is_suspended) => self.is_suspended = is_suspended,
            Fact::Noted { text } => self.notes.push(text),
            Fact::Started { task, agent, model, message } => {
                if let Some(team) = &mut self.team {
                    team.turn_started(task, &agent);
                }
                self.assign(task, Assignee { agent, model, message, ..Assignee::default() });
            }
            Fact::Asked(tasks) => {
                for (place, &task) in tasks.iter().enumerate() {
                    let (agent, model) = (self.direct_agent(task), self.model_of(task).cloned());
                    let shares_with = tasks.get(1..).filter(|_| place == 0).unwrap_or_default().into();
                    self.assign(task, Assignee { agent, model, is_direct: true, shares_with, ..Assignee::default() });
                }
            }
            Fact::Spent { task, usage, took, tool_calls, .. } => self.spend(task, usage, took, tool_calls),
            Fact::Priced(prices) => self.spending.prices = prices,
            Fact::Sampled { items, rest } => self.begin_sample(items, rest),
            Fact::Elements(elements) => self.elements = elements,
            Fact::Draft(plan) => self.draft = Some(plan),
            Fact::Tasks(tasks) => _ = self.draft.as_mut().map(|plan| plan.tasks.extend(tasks)),
            Fact::Planned => _ = self.draft.take().map(|plan| self.adopt(*plan)),
            Fact::Said { .. } => {}
            Fact::Capped { asked } => self.asked_budget = asked,
            Fact::OutputFailed { problem, .. } => self.output_problem = Some(problem),
            Fact::Touched { task, path } => {
                self.change(task, |task| task.touched.push(path.clone()));
                self.file_changed(path, &[task]);
            }
            Fact::Changed { paths, tasks } => paths.into_iter().for_each(|path| self.file_changed(path, &tasks)),
            Fact::CheckedOut { task } => self.change(task, |task| task.has_worktree = true),
            Fact::Edits { task, edits } => {
                self.change(task, |task| (task.has_worktree, task.edits) = (false, Some(edits)));
                return self.settle_landing(task);
            }
            Fact::Closed { status } => (self.status, self.is_suspended) = (status, false),
            Fact::Output { sha256 } => {
                self.sample_outputs.extend(self.is_sample().then(|| sha256.clone()));
                self.outputs.push(sha256);
            }
        }
        Vec::new()
    }

    fn change(&mut self, task: usize, change: impl FnOnce(&mut Task)) {
        if let Some(task) = self.tasks.get_mut(task) {
            change(task);
        }
    }

    fn assign(&mut self, task: usize, assignee: Assignee) {
        let assignee = Assignee { session: self.session().into(), ..assignee };
        self.graph.start(self.node(task));
        self.change(task, |task| (task.assignee, task.ending) = (Some(assignee), None));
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

    fn rerun_unfinished(&mut self, mut only: Option<Vec<usize>>) -> Vec<usize> {
        if let Some(only) = &mut only {
            only.sort_unstable();
        }
        for index in 0..self.tasks.len() {
            let node = self.node(index);
            if self.can_rerun(index) && only.as_ref().is_none_or(|only| only.binary_search(&index).is_ok()) {
                self.graph.rerun(node);
                // Half a synthesis is of no use once an item may answer anew.
                if self.is_item(index) && self.merged().is_none() {
                    self.rounds = Rounds::default();
                }
            } else if !self.graph.state(node).has_ended() {
                self.graph.end(node, false);
            }
        }
        (0..self.tasks.len()).filter(|&index| self.graph.state(self.node(index)) == State::Ready).collect()
    }

    fn end(&mut self, at: Millis, index: usize, ending: Ending, line: Option<Span>) -> Vec<usize> {
        if let Some(team) = &mut self.team {
            team.turn_ended(at, index, &ending);
        }
        let (is_item, fans_out) = (self.is_item(index), self.fan_out(index).is_some());
        let elements = std::mem::take(&mut self.elements);
        let Some(task) = self.tasks.get_mut(index) else { return Vec::new() };
        let Ending { outcome, text, cause } = ending;
        let (text, is_completed) = (self.texts.keep(text, line), outcome == Outcome::Completed);
        // A turn is never taken again: its failure is a message to the lead, like its answer.
        let mut ready = self.graph.end(task.node(), is_completed || self.team.is_some());
        let is_item_answered = is_completed && is_item;
        if is_item_answered && task.stage() + 1 < self.plan.stages.len() && !(fans_out && elements.is_empty()) {
            task.earlier.push(text);
            (task.assignee, task.ending) = (None, None);
        } else {
            task.ending = Some(Ending { outcome, text, cause });
        }
        if is_item_answered && fans_out {
            ready = self.spread(index, elements, ready);
        }
        if is_item_answered {
            self.rounds = Rounds::default();
        }
        ready
    }

    fn add(&mut self, plan: TaskPlan) -> usize {
        let index = self.tasks.len();
        self.plan.tasks.push(plan);
        self.tasks.push(Task::new(self.graph.add(Some(index), None)));
        index
    }
}
