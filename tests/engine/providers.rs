//! Real providers: any wording of an error, and servers that queue.

use serde_json::json;
use swarm::journal::{Cause, Pause, Run, Status};
use swarm::types::fault::Failure;

use crate::provider::{Cap, Spec, Verdict};
use crate::world::{Behaviour, World};

/// An error as DSH's adapter for other providers gives it: no status, and no Retry-After.
fn worded(code: &str, message: &str) -> Failure {
    Failure { code: code.into(), message: message.into(), ..Failure::default() }
}

/// Errors whose words say nothing.
fn meaningless(statuses: &[u16]) -> Vec<Failure> {
    statuses.iter().map(|status| worded("PI_AI_ERROR", &format!("{status}: Fehler E17"))).collect()
}

fn start(wording: &Failure, behaviour: Behaviour, tasks: usize, seed: u64) -> World {
    let behaviour = Behaviour { wording: Some(wording.clone()), steps: 3, request_ms: 1_000, ..behaviour };
    let mut world = World::new(json!({}), behaviour, seed);
    world.call(tasks, json!({}));
    world
}

fn limited(cap: Cap) -> Behaviour {
    Behaviour { provider: Spec::new(cap), ..Behaviour::default() }
}

fn outcome(run: &Run) -> (&Status, usize, usize) {
    (&run.status, run.counts().completed, run.counts().failed)
}

#[test]
fn a_limit_in_flight_costs_no_task_whatever_its_form() {
    let known = [
        worded("AUTH", "403 You have reached your concurrent request limit"),
        worded("PI_AI_ERROR", "402: too many in-flight requests for your credits"),
        worded("PI_AI_ERROR", "Throttling error: please wait"),
        worded("PI_AI_ERROR", "Fehler E17"),
    ];
    for wording in known.into_iter().chain(meaningless(&[400, 402, 403, 409, 423, 429, 500, 503])) {
        for (cap, seed) in [(1, 1), (2, 2), (4, 3), (8, 4), (20, 5)] {
            let mut world = start(&wording, limited(Cap::InFlight(cap)), 64, seed);
            let run = world.finish();
            assert_eq!(outcome(&run), (&Status::Finished, 64, 0), "{wording}, {cap} in flight");
            let floor = world.tally.work / u64::from(cap);
            assert!(run.elapsed < floor * 11 / 10 + 4_000, "{wording}, {cap} in flight: {} of {floor}", run.elapsed);
        }
    }
}

#[test]
fn a_limit_per_minute_costs_no_task_whatever_its_words() {
    let known = [
        worded(
            "QUOTA",
            r#"{"error":{"code":429,"message":"You exceeded your current quota. Please retry in 41.2s."}}"#,
        ),
        worded("QUOTA", "429 insufficient_quota: Allocated quota exceeded, please check your billing"),
        worded("PI_AI_ERROR", "Fehler E17"),
    ];
    for wording in known.into_iter().chain(meaningless(&[429])) {
        for cap in [Cap::Fixed { quota: 30.0, period: 60_000 }, Cap::Sliding { quota: 10.0, period: 60_000 }] {
            for tasks in [5, 64] {
                let run = start(&wording, limited(cap), tasks, 1).finish();
                assert_eq!(outcome(&run), (&Status::Finished, tasks, 0), "{wording}, {cap:?}");
            }
        }
    }
}

#[test]
fn an_outage_costs_no_task_whatever_its_form() {
    let known = [
        worded("PI_AI_ERROR", "Overloaded"),
        worded("STREAM_CLOSED", "The stream ended without a finish reason"),
        worded("TRANSPORT", "fetch failed"),
    ];
    for wording in known.into_iter().chain(meaningless(&[408, 500, 502, 529])) {
        for (from, tasks) in [(0, 64), (1_500, 64), (1_500, 2), (0, 2)] {
            let outage = Some((from..300_000, Verdict::Unavailable { retry_after: None }));
            let behaviour = Behaviour { provider: Spec { outage, ..Spec::default() }, ..Behaviour::default() };
            let run = start(&wording, behaviour, tasks, 1).finish();
            assert_eq!(outcome(&run), (&Status::Finished, tasks, 0), "{wording}, from {from}");
        }
    }
}

#[test]
fn one_bad_prompt_fails_only_itself() {
    let known = [
        worded("AUTH", "403 <!DOCTYPE html><title>Attention Required!</title>"),
        worded("RATE_LIMIT", "429 Request too large for this model on tokens per min"),
        worded("INVALID_REQUEST", "400 Content Exists Risk"),
    ];
    for wording in known.into_iter().chain(meaningless(&[400, 403, 413, 422, 429, 451, 500])) {
        for (item, cap) in [("item-0", Cap::None), ("item-63", Cap::None), ("item-30", Cap::InFlight(8))] {
            let mut world = start(&wording, Behaviour { poisoned: Some(item), ..limited(cap) }, 64, 1);
            assert_eq!(outcome(&world.finish()), (&Status::Finished, 63, 1), "{wording}, {item}");
            assert!(cap != Cap::None || world.tally.refused <= 30, "{wording}: sent {} times", world.tally.refused);
            // With no other request to compare it with, these look like an empty account and an outage.
            if !["429: Fehler E17", "500: Fehler E17"].contains(&wording.message.as_str()) {
                world.resume();
                assert_eq!(outcome(&world.finish()), (&Status::Finished, 63, 1), "{wording}, {item}, resumed");
            }
        }
    }
}

#[test]
fn a_tenth_of_bad_prompts_do_not_stop_the_rest() {
    for wording in meaningless(&[400, 403]) {
        let mut world = start(&wording, Behaviour { poisoned: Some("7"), ..Behaviour::default() }, 200, 1);
        assert_eq!(outcome(&world.finish()), (&Status::Finished, 180, 20), "{wording}");
        assert!(world.now < 12_000, "{wording}: {}", world.now);
        world.resume();
        assert_eq!(outcome(&world.finish()), (&Status::Finished, 180, 20), "{wording}, resumed");
        assert!(world.now < 18_000, "{wording}, resumed: {}", world.now);
    }
}

#[test]
fn a_dead_account_or_route_pauses_after_few_probes_and_a_resume_probes_again() {
    let quick = [worded("INVALID_REQUEST", "400 Your credit balance is too low"), worded("AUTH", "No key")];
    let slow = [
        worded("QUOTA", "429 insufficient_quota: You exceeded your current quota"),
        worded("RATE_LIMIT", "429 1113 余额不足或无可用资源包"),
        worded("PI_AI_ERROR", "Fehler E17"),
    ];
    let quick = quick.into_iter().chain(meaningless(&[400, 401, 402, 403, 404])).map(|it| (it, 10_000));
    for (wording, within) in quick.chain(slow.map(|it| (it, 70_000))) {
        for balance in [0, 100] {
            let mut world = start(&wording, Behaviour { balance: Some(balance), ..Behaviour::default() }, 64, 1);
            world.run_until(if balance > 0 { 3_000 } else { 0 });
            let refused = world.tally.refused;
            let run = world.finish();
            assert!(
                matches!(run.status, Status::Paused(Pause::Account { .. } | Pause::Route { .. })),
                "{wording}: {:?}",
                run.status
            );
            assert_eq!(run.counts().failed, 0, "{wording}, after {balance}");
            assert!(run.elapsed <= within + u64::from(balance) * 30, "{wording}: paused after {}", run.elapsed);
            assert!(world.tally.refused - refused <= 25, "{wording}: {} probes", world.tally.refused - refused);
            world.behaviour.balance = None;
            world.resume();
            let resumed = world.finish();
            assert_eq!(outcome(&resumed), (&Status::Finished, 64, 0), "{wording}");
            assert!(resumed.elapsed - run.elapsed < 8_000, "{wording}: {}", resumed.elapsed - run.elapsed);
        }
    }
}

#[test]
fn a_wait_of_hours_is_a_pause_that_names_the_time() {
    let outage = Some((1_500..60_000, Verdict::Refused { retry_after: Some(5 * 3_600_000) }));
    let behaviour =
        Behaviour { provider: Spec { outage, ..Spec::default() }, steps: 3, request_ms: 1_000, ..Behaviour::default() };
    let mut world = World::new(json!({}), behaviour, 1);
    world.call(16, json!({}));
    assert!(matches!(world.finish().status, Status::Paused(Pause::RetryAfter { until, .. }) if until > 5 * 3_600_000));
    assert!(world.now < 5_000);
    world.now = 60_000;
    world.resume();
    assert_eq!(outcome(&world.finish()), (&Status::Finished, 16, 0));
    assert!(world.now < 66_000);
}

#[test]
fn a_run_whose_first_answers_all_fail_alike_pauses() {
    let mut world =
        World::new(json!({ "maxConcurrent": 8 }), Behaviour { steps: 1, request_ms: 100, ..Behaviour::default() }, 1);
    world.call(200, json!({ "output_schema": { "type": "array" } }));
    let run = world.finish();
    assert!(matches!(run.status, Status::Paused(Pause::FailingAlike { .. })), "{:?}", run.status);
    assert!((20..30).contains(&run.counts().failed));
    assert!(matches!(run.tasks[0].ending.as_ref().unwrap().cause, Some(Cause::Misfit(_))));
}

#[test]
fn a_server_that_queues_is_kept_just_full() {
    for (slots, request_ms, tasks, steps) in
        [(1, 15_000, 20, 8), (1, 15_000, 200, 1), (4, 5_000, 100, 4), (32, 2_000, 400, 4)]
    {
        for seed in 0..5 {
            let behaviour = Behaviour { slots: Some(slots), steps, request_ms, ..Behaviour::default() };
            let mut world = World::new(json!({}), behaviour, seed);
            world.call(tasks, json!({}));
            let run = world.finish();
            assert_eq!(outcome(&run), (&Status::Finished, tasks, 0), "{slots} slots");
            let (floor, widths) = (world.tally.work / slots as u64, &world.tally.widths);
            assert!(run.elapsed <= floor * 11 / 10, "{slots} slots: {} of {floor}", run.elapsed);
            assert_eq!(widths.len(), tasks * steps as usize, "{slots} slots: requests were sent twice");
            let late = widths[widths.len() * 2 / 3..].iter().map(|(_, width)| *width as usize).max().unwrap();
            assert!(late <= 2 * slots + 1, "{slots} slots, seed {seed}: {late} in flight");
        }
    }
}

#[test]
fn a_model_that_thinks_in_silence_is_no_queue() {
    for seed in 0..20 {
        let behaviour = Behaviour { thinks: true, steps: 4, request_ms: 10_000, ..Behaviour::default() };
        let mut world = World::new(json!({}), behaviour, seed);
        world.call(100, json!({}));
        let run = world.finish();
        assert!(run.elapsed < 52_000, "seed {seed}: {}", run.elapsed);
    }
}
