//! Runs batches through the gate in virtual time, on a model of DSH's single event loop.

use std::collections::{BTreeMap, VecDeque};
use std::ops::RangeInclusive;

use fastrand::Rng;
use swarm::engine::starts_at_once;
use swarm::gate::{Gate, Lane, Limit, Outcome, RequestId, Supply, Ticket};
use swarm::types::Millis;
use swarm::types::settings::Pacing;

use crate::provider::{Provider, Spec, Verdict};

pub const MAX_CONCURRENT: usize = 128;
/// Starting a worker yields to the event loop on its way.
const START_SLICES: Millis = 3;
const GIVE_UP: Millis = 7 * 24 * 3_600_000;

/// One request, and the tool calls before it.
#[derive(Clone, Copy, Debug)]
pub struct Step {
    pub tools: Millis,
    pub request: Millis,
    pub tokens: u64,
}

#[derive(Clone, Debug)]
pub struct Task {
    pub lane: Lane,
    pub steps: Vec<Step>,
    /// Its requests always get a 5xx. It is given up after `POISON_ATTEMPTS`.
    pub poisoned: bool,
}

const POISON_ATTEMPTS: u32 = 12;

#[derive(Clone, Debug)]
pub struct Scenario {
    pub provider: Spec,
    pub pacing: Pacing,
    pub tasks: Vec<Task>,
    /// When each lane's run begins.
    pub lanes: Vec<Millis>,
    /// The event loop's time to start a worker.
    pub start_cost: Millis,
    /// The provider's time to turn a request away.
    pub refusal: RangeInclusive<Millis>,
    /// The first token comes only with the last.
    pub late_tokens: bool,
    /// Every request goes around the gate.
    pub ungated: bool,
    pub seed: u64,
}

impl Scenario {
    /// One run of workers that make three requests each.
    pub fn batch(provider: Spec, tasks: usize, request: Millis) -> Self {
        let empty = Self {
            provider,
            pacing: Pacing::Adaptive,
            tasks: vec![],
            lanes: vec![],
            start_cost: 26,
            refusal: 1..=5,
            late_tokens: false,
            ungated: false,
            seed: 0,
        };
        empty.and_run(0, tasks, request)
    }

    pub fn and_run(mut self, at: Millis, tasks: usize, request: Millis) -> Self {
        let steps = vec![Step { tools: 5, request, tokens: 1_000 }; 3];
        let task = Task { lane: self.lanes.len() as Lane, steps, poisoned: false };
        self.tasks.extend(vec![task; tasks]);
        self.lanes.push(at);
        self
    }

    pub fn run(&self) -> Report {
        Host::new(self).run()
    }
}

/// A request as the provider saw it.
#[derive(Clone, Copy, Debug)]
pub struct Arrival {
    pub at: Millis,
    pub accepted: bool,
    /// With this request, if it was accepted.
    pub in_flight: u32,
    /// What the gate showed at that time.
    pub limit: Option<Limit>,
}

#[derive(Debug, Default)]
pub struct Report {
    pub arrivals: Vec<Arrival>,
    pub starts: Vec<Millis>,
    /// When each task ended.
    pub ends: Vec<Millis>,
    pub served: usize,
    pub refused: usize,
    pub peak_workers: usize,
}

impl Report {
    pub fn time(&self) -> Millis {
        self.ends.iter().copied().max().unwrap()
    }

    pub fn refusals_per_100(&self) -> f64 {
        100.0 * self.refused as f64 / self.served as f64
    }
}

#[derive(Clone, Copy, Debug)]
enum Event {
    /// Joins the event loop's backlog, and then takes so long.
    Loop(Millis, Job),
    Done(Job),
    Arrive(RequestId),
    Release,
}

#[derive(Clone, Copy, Debug)]
enum Job {
    Timer,
    /// A task, and the slices of its start that are left after this one.
    Start(usize, Millis),
    Ask(usize),
    Send(RequestId),
    FirstToken(RequestId),
    Finish(RequestId, Outcome),
}

struct Host<'a> {
    scenario: &'a Scenario,
    gate: Gate,
    provider: Provider,
    rng: Rng,
    now: Millis,
    events: BTreeMap<(Millis, u64), Event>,
    scheduled: u64,
    timer: Option<(Millis, u64)>,
    busy_until: Millis,
    /// Each start begins in a turn of the event loop of its own. The first of these is in its turn.
    turns: VecDeque<usize>,
    /// Per lane: its supply, and its tasks that have not started, last first.
    lanes: Vec<(Supply, Vec<usize>)>,
    /// Per task: its step and attempt.
    progress: Vec<(u32, u32)>,
    /// Per request id: its task.
    requests: Vec<usize>,
    report: Report,
}

impl<'a> Host<'a> {
    fn new(scenario: &'a Scenario) -> Self {
        let count = scenario.tasks.len();
        let mut lanes = vec![(Supply::default(), vec![]); scenario.lanes.len()];
        for (index, task) in scenario.tasks.iter().enumerate().rev() {
            let (supply, pending) = &mut lanes[task.lane as usize];
            supply.pending += 1;
            pending.push(index);
        }
        Self {
            scenario,
            gate: Gate::new(scenario.pacing),
            provider: Provider::new(scenario.provider.clone(), scenario.seed),
            rng: Rng::with_seed(!scenario.seed),
            now: 0,
            events: BTreeMap::new(),
            scheduled: 0,
            timer: None,
            busy_until: 0,
            turns: VecDeque::new(),
            lanes,
            progress: vec![(0, 0); count],
            requests: vec![],
            report: Report { ends: vec![0; count], ..Report::default() },
        }
    }

    fn run(mut self) -> Report {
        for &at in &self.scenario.lanes {
            self.after(at, Event::Done(Job::Timer));
        }
        while let Some(((now, _), event)) = self.events.pop_first() {
            assert!(now < GIVE_UP, "the run never ends");
            self.now = now;
            match event {
                Event::Loop(cost, job) => self.on_loop(cost, job),
                Event::Done(job) => self.handle(job),
                Event::Arrive(id) => self.arrive(id),
                Event::Release => self.provider.release(),
            }
        }
        assert!(!self.report.ends.contains(&0), "a wake-up was lost");
        self.report
    }

    fn after(&mut self, delay: Millis, event: Event) -> (Millis, u64) {
        self.scheduled += 1;
        let key = (self.now + delay, self.scheduled);
        self.events.insert(key, event);
        key
    }

    fn on_loop(&mut self, cost: Millis, job: Job) {
        self.busy_until = self.busy_until.max(self.now) + cost;
        self.after(self.busy_until - self.now, Event::Done(job));
    }

    fn step(&self, task: usize) -> Option<Step> {
        self.scenario.tasks[task].steps.get(self.progress[task].0 as usize).copied()
    }

    fn supply(&mut self, task: usize) -> &mut Supply {
        &mut self.lanes[self.scenario.tasks[task].lane as usize].0
    }

    fn arrive(&mut self, id: RequestId) {
        let task = self.requests[id as usize];
        let step = self.step(task).unwrap();
        let verdict = if self.scenario.tasks[task].poisoned {
            Verdict::Unavailable { retry_after: None }
        } else {
            self.provider.arrive(self.now, step.tokens)
        };
        self.report.arrivals.push(Arrival {
            at: self.now,
            accepted: verdict == Verdict::Accepted,
            in_flight: self.provider.in_flight(),
            limit: self.gate.limit(self.now),
        });
        let refusal = self.rng.u64(self.scenario.refusal.clone());
        let (delay, outcome) = match verdict {
            Verdict::Refused { retry_after } => (refusal, Outcome::RateLimited { retry_after }),
            Verdict::Unavailable { retry_after } => (refusal, Outcome::Unavailable { retry_after }),
            Verdict::Accepted => {
                self.after(step.request, Event::Release);
                if !self.scenario.late_tokens {
                    let delay = step.request * self.rng.u64(10..=30) / 100;
                    self.after(delay, Event::Loop(0, Job::FirstToken(id)));
                }
                (step.request, Outcome::Served)
            }
        };
        let cost = self.rng.u64(3..=5);
        self.after(delay + 1, Event::Loop(cost, Job::Finish(id, outcome)));
    }

    fn handle(&mut self, job: Job) {
        match job {
            Job::Timer => {}
            Job::Start(task, left @ 1..) => {
                self.start_slice(task, left - 1);
                if self.turns.pop_front_if(|first| *first == task).is_some() {
                    self.next_turn();
                }
                return;
            }
            Job::Start(task, _) => {
                self.supply(task).starting -= 1;
                self.ask(task);
            }
            Job::Ask(task) => self.ask(task),
            Job::Send(id) => {
                let transit = self.rng.u64(1..=8);
                self.after(transit, Event::Arrive(id));
                return;
            }
            Job::FirstToken(id) => self.gate.first_token(self.now, id),
            Job::Finish(id, outcome) => self.finish(id, outcome),
        }
        self.drive();
    }

    fn ask(&mut self, task: usize) {
        let (step, attempt) = self.progress[task];
        let id = self.requests.len() as RequestId;
        self.requests.push(task);
        let lane = Some(self.scenario.tasks[task].lane);
        if self.scenario.ungated {
            self.send(id);
        } else {
            self.gate.enqueue(self.now, Ticket { id, lane, step, attempt });
        }
    }

    fn send(&mut self, id: RequestId) {
        let cost = self.rng.u64(2..=5);
        self.on_loop(cost, Job::Send(id));
    }

    fn finish(&mut self, id: RequestId, outcome: Outcome) {
        self.gate.finish(self.now, id, outcome);
        let task = self.requests[id as usize];
        let (step, attempt) = self.progress[task];
        let pause = if outcome == Outcome::Served {
            self.report.served += 1;
            self.progress[task] = (step + 1, 0);
            self.step(task).map(|step| step.tools)
        } else {
            let by_cap = self.scenario.provider.refuses_with_5xx;
            self.report.refused += usize::from(by_cap || matches!(outcome, Outcome::RateLimited { .. }));
            self.progress[task] = (step, attempt + 1);
            (!self.scenario.tasks[task].poisoned || attempt + 1 < POISON_ATTEMPTS).then_some(1)
        };
        if let Some(pause) = pause {
            self.after(pause, Event::Loop(0, Job::Ask(task)));
        } else {
            self.supply(task).live -= 1;
            self.report.ends[task] = self.now;
        }
    }

    /// What the engine does after every event.
    fn drive(&mut self) {
        let now = self.now;
        while let Some(id) = self.gate.admit(now) {
            self.send(id);
        }
        for lane in 0..self.lanes.len() {
            while self.scenario.lanes[lane] <= now && self.start_worker(lane) {}
        }
        if let Some(timer) = self.timer.take() {
            self.events.remove(&timer);
        }
        if let Some(deadline) = self.gate.deadline(now) {
            assert!(deadline > now);
            let delay = (deadline - now + self.rng.u64(0..=2)).saturating_sub(1);
            self.timer = Some(self.after(delay, Event::Loop(0, Job::Timer)));
        }
    }

    fn start_worker(&mut self, lane: usize) -> bool {
        let (supply, pending) = &mut self.lanes[lane];
        let allowed = supply.pending > 0
            && supply.starting < starts_at_once(supply.live - supply.starting)
            && supply.live < MAX_CONCURRENT;
        if !allowed || !self.gate.wants_worker(self.now, lane as Lane, *supply) {
            return false;
        }
        self.gate.worker_started(self.now, lane as Lane, *supply);
        *supply = Supply { starting: supply.starting + 1, live: supply.live + 1, pending: supply.pending - 1 };
        self.report.peak_workers = self.report.peak_workers.max(supply.live);
        self.report.starts.push(self.now);
        self.turns.extend(pending.pop());
        if self.turns.len() == 1 {
            self.next_turn();
        }
        true
    }

    fn next_turn(&mut self) {
        if let Some(&task) = self.turns.front() {
            self.start_slice(task, START_SLICES - 1);
        }
    }

    fn start_slice(&mut self, task: usize, left: Millis) {
        let cost = (self.scenario.start_cost + left) / START_SLICES;
        self.on_loop(cost, Job::Start(task, left));
    }
}
