//! Lower bounds on a run's time. No schedule beats them, and often none reaches them.

use std::collections::BTreeSet;

use swarm::types::Millis;

use crate::host::{MAX_CONCURRENT, Scenario, Step, Task};
use crate::provider::{Cap, Provider, Spec, Verdict};

const TICK: Millis = 50;

pub fn floor(scenario: &Scenario) -> Millis {
    by_limit(scenario).max(by_tasks(scenario))
}

/// The longest task, the host's time to start every worker, and the bound on live workers.
pub fn by_tasks(scenario: &Scenario) -> Millis {
    let length = |task: &Task| -> Millis {
        let all: Millis = task.steps.iter().map(|step| step.tools + step.request).sum();
        all - task.steps[0].tools
    };
    let lengths = || scenario.tasks.iter().map(length);
    let starts = scenario.tasks.len() as Millis * scenario.start_cost + lengths().min().unwrap();
    let shared = lengths().sum::<Millis>() / MAX_CONCURRENT as Millis;
    lengths().max().unwrap().max(starts).max(shared)
}

/// When the provider can first have granted all the work.
pub fn by_limit(scenario: &Scenario) -> Millis {
    let spec = &scenario.provider;
    let steps = || scenario.tasks.iter().flat_map(|task| &task.steps);
    let cost = |step: &Step| match spec.cap {
        Cap::InFlight(_) => step.request as f64,
        _ if spec.counts_tokens => step.tokens as f64,
        _ => 1.0,
    };
    let last_request = match spec.cap {
        Cap::InFlight(_) => TICK,
        _ => steps().map(|step| step.request).min().unwrap(),
    };
    let mut work: f64 = steps().map(cost).sum();
    let mut stored = if let Cap::Bucket { burst, .. } = spec.cap { burst } else { 0.0 };
    let (mut now, mut granted) = (0, 0.0);
    loop {
        stored = match spec.cap_at(now) {
            Cap::None => return 0,
            Cap::InFlight(n) => f64::from(n) * TICK as f64,
            Cap::Bucket { per_second, burst } => {
                let refill = if now == 0 { 0.0 } else { per_second * TICK as f64 / 1e3 };
                (stored + refill).min(burst.max(refill))
            }
            Cap::Fixed { quota, period } | Cap::Sliding { quota, period } => {
                if now % period == 0 {
                    (stored, granted) = (0.0, 0.0);
                }
                // A quota that rises does so for the current window too.
                let more = (quota - granted).max(0.0);
                granted += more;
                stored + more
            }
        };
        if !spec.outage.as_ref().is_some_and(|(span, _)| span.contains(&now)) {
            work -= std::mem::take(&mut stored);
        }
        if work < 1e-6 {
            return now + last_request;
        }
        now += TICK;
    }
}

/// The time of a scheduler that knows the limit at every moment, but not how long tasks are. It
/// starts workers as fast as the host can, serves them in turn, and is never refused.
pub fn informed(scenario: &Scenario) -> Millis {
    let mut provider = Provider::new(Spec { fault_rate: 0.0, ..scenario.provider.clone() }, 0);
    let mut unstarted = 0..scenario.tasks.len();
    // A worker is a task and its step. Both sets are in order of time.
    let mut asking = BTreeSet::new();
    let mut flying = BTreeSet::<(Millis, usize, usize)>::new();
    let (mut now, mut last_start) = (0, 0);
    loop {
        while let Some(&(at, task, step)) = flying.first().filter(|(at, ..)| *at <= now) {
            flying.pop_first();
            provider.release();
            let next = scenario.tasks[task].steps.get(step + 1);
            asking.extend(next.map(|next| (at + next.tools, task, step + 1)));
        }
        while asking.len() + flying.len() < MAX_CONCURRENT
            && let Some(task) = unstarted.next()
        {
            last_start = last_start.max(now) + scenario.start_cost;
            asking.insert((last_start, task, 0));
        }
        while let Some(&(at, task, index)) = asking.first() {
            let step = scenario.tasks[task].steps[index];
            if at > now || provider.arrive(now, step.tokens) != Verdict::Accepted {
                break;
            }
            asking.pop_first();
            flying.insert((now + step.request, task, index));
        }
        if asking.is_empty() && flying.is_empty() {
            return now;
        }
        now += 10;
    }
}
