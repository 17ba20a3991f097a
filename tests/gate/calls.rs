//! The interface, call by call.

use swarm::gate::{Gate, Lane, Limit, Outcome, RequestId, Supply, Ticket};
use swarm::types::Millis;
use swarm::types::settings::Pacing;

const REFUSED: Outcome = Outcome::RateLimited { retry_after: None };
const UNAVAILABLE: Outcome = Outcome::Unavailable { retry_after: None };

fn ticket(id: RequestId, lane: Lane, attempt: u32) -> Ticket {
    Ticket { id, lane: Some(lane), step: 0, attempt }
}

fn admitted(gate: &mut Gate, now: Millis) -> Vec<RequestId> {
    std::iter::from_fn(|| gate.admit(now)).collect()
}

fn attempt(gate: &mut Gate, now: Millis, ticket: Ticket, outcome: Outcome) {
    gate.enqueue(now, ticket);
    assert_eq!(admitted(gate, now), [ticket.id]);
    gate.finish(now, ticket.id, outcome);
}

fn supply(live: usize) -> Supply {
    Supply { starting: 0, live, pending: 100 }
}

#[test]
fn a_lead_goes_first_and_lanes_take_turns() {
    let mut gate = Gate::new(Pacing::Adaptive);
    for (id, lane) in [(1, 7), (2, 7), (3, 7), (4, 9), (5, 9)] {
        gate.enqueue(0, ticket(id, lane, 0));
    }
    gate.enqueue(0, Ticket { lane: None, ..ticket(6, 0, 1) });
    assert_eq!(admitted(&mut gate, 0), [6, 1, 4, 2, 5, 3]);
}

#[test]
fn after_the_last_start_the_least_advanced_worker_goes_first() {
    let mut gate = Gate::new(Pacing::Adaptive);
    gate.worker_started(0, 0, Supply { pending: 1, ..supply(2) });
    for (id, step) in [(1, 2), (2, 0), (3, 1)] {
        gate.enqueue(0, Ticket { step, ..ticket(id, 0, 0) });
    }
    assert_eq!(admitted(&mut gate, 0), [2, 3, 1]);
}

#[test]
fn a_withdrawn_ticket_is_never_admitted() {
    let mut gate = Gate::new(Pacing::Adaptive);
    gate.enqueue(0, ticket(1, 0, 5));
    gate.finish(0, 1, Outcome::Dropped);
    gate.finish(0, 99, REFUSED);
    assert_eq!((gate.deadline(0), gate.limit(0), gate.admit(60_000)), (None, None, None));
}

#[test]
fn a_wake_up_between_two_readings_of_the_clock_is_not_lost() {
    let mut gate = Gate::new(Pacing::Adaptive);
    gate.enqueue(0, ticket(1, 0, 2));
    let due = gate.deadline(0).unwrap();
    assert_eq!(gate.admit(due - 1), None);
    assert_eq!(gate.deadline(due), Some(due + 1));
    assert_eq!(gate.admit(due + 1), Some(1));
}

#[test]
fn a_retry_after_of_one_second_holds_only_its_own_request() {
    let mut gate = Gate::new(Pacing::Adaptive);
    attempt(&mut gate, 0, ticket(1, 0, 0), Outcome::RateLimited { retry_after: Some(1_000) });
    gate.enqueue(2, ticket(2, 0, 1));
    attempt(&mut gate, 2, ticket(3, 0, 0), Outcome::Served);
    assert_eq!((gate.admit(999), gate.admit(1_000)), (None, Some(2)));
}

#[test]
fn a_refused_lead_teaches_the_gate() {
    let mut gate = Gate::new(Pacing::Adaptive);
    gate.bypass(0, 1);
    gate.finish(5, 1, Outcome::RateLimited { retry_after: Some(30_000) });
    gate.enqueue(5, ticket(2, 0, 0));
    assert_eq!(gate.limit(5), Some(Limit::RetryAfter { until: 30_005 }));
    assert_eq!((gate.admit(5), gate.deadline(5)), (None, Some(30_005)));
}

#[test]
fn starvation_outlasts_a_retry_and_ends_with_an_answer() {
    let mut gate = Gate::new(Pacing::Adaptive);
    attempt(&mut gate, 10, ticket(1, 0, 0), UNAVAILABLE);
    assert_eq!((gate.admit(11), gate.starved_since()), (None, Some(10)));
    attempt(&mut gate, 12, ticket(2, 0, 1), UNAVAILABLE);
    gate.enqueue(14, ticket(3, 0, 2));
    assert_eq!((gate.admit(500), gate.starved_since()), (Some(3), Some(10)));
    gate.first_token(600, 3);
    assert_eq!(gate.starved_since(), None);
}

#[test]
fn starvation_does_not_pass_to_a_later_run() {
    let endings: [fn(&mut Gate); 3] = [
        |gate| gate.close_lane(0),
        |gate| gate.worker_started(5_000, 1, supply(0)),
        |gate| {
            gate.enqueue(11, ticket(2, 0, 1));
            gate.finish(12, 2, Outcome::Dropped);
        },
    ];
    for end in endings {
        let mut gate = Gate::new(Pacing::Adaptive);
        attempt(&mut gate, 10, ticket(1, 0, 0), UNAVAILABLE);
        end(&mut gate);
        assert_eq!(gate.starved_since(), None);
        gate.enqueue(5_000, ticket(3, 1, 0));
        assert_eq!(gate.starved_since(), None);
    }
}

#[test]
fn a_refusal_beside_an_older_request_in_flight_is_no_starvation() {
    let mut gate = Gate::new(Pacing::Adaptive);
    gate.bypass(0, 1);
    attempt(&mut gate, 10, ticket(2, 0, 0), REFUSED);
    assert_eq!(gate.starved_since(), None);
}

#[test]
fn a_retry_in_the_providers_queue_is_no_starvation() {
    let mut gate = Gate::new(Pacing::Adaptive);
    attempt(&mut gate, 10, ticket(1, 0, 0), REFUSED);
    gate.enqueue(11, ticket(2, 0, 1));
    assert_eq!((gate.admit(11), gate.starved_since()), (Some(2), Some(10)));
    assert_eq!((gate.admit(60_000), gate.starved_since()), (None, None));
    gate.finish(61_000, 2, UNAVAILABLE);
    assert_eq!(gate.starved_since(), Some(10));
}

#[test]
fn kimi_waits_three_seconds_doubling() {
    let mut gate = Gate::new(Pacing::Kimi);
    let mut now = 0;
    for (id, wait) in (0..).zip([3_000, 6_000, 12_000, 24_000, 48_000, 48_000]) {
        gate.enqueue(now, ticket(id, 0, id));
        assert_eq!(admitted(&mut gate, now), [id]);
        gate.finish(now, id, REFUSED);
        gate.enqueue(now, ticket(id + 1, 0, id + 1));
        assert_eq!(gate.deadline(now), Some(now + wait));
        now += wait;
    }
}

#[test]
fn kimi_capacity_shrinks_every_two_seconds_and_grows_every_three_minutes() {
    let mut gate = Gate::new(Pacing::Kimi);
    (0..5).for_each(|live| gate.worker_started(0, 0, supply(live)));
    for (id, (now, capacity)) in (0..).zip([(100, 5), (2_099, 5), (2_100, 4), (4_100, 3)]) {
        attempt(&mut gate, now, ticket(id, 0, 0), REFUSED);
        assert_eq!(gate.limit(now), Some(Limit::InFlight(capacity)));
    }
    assert!(gate.wants_worker(5_000, 0, supply(2)) && !gate.wants_worker(5_000, 0, supply(3)));
    assert_eq!(gate.deadline(5_000), Some(184_100));
    assert!(gate.wants_worker(184_100, 0, supply(3)));
}

#[test]
fn a_long_backlog_is_in_flight_within_two_seconds() {
    let mut gate = Gate::new(Pacing::Adaptive);
    (0..2_000).for_each(|id| gate.enqueue(0, ticket(id, 0, 0)));
    let mut now = 0;
    while admitted(&mut gate, now).is_empty() || gate.in_flight() < 2_000 {
        now = gate.deadline(now).unwrap();
    }
    assert!(now <= 2_000, "{now}");
}

#[test]
fn a_limit_is_told_while_it_stands_and_not_once_it_is_lifted() {
    const LIFTED_AT: Millis = 120_000;
    let mut gate = Gate::new(Pacing::Adaptive);
    let (mut in_flight, mut next) = (Vec::new(), 0..);
    next.by_ref().take(64).for_each(|id| gate.enqueue(0, ticket(id, 0, 0)));
    for now in (0..LIFTED_AT + 60_000).step_by(50) {
        for (_, id) in in_flight.extract_if(.., |(end, _)| *end <= now) {
            gate.finish(now, id, Outcome::Served);
            gate.enqueue(now, ticket(next.next().unwrap(), 0, 0));
        }
        for id in admitted(&mut gate, now) {
            if now < LIFTED_AT && in_flight.len() >= 8 {
                gate.finish(now, id, REFUSED);
                gate.enqueue(now, ticket(id, 0, 1));
            } else {
                gate.first_token(now, id);
                in_flight.push((now + 1000 + id as Millis % 7 * 100, id));
            }
        }
        assert!(!(30_000..LIFTED_AT).contains(&now) || gate.confirmed_limit(now).is_some(), "at {now}");
    }
    assert_eq!(gate.confirmed_limit(LIFTED_AT + 60_000), None);
}
