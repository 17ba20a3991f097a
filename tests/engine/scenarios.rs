use serde_json::json;
use swarm::engine::Control;
use swarm::journal::{Cause, Pause, Status};
use swarm::plan::HostLimits;

use crate::provider::{Cap, Spec, Verdict};
use crate::world::{Behaviour, World};

fn three_steps(provider: Spec) -> Behaviour {
    Behaviour { provider, steps: 3, request_ms: 1_000, ..Behaviour::default() }
}

#[test]
fn waiting_for_admission_is_not_the_workers_time() {
    let outage = Some((500..31_000, Verdict::Refused { retry_after: Some(30_000) }));
    let mut world = World::new(json!({ "workerTimeoutMs": 5_000 }), three_steps(Spec { outage, ..Spec::default() }), 1);
    world.call(8, json!({}));
    assert_eq!(world.finish().counts().completed, 8);
    assert!(world.tally.refused <= 8);
}

#[test]
fn a_run_is_back_at_full_width_soon_after_an_outage() {
    for seed in 0..50 {
        let start = 5_000 + 137 * seed;
        let outage = Some((start..start + 20_000, Verdict::Unavailable { retry_after: None }));
        let mut world = World::new(json!({}), three_steps(Spec { outage, ..Spec::new(Cap::InFlight(32)) }), seed);
        world.call(300, json!({}));
        assert_eq!(world.finish().counts().completed, 300);
        let (back, _) = world.tally.widths.iter().find(|(at, width)| *at >= start + 20_000 && *width >= 30).unwrap();
        assert!(back - start - 20_000 <= 8_000, "seed {seed}: back after {} ms", back - start - 20_000);
    }
}

#[test]
fn a_long_outage_pauses_the_run_and_does_not_hold_back_the_next_call() {
    let outage = Some((1_500..700_000, Verdict::Unavailable { retry_after: None }));
    let mut world = World::new(json!({}), three_steps(Spec { outage, ..Spec::default() }), 1);
    world.call(8, json!({}));
    assert!(matches!(world.finish().status, Status::Paused(Pause::Outage { .. })));
    assert!((600_000..610_000).contains(&world.now));
    world.run_until(700_000);
    world.now = 700_000;
    world.resume();
    assert_eq!(world.finish().counts().completed, 8);
    assert!(world.now < 710_000);
}

#[test]
fn an_empty_account_stops_requests_after_three_probes() {
    let behaviour = Behaviour { balance: Some(19), ..three_steps(Spec::default()) };
    let mut world = World::new(json!({ "maxConcurrent": 6 }), behaviour, 1);
    world.call(17, json!({}));
    let run = world.finish();
    assert!(matches!(run.status, Status::Paused(Pause::Account { .. })));
    assert_eq!(run.counts().failed, 0);
    assert_eq!(world.tally.served.values().sum::<u32>(), 19);
    assert!(world.tally.refused <= 15);
}

#[test]
fn a_request_that_alone_gets_server_errors_fails_only_its_task() {
    let mut world = World::new(json!({}), Behaviour { poisoned: Some("item-1"), ..three_steps(Spec::default()) }, 1);
    world.call(8, json!({}));
    let run = world.finish();
    assert_eq!((&run.status, run.counts().completed), (&Status::Finished, 7));
    assert!(matches!(run.tasks[1].ending.as_ref().unwrap().cause, Some(Cause::Error(_))));
    assert!(world.now < 120_000);
}

#[test]
fn workers_that_all_nest_cannot_fill_the_hosts_slots() {
    let host = HostLimits { children: Some(4), depth: None };
    let mut world = World::new(json!({}), Behaviour { host, nests: 1.0, ..three_steps(Spec::default()) }, 1);
    world.call(12, json!({}));
    assert_eq!(world.finish().counts().completed, 12);
    assert!(world.ledger.journals.len() > 1);
}

#[test]
fn a_roomy_budget_does_not_slow_a_run() {
    let time = |more| {
        let mut world = World::new(json!({}), three_steps(Spec::default()), 1);
        world.call(100, more);
        world.finish().elapsed
    };
    assert!(time(json!({ "budget_tokens": 5_000_000 })) <= time(json!({})) + 1_200);
}

#[test]
fn a_suspended_run_sends_nothing_and_no_clock_runs() {
    let mut world = World::new(json!({ "workerTimeoutMs": 9_000 }), three_steps(Spec::new(Cap::InFlight(3))), 1);
    world.call(12, json!({}));
    world.run_until(2_000);
    world.control(Control::Suspend);
    let sent = world.tally.widths.len();
    world.run_until(3_600_000);
    assert_eq!(world.tally.widths.len(), sent);
    world.control(Control::Unsuspend);
    let run = world.finish();
    assert_eq!(run.counts().completed, 12);
    assert!(run.elapsed < 30_000);
}

#[test]
fn one_task_can_be_stopped_and_retried_while_the_others_go_on() {
    let mut world = World::new(json!({ "maxConcurrent": 3 }), three_steps(Spec::default()), 1);
    world.call(6, json!({}));
    world.run_until(1_500);
    [0, 1, 5].into_iter().for_each(|task| world.control(Control::StopTask(task)));
    world.run_until(2_000);
    world.control(Control::Retry(vec![1, 2]));
    let run = world.finish();
    assert_eq!(run.status, Status::Finished);
    assert_eq!(
        run.tasks.iter().map(|task| task.is_completed()).collect::<Vec<_>>(),
        [false, true, true, true, true, false]
    );
    assert_eq!(world.tally.served["item-1"], 3);
}

#[test]
fn an_answer_is_checked_also_when_it_is_found_after_a_crash() {
    for crash_after in (0..4_000).step_by(7) {
        let mut world = World::new(json!({}), Behaviour { steps: 1, request_ms: 500, ..Behaviour::default() }, 1);
        world.call(0, json!({ "items": ["[\"fits\"]", "[\"wrong\"]"], "output_schema": { "type": "array" } }));
        world.run_until(crash_after);
        world.crash();
        world.resume();
        let run = world.finish();
        assert_eq!(run.tasks[0].answer().unwrap().start(), "[\"fits\"]");
        assert!(matches!(run.tasks[1].ending.as_ref().unwrap().cause, Some(Cause::Misfit(_))));
    }
}

#[test]
fn edits_are_merged_in_input_order_whatever_order_they_finish_in() {
    let mut world = World::new(json!({}), Behaviour { breaks: 0.1, ..three_steps(Spec::default()) }, 1);
    world.call(30, json!({ "isolation": "worktree" }));
    assert_eq!(world.finish().counts().completed, 30);
    assert_eq!(world.tally.merges, (0..30).collect::<Vec<_>>());
}

fn cause_of(run: &swarm::journal::Run, task: usize) -> Option<Cause> {
    run.tasks[task].ending.as_ref().unwrap().cause.clone()
}

#[test]
fn a_loop_is_stopped_and_honest_work_is_not() {
    let outcome = |steps, cycle| {
        let behaviour = Behaviour { steps, request_ms: 100, cycle: Some(cycle), ..Behaviour::default() };
        let mut world = World::new(json!({}), behaviour, 1);
        world.call(2, json!({}));
        (cause_of(&world.finish(), 0), world.tally.served["item-0"])
    };
    let looping = Some(Cause::Loop("bash".into()));
    assert_eq!(outcome(400, (1, 20)), (looping.clone(), 11));
    assert_eq!(outcome(400, (3, 20)), (looping, 31));
    assert_eq!(outcome(100, (1, 2_000)), (None, 100));
    assert_eq!(outcome(250, (1_000, 20)), (None, 250));
    assert_eq!(outcome(400, (1_000, 20)), (Some(Cause::RequestLimit(250)), 251));
}

#[test]
fn what_a_worker_said_in_its_last_turn_is_no_answer_on_a_resume_either() {
    let behaviour = Behaviour { steps: 400, request_ms: 100, cycle: Some((1, 20)), ..Behaviour::default() };
    let mut world = World::new(json!({}), behaviour, 1);
    world.call(2, json!({}));
    assert_eq!(world.finish().tasks[0].ending.as_ref().unwrap().text.start(), "Done item-0");
    world.resume();
    assert_eq!(world.finish().counts().failed, 2);
}

#[test]
fn frozen_time_counts_against_no_timeout() {
    let settings = json!({ "workerTimeoutMs": 5_000, "stallTimeoutMs": 2_000, "outageTimeoutMs": 9_000 });
    for moment in (0..6_000).step_by(170) {
        let mut world = World::new(settings.clone(), three_steps(Spec::new(Cap::InFlight(3))), 1);
        world.call(8, json!({}));
        world.run_until(moment);
        world.freeze(3_600_000);
        assert_eq!(world.finish().counts().completed, 8);
        assert_eq!(world.tally.served.values().sum::<u32>(), 24);
    }
}

#[test]
fn a_synthesis_that_failed_is_retried_like_any_task() {
    let mut world = World::new(json!({}), three_steps(Spec::default()), 1);
    world.call(2, json!({ "synthesize": true }));
    while world.run().rounds.latest.is_none() {
        world.run_until(world.now + 100);
    }
    world.behaviour.rejections = 1.0;
    let run = world.finish();
    assert_eq!(
        (run.merged(), [0, 1, run.rounds.tasks()[0]].map(|task| run.can_rerun(task))),
        (None, [false, false, true])
    );
    world.heal();
    world.resume();
    let run = world.finish();
    assert_eq!(run.plan.tasks[run.merged().unwrap()].merges.len(), 2);
    assert_eq!(world.tally.served["item-0"], 3);
}

#[test]
fn a_long_answer_reaches_the_next_stage_and_the_synthesis_in_full_also_after_a_crash() {
    let items = ["甲", "乙"].map(|mark| mark.repeat(9_000));
    for crash_after in (0..3_000).step_by(130) {
        let mut world = World::new(json!({}), Behaviour { steps: 1, request_ms: 500, ..Behaviour::default() }, 1);
        world.call(0, json!({ "items": items, "then": [{ "prompt_template": "Do {{result}}" }], "synthesize": true }));
        world.run_until(crash_after);
        world.crash();
        world.resume();
        let run = world.finish();
        assert_eq!(run.load(run.tasks[0].answer().unwrap()).unwrap(), format!("Done Done {}", items[0]));
        let merger = &run.tasks[run.merged().unwrap()].assignee.as_ref().unwrap().agent;
        let (_, prompt) = &world.sessions[merger].prompts[0];
        assert!(prompt.matches(['甲', '乙']).count() >= 18_000);
    }
}
