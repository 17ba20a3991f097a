//! Notices an agent that will not finish by itself: one that loops, or whose task has had `maxWorkerRequests`.
//!
//! A step is all the tool calls of one response, with their results. An agent loops if the same step keeps coming back
//! with no new step and no real wait in between, which also covers a cycle of several steps.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use super::WorkerId;
use crate::journal::Cause;
use crate::types::settings::Settings;
use crate::types::{Map, Millis, shorten};

const REPEATS: u32 = 10;
/// A longer cycle is left to `maxWorkerRequests`.
const STEPS_KEPT: usize = 16;
/// A step that takes this long has waited for something. One that asks for a wait need not take as long.
const REAL_WAIT: Millis = 1_500;
const ASKED_WAIT: Millis = 200;
const WORDS_FOR_WAITING: [&str; 4] = ["sleep", "Sleep", "wait", "timeout"];

/// What an agent's next request may be.
pub(super) enum Allowance {
    Ordinary,
    /// Its last, without tools, in which it says what it has.
    Last(Cause),
    /// It has had its last.
    None(Cause),
}

#[derive(Default)]
struct Step {
    fingerprint: u64,
    tool: String,
    /// On the worker's own clock, which leaves out the wait for a command slot.
    began: Millis,
    ended: Millis,
    asks_to_wait: bool,
}

#[derive(Default)]
struct Conduct {
    step: Option<Step>,
    /// The latest different steps, each with how often it came since the last progress.
    seen: Map<u64, u32>,
    cause: Option<Cause>,
    has_had_last_turn: bool,
}

#[derive(Default)]
pub(super) struct Runaways {
    agents: Map<String, Conduct>,
    /// The requests that each worker's tree has been served.
    served: Map<WorkerId, u64>,
}

impl Runaways {
    pub fn tool_called(&mut self, agent: &str, name: &str, arguments: &str, own_time: Millis) {
        let conduct = self.agents.entry(agent.into()).or_default();
        let step = conduct.step.get_or_insert_with(|| Step { began: own_time, ended: own_time, ..Step::default() });
        step.add(&(name, without_label(arguments)));
        step.tool = shorten(name, 40);
        step.asks_to_wait |= WORDS_FOR_WAITING.iter().any(|word| name.contains(word) || arguments.contains(word));
    }

    pub fn tool_returned(&mut self, agent: &str, result: &str, own_time: Millis) {
        if let Some(step) = self.agents.get_mut(agent).and_then(|conduct| conduct.step.as_mut()) {
            step.add(&result);
            step.ended = own_time;
        }
    }

    pub fn allowance(&mut self, agent: &str, worker: WorkerId, settings: &Settings) -> Allowance {
        let limit = settings.max_worker_requests.0;
        let is_at_limit = self.served.get(&worker).is_some_and(|served| *served >= limit);
        let conduct = self.agents.entry(agent.into()).or_default();
        if conduct.cause.is_none() {
            conduct.cause = conduct.end_step().or(is_at_limit.then_some(Cause::RequestLimit(limit)));
        }
        match conduct.cause.clone() {
            None => Allowance::Ordinary,
            Some(cause) if conduct.has_had_last_turn => Allowance::None(cause),
            Some(cause) => Allowance::Last(cause),
        }
    }

    pub fn served(&mut self, agent: &str, worker: WorkerId, was_last_turn: bool) {
        *self.served.entry(worker).or_default() += 1;
        if let Some(conduct) = self.agents.get_mut(agent) {
            conduct.has_had_last_turn |= was_last_turn;
        }
    }

    pub fn forget_agent(&mut self, agent: &str) {
        self.agents.swap_remove(agent);
    }

    pub fn forget_worker(&mut self, worker: WorkerId) {
        self.served.swap_remove(&worker);
    }
}

impl Conduct {
    fn end_step(&mut self) -> Option<Cause> {
        let step = self.step.take()?;
        let has_waited =
            step.ended.saturating_sub(step.began) >= if step.asks_to_wait { ASKED_WAIT } else { REAL_WAIT };
        if has_waited || !self.seen.contains_key(&step.fingerprint) {
            for count in self.seen.values_mut() {
                *count = 0;
            }
        }
        let count = self.seen.shift_remove(&step.fingerprint).unwrap_or(0) + 1;
        self.seen.insert(step.fingerprint, count);
        if self.seen.len() > STEPS_KEPT {
            self.seen.shift_remove_index(0);
        }
        (count >= REPEATS).then_some(Cause::Loop(step.tool))
    }
}

impl Step {
    /// Calls may run side by side, so their order does not count.
    fn add(&mut self, part: &impl std::hash::Hash) {
        self.fingerprint = self.fingerprint.wrapping_add(BuildHasherDefault::<DefaultHasher>::default().hash_one(part));
    }
}

/// A shell call has a description for the user, which a model words anew each time.
fn without_label(arguments: &str) -> String {
    let mut members = crate::plan::table::members(arguments).unwrap_or_default();
    members.swap_remove("description");
    if members.is_empty() {
        return arguments.into();
    }
    members.sort_unstable_keys();
    members.iter().flat_map(|(name, value)| [name.as_str(), value.get()]).collect()
}
