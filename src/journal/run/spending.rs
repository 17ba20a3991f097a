//! What a run has spent, and what a sample says of the rest.

use serde::Serialize;
use tsify::Tsify;

use super::{Pause, Run, Status};
use crate::types::Millis;
use crate::types::model::Usage;
use crate::types::price::{Cost, Price};

#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Spending {
    pub prices: Vec<Price>,
    pub sample: Option<Sample>,
    cost: Option<Cost>,
    /// Some request had no price, or one in another currency, so that any sum would be too low.
    is_unpriced: bool,
    /// The time that its requests took, added up.
    busy: Millis,
}

/// With the run's totals as they were before it.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Sample {
    items: usize,
    rest: usize,
    usage: Usage,
    cost: f64,
    busy: Millis,
    elapsed: Millis,
}

/// The whole run, with what it has spent already.
#[derive(Clone, Debug, PartialEq, Serialize, Tsify)]
#[serde(rename_all = "camelCase")]
pub struct Projection {
    pub items: usize,
    pub rest: usize,
    pub tokens: u64,
    pub cost: Option<Cost>,
    /// In percent of the sample's tokens, and of its cost.
    pub thinking: u64,
    pub thinking_cost: Option<u64>,
    /// How long the sample took, and how long the requests of the rest would take one after another.
    pub took: Millis,
    pub work: Millis,
}

impl Projection {
    /// For the whole run, with this many requests in flight.
    pub fn time(&self, width: usize) -> Millis {
        self.took + self.took.max(self.work / width.max(1) as u64)
    }
}

impl Run {
    pub fn prices(&self) -> &[Price] {
        &self.spending.prices
    }

    pub fn cost(&self) -> Option<&Cost> {
        self.spending.cost.as_ref().filter(|_| !self.spending.is_unpriced)
    }

    pub fn is_sample(&self) -> bool {
        self.spending.sample.is_some()
    }

    /// Once a sample has run to its end, and has been served anything.
    pub fn projection(&self) -> Option<Projection> {
        let sample = self.spending.sample.as_ref().filter(|_| self.status == Status::Paused(Pause::Sample))?;
        let times = sample.rest as f64 / sample.items.max(1) as f64;
        let tokens = Some(self.usage.total() - sample.usage.total()).filter(|tokens| *tokens > 0)? as f64;
        let thinking = self.usage.thinking - sample.usage.thinking;
        let spent = self.cost().map(|cost| cost.amount - sample.cost);
        let price = self.model.as_ref().and_then(|model| Price::of(self.prices(), model));
        let on_thinking = price.map(|price| price.cost(Usage { output: thinking, ..Usage::default() }).amount);
        let percent = |part: f64, whole: f64| (100.0 * part / whole).round().min(100.0) as u64;
        Some(Projection {
            items: sample.items,
            rest: sample.rest,
            tokens: self.usage.total() + (tokens * times).min(1e15) as u64,
            cost: self
                .cost()
                .zip(spent)
                .map(|(cost, spent)| Cost { amount: cost.amount + spent * times, ..cost.clone() }),
            thinking: percent(thinking as f64, tokens),
            thinking_cost: on_thinking.zip(spent.filter(|spent| *spent > 0.0)).map(|(part, all)| percent(part, all)),
            took: self.elapsed - sample.elapsed,
            work: ((self.spending.busy - sample.busy) as f64 * times) as Millis,
        })
    }

    pub(super) fn begin_sample(&mut self, items: usize, rest: usize) {
        let (cost, busy) = (self.cost().map_or(0.0, |cost| cost.amount), self.spending.busy);
        self.spending.sample = Some(Sample { items, rest, usage: self.usage, cost, busy, elapsed: self.elapsed });
    }

    pub(super) fn spend(&mut self, first: usize, usage: Usage, took: Millis, tool_calls: Option<u32>) {
        let assignee = self.tasks.get(first).and_then(|task| task.assignee.as_ref());
        let others = assignee.map(|it| it.shares_with.clone()).unwrap_or_default();
        let model = assignee.and_then(|it| it.model.as_ref()).or_else(|| self.model_of(first));
        let cost = model.and_then(|model| Price::of(self.prices(), model)).map(|price| price.cost(usage));
        let spending = &mut self.spending;
        spending.cost = match (cost, &spending.cost) {
            (Some(cost), Some(before)) => cost.plus(before),
            (cost, _) => cost,
        };
        spending.is_unpriced |= spending.cost.is_none();
        spending.busy += took;
        self.usage += usage;
        for (place, &task) in [first].iter().chain(&others).enumerate() {
            self.change(task, |task| {
                task.usage += usage.share(place, others.len() + 1);
                task.requests += 1;
                task.tool_calls = tool_calls.map(|calls| calls + task.tool_calls.unwrap_or(0));
            });
        }
    }
}
