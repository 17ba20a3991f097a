//! The tasks that a synthesis adds to a run.

use super::Run;
use crate::journal::graph::Need;
use crate::journal::{Piece, TaskPlan};

impl Run {
    pub(super) fn add_round(&mut self, groups: Vec<Vec<Piece>>) -> Vec<usize> {
        let tasks = self.add_mergers(groups);
        self.set_round(tasks.clone());
        tasks
    }

    pub(super) fn split(&mut self, rejected: usize, groups: Vec<Vec<Piece>>) -> Vec<usize> {
        if groups.is_empty() {
            let mut sources = vec![rejected];
            while let Some(source) = sources.pop() {
                if !self.is_item(source) {
                    sources.extend(self.plan.tasks.get(source).iter().flat_map(|it| &it.merges).map(|it| it.task));
                } else if let Err(place) = self.rounds.left_out.binary_search(&source) {
                    self.rounds.left_out.insert(place, source);
                }
            }
        }
        let tasks = self.add_mergers(groups);
        let replaced = |&task: &usize| if task == rejected { tasks.clone() } else { vec![task] };
        self.set_round(self.rounds.tasks().iter().flat_map(replaced).collect());
        tasks
    }

    fn add_mergers(&mut self, groups: Vec<Vec<Piece>>) -> Vec<usize> {
        let kind = self.plan.synthesis.as_ref().map(|synthesis| synthesis.kind.clone());
        let merger = |merges| TaskPlan { item: "synthesis".into(), kind: kind.clone(), merges, ..TaskPlan::default() };
        groups.into_iter().map(|merges| self.add(merger(merges))).collect()
    }

    fn set_round(&mut self, tasks: Vec<usize>) {
        let needs: Vec<Need> = tasks.iter().map(|&index| Need::Success(self.node(index))).collect();
        (self.rounds.join, self.rounds.latest) = (Some(self.graph.add(None, needs)), Some(tasks));
    }
}
