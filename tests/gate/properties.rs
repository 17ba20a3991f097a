//! What holds under any order of events, however unlike a real provider.

use std::collections::BTreeSet;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use swarm::gate::{Gate, Lane, Limit, Outcome, RequestId, Supply, Ticket};
use swarm::types::Millis;
use swarm::types::settings::Pacing;

#[derive(Clone, Debug)]
enum Event {
    Enqueue {
        lane: Option<Lane>,
        step: u32,
        attempt: u32,
        count: u32,
    },
    Bypass,
    /// These name a request by its place among those in flight or waiting.
    FirstToken(usize),
    Finish(usize, Outcome),
    Withdraw(usize),
    StartWorker(Lane, usize),
    CloseLane(Lane),
    Wait(Millis),
    /// A timer that fires 1 ms early, on time or late.
    Timer(Millis),
}

fn event() -> impl Strategy<Value = Event> {
    let retry_after = || proptest::option::weighted(0.1, 0..40_000_u64);
    let outcome = prop_oneof![
        4 => Just(Outcome::Served),
        3 => retry_after().prop_map(|retry_after| Outcome::RateLimited { retry_after }),
        2 => retry_after().prop_map(|retry_after| Outcome::Unavailable { retry_after }),
        1 => Just(Outcome::Dropped),
    ];
    let attempt = prop_oneof![4 => Just(0), 2 => 1..6_u32, 1 => Just(u32::MAX)];
    let ticket = (proptest::option::weighted(0.9, 0..3_u32), 0..4_u32, attempt, 1..6_u32);
    prop_oneof![
        4 => ticket.prop_map(|(lane, step, attempt, count)| Event::Enqueue { lane, step, attempt, count }),
        1 => Just(Event::Bypass),
        2 => any::<usize>().prop_map(Event::FirstToken),
        12 => (any::<usize>(), outcome).prop_map(|(place, outcome)| Event::Finish(place, outcome)),
        1 => any::<usize>().prop_map(Event::Withdraw),
        1 => (0..3_u32, 1..20_usize).prop_map(|(lane, pending)| Event::StartWorker(lane, pending)),
        1 => (0..3_u32).prop_map(Event::CloseLane),
        3 => prop_oneof![9 => 0..500_u64, 1 => 0..100_000_u64].prop_map(Event::Wait),
        4 => prop_oneof![0..3_u64, 0..5_000_u64].prop_map(Event::Timer),
    ]
}

struct Model {
    gate: Gate,
    pacing: Pacing,
    now: Millis,
    last_id: RequestId,
    waiting: BTreeSet<RequestId>,
    flying: BTreeSet<RequestId>,
}

fn pick(ids: &BTreeSet<RequestId>, place: usize) -> RequestId {
    ids.iter().nth(place % ids.len().max(1)).copied().unwrap_or(0)
}

impl Model {
    fn after(pacing: Pacing, events: &[Event]) -> Self {
        let (waiting, flying) = Default::default();
        let mut model = Self { gate: Gate::new(pacing), pacing, now: 1_800_000_000_000, last_id: 0, waiting, flying };
        events.iter().for_each(|event| model.apply(event));
        model
    }

    fn apply(&mut self, event: &Event) {
        let now = self.now;
        match *event {
            Event::Enqueue { lane, step, attempt, count } => {
                for _ in 0..count {
                    self.last_id += 1;
                    self.waiting.insert(self.last_id);
                    self.gate.enqueue(now, Ticket { id: self.last_id, lane, step, attempt });
                }
            }
            Event::Bypass => {
                self.last_id += 1;
                self.flying.insert(self.last_id);
                self.gate.bypass(now, self.last_id);
            }
            Event::FirstToken(place) => self.gate.first_token(now, pick(&self.flying, place)),
            Event::Finish(place, outcome) => {
                let id = pick(&self.flying, place);
                self.flying.remove(&id);
                self.gate.finish(now, id, outcome);
            }
            Event::Withdraw(place) => {
                let id = pick(&self.waiting, place);
                self.waiting.remove(&id);
                self.gate.finish(now, id, Outcome::Dropped);
            }
            Event::StartWorker(lane, pending) => {
                self.gate.worker_started(now, lane, Supply { starting: 0, live: self.flying.len(), pending });
            }
            Event::CloseLane(lane) => self.gate.close_lane(lane),
            Event::Wait(time) => self.wait(now + time),
            Event::Timer(late) => self.wait(self.gate.deadline(now).map_or(now, |at| at - 1 + late)),
        }
        self.admit_all();
        if let Some(deadline) = self.gate.deadline(self.now) {
            assert!(deadline > self.now);
        } else {
            assert!(self.waiting.is_empty() || !self.flying.is_empty(), "a ticket waits for nothing");
        }
    }

    fn wait(&mut self, until: Millis) {
        let deadline = self.gate.deadline(self.now);
        self.now = until;
        if deadline.is_none_or(|deadline| until < deadline) {
            assert_eq!(self.gate.admit(until), None, "the deadline came too late");
        }
    }

    fn admit_all(&mut self) {
        while let Some(id) = self.gate.admit(self.now) {
            assert!(self.waiting.remove(&id), "admitted twice, or after its withdrawal");
            self.flying.insert(id);
            match self.gate.limit(self.now) {
                Some(Limit::RetryAfter { .. }) => panic!("admitted during a Retry-After"),
                Some(Limit::InFlight(limit)) if self.pacing == Pacing::Adaptive => {
                    assert!(self.flying.len() <= limit as usize, "admitted beyond the window");
                }
                Some(Limit::PerSecond(rate)) => assert!(rate.is_finite() && rate > 0.0),
                _ => {}
            }
        }
    }
}

fn pacing() -> impl Strategy<Value = Pacing> {
    prop_oneof![3 => Just(Pacing::Adaptive), 1 => Just(Pacing::Kimi)]
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 1_000,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    /// The model checks the invariants after every event.
    #[test]
    fn whatever_went_before_a_healthy_provider_drains_the_queue(
        pacing in pacing(),
        events in proptest::collection::vec(event(), 0..250),
    ) {
        let mut model = Model::after(pacing, &events);
        let began = model.now;
        while !model.waiting.is_empty() || !model.flying.is_empty() {
            model.apply(&if model.flying.is_empty() {
                Event::Timer(1)
            } else {
                Event::Finish(0, Outcome::Served)
            });
            prop_assert!(model.now - began <= 900_000);
        }
        model.apply(&Event::Wait(2_000));
        prop_assert_eq!(model.gate.starved_since(), None);
        (0..3).for_each(|lane| model.gate.close_lane(lane));
        prop_assert_eq!(model.gate.deadline(model.now), None);
    }

    #[test]
    fn a_lane_without_workers_gets_one_now_or_has_a_deadline(
        pacing in pacing(),
        events in proptest::collection::vec(event(), 0..100),
    ) {
        let mut model = Model::after(pacing, &events);
        let supply = |pending| Supply { starting: 0, live: 0, pending };
        prop_assert!(model.gate.wants_worker(model.now, 9, supply(500)));
        while model.gate.wants_worker(model.now, 9, supply(500)) && pacing == Pacing::Kimi {
            model.gate.worker_started(model.now, 9, supply(500));
        }
        prop_assert!(model.gate.wants_worker(model.now, 9, supply(499)) || model.gate.deadline(model.now).is_some());
    }
}
