//! Lets a provider cache a long shared prefix before a whole run pays for it.
//!
//! DeepSeek stores a prefix some seconds after two requests with it have completed, and a miss costs up to 50 hits.

use crate::engine::{RunHandle, TicketId};
use crate::journal::Run;
use crate::text::prompts;
use crate::types::model::{Route, Usage};
use crate::types::{Map, Millis};

/// About 30,000 tokens.
const LONG_PREFIX: u64 = 120_000;
const FIRST_REQUESTS: usize = 2;
const TIME_TO_STORE: Millis = 5_000;
/// However slow the first requests are.
const LONGEST_WAIT: Millis = 120_000;

struct Warmup {
    route: Route,
    /// The first requests, while they are under way.
    under_way: Vec<TicketId>,
    served: usize,
    until: Millis,
}

/// A run has an entry from its first request on.
#[derive(Default)]
pub(super) struct Warmups {
    runs: Map<RunHandle, Option<Warmup>>,
}

impl Warmups {
    pub fn is_decided(&self, run: RunHandle) -> bool {
        self.runs.contains_key(&run)
    }

    /// `bytes` is the size of the run's first request, which is for `task`.
    pub fn decide(&mut self, now: Millis, (id, run): (RunHandle, &Run), task: usize, route: &Route, bytes: u64) {
        let is_worth_it = bytes > LONG_PREFIX && shared_bytes(run, task, bytes) > LONG_PREFIX;
        if is_worth_it {
            log::debug!("{}: two requests go first, so that the provider can cache their prefix", run.plan.id);
        }
        let warmup = Warmup { route: route.clone(), under_way: Vec::new(), served: 0, until: now + LONGEST_WAIT };
        self.runs.insert(id, is_worth_it.then_some(warmup));
    }

    pub fn is_warming(&self, now: Millis, run: RunHandle, route: &Route) -> bool {
        self.runs.get(&run).and_then(Option::as_ref).is_some_and(|it| it.route == *route && now < it.until)
    }

    /// Whether a worker's first request may go.
    pub fn release(&mut self, now: Millis, run: RunHandle, route: &Route, ticket: TicketId) -> bool {
        let is_warming = self.is_warming(now, run, route);
        let Some(Some(warmup)) = self.runs.get_mut(&run).filter(|_| is_warming) else { return true };
        let is_first = warmup.under_way.len() + warmup.served < FIRST_REQUESTS;
        if is_first && !warmup.under_way.contains(&ticket) {
            warmup.under_way.push(ticket);
        }
        warmup.under_way.contains(&ticket)
    }

    /// `usage` is absent unless it was served.
    pub fn ended(&mut self, now: Millis, run: RunHandle, ticket: TicketId, usage: Option<Usage>) {
        let Some(Some(warmup)) = self.runs.get_mut(&run) else { return };
        let Some(place) = warmup.under_way.iter().position(|first| *first == ticket) else { return };
        warmup.under_way.swap_remove(place);
        let Some(usage) = usage else { return };
        warmup.served += 1;
        if usage.cached > usage.input / 4 * 3 {
            warmup.until = now;
        } else if warmup.served == FIRST_REQUESTS {
            warmup.until = warmup.until.min(now + TIME_TO_STORE);
        }
    }

    pub fn deadline(&self, now: Millis) -> Option<Millis> {
        self.runs.values().flatten().map(|warmup| warmup.until).filter(|until| *until > now).min()
    }

    pub fn forget(&mut self, run: RunHandle) {
        self.runs.swap_remove(&run);
    }
}

/// How much of a task's request the run's other new tasks begin with too.
fn shared_bytes(run: &Run, task: usize, bytes: u64) -> u64 {
    let mut others = run.rows().filter(|(index, _, other)| *index != task && other.requests == 0);
    let Some((other, ..)) = others.nth(FIRST_REQUESTS - 1).filter(|_| run.team.is_none()) else { return 0 };
    let [own, other] = [task, other].map(|task| prompts::initial(run, task).unwrap_or_default());
    let common = own.bytes().zip(other.bytes()).take_while(|(a, b)| a == b).count();
    // The request holds the prompt as JSON.
    bytes.saturating_sub(crate::journal::line(&own.get(own.floor_char_boundary(common)..)).len() as u64)
}
