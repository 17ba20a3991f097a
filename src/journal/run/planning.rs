//! A plan on its way into the journal, and a new plan for an old run.
//!
//! A small first plan is the journal's header. Any other is written a few tasks to a line, so that no one line holds up
//! its writer or a reader, and counts only once its last line is there.

use super::{Entry, Fact, Plan, Run, Task, TaskPlan, line};
use crate::journal::{Header, VERSION};

const HEADER_BYTES: usize = 200_000;
const LINE_BYTES: usize = 40_000;

/// The next line of the plan.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Unwritten {
    Nothing,
    Draft,
    TasksFrom(usize),
}

/// How many tasks fill this many bytes.
fn filling(tasks: &[TaskPlan], bytes: usize) -> Option<usize> {
    let mut sum = 0;
    let is_full = |task: &TaskPlan| {
        sum += task.item.len() + 20;
        sum >= bytes
    };
    tasks.iter().position(is_full).map(|last| last + 1)
}

impl Run {
    /// The lines that must be written before any fact, one a call.
    pub fn next_plan_line(&mut self) -> Option<String> {
        let at = self.updated;
        let entry = |fact| line(&Entry { at, fact });
        let text = match self.unwritten {
            _ if self.journal_lines == 0 && filling(&self.plan.tasks, HEADER_BYTES).is_none() => {
                line(&Header { version: VERSION, plan: &self.plan })
            }
            _ if self.journal_lines == 0 => {
                self.unwritten = Unwritten::Draft;
                line(&Header { version: VERSION, plan: self.plan_without_tasks() })
            }
            Unwritten::Nothing => return None,
            Unwritten::Draft => {
                self.unwritten = Unwritten::TasksFrom(0);
                entry(Fact::Draft(self.plan_without_tasks().into()))
            }
            Unwritten::TasksFrom(first) if first < self.items => {
                let rest = self.plan.tasks.get(first..self.items)?;
                let count = filling(rest, LINE_BYTES).unwrap_or(rest.len());
                self.unwritten = Unwritten::TasksFrom(first + count);
                entry(Fact::Tasks(rest.get(..count)?.into()))
            }
            Unwritten::TasksFrom(_) => {
                self.unwritten = Unwritten::Nothing;
                entry(Fact::Planned)
            }
        };
        self.count_line(text.len());
        Some(text)
    }

    /// Each task of the new plan takes over the work of the one that it `keeps`.
    pub fn replan(&mut self, plan: Plan) {
        self.adopt(plan);
        (self.draft, self.unwritten) = (None, Unwritten::Draft);
    }

    pub fn has_new_plan(&self) -> bool {
        self.unwritten != Unwritten::Nothing
    }

    pub(super) fn adopt(&mut self, plan: Plan) {
        let Self { plan, tasks, items, graph, items_join, needs, .. } = Self::new(plan);
        let mut old = std::mem::replace(&mut self.tasks, tasks);
        (self.plan, self.items, self.graph, self.items_join) = (plan, items, graph, items_join);
        (self.rounds, self.spending.sample) = Default::default();
        self.needs = needs;
        self.changed.values_mut().for_each(Vec::clear);
        let mut take = |index: usize| old.get_mut(index).map(std::mem::take);
        for index in 0..items {
            let Some(kept) = self.plan.tasks.get(index).and_then(|plan| take(plan.keeps?)) else { continue };
            let done = if kept.is_completed() { self.plan.stages.len() } else { kept.stage() };
            let siblings = kept.siblings.clone();
            self.change(index, |task| *task = Task { first_node: task.first_node, siblings: 0..0, ..kept });
            self.finish_stages(index, done);
            self.settle_landing(index);
            for sibling in siblings.filter_map(&mut take) {
                let is_completed = sibling.is_completed();
                let added = self.add_sibling(index, sibling);
                if is_completed {
                    self.graph.end(self.node(added), true);
                }
            }
        }
    }

    fn plan_without_tasks(&mut self) -> Plan {
        let tasks = std::mem::take(&mut self.plan.tasks);
        let plan = self.plan.clone();
        self.plan.tasks = tasks;
        plan
    }
}
