//! Random runs, faults and interruptions. The world asserts the rules that hold at every moment; these tests add the
//! ones about how a run ends.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};
use swarm::journal::Status;
use swarm::plan::HostLimits;
use swarm::types::Millis;

use crate::provider::{Cap, Spec, Verdict};
use crate::world::{Behaviour, REQUEST_TOKENS, World};

pub fn config(cases: u32) -> ProptestConfig {
    ProptestConfig { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() }
}

fn rarely(most: f64) -> impl Strategy<Value = f64> {
    prop_oneof![2 => Just(0.0), 1 => 0.0..most]
}

prop_compose! {
    fn provider()(
        cap in prop_oneof![
            Just(Cap::None),
            (1..6u32).prop_map(Cap::InFlight),
            (0.5..8.0).prop_map(|per_second| Cap::Bucket { per_second, burst: 2.0 }),
            Just(Cap::Fixed { quota: 5.0, period: 2_000 }),
        ],
        retry_after: bool,
        fault_rate in rarely(0.3),
        outage in proptest::option::weighted(0.3, (0..5_000u64, 1..40_000u64)),
    ) -> Spec {
        let outage = outage.map(|(from, length)| (from..from + length, Verdict::Unavailable { retry_after: None }));
        Spec { cap, retry_after, fault_rate, outage, ..Spec::default() }
    }
}

prop_compose! {
    pub fn behaviour()(
        provider in provider(),
        (steps, request_ms) in (1..4u32, 50..2_000u64),
        children in proptest::option::weighted(0.3, 1..5usize),
        (breaks, stalls, rejections) in (rarely(0.4), rarely(0.2), rarely(0.2)),
        (commands, nests, host_faults) in (rarely(1.0), rarely(0.4), rarely(0.3)),
        balance in proptest::option::weighted(0.2, 0..20u32),
    ) -> Behaviour {
        let host = HostLimits { children, depth: None };
        Behaviour { provider, steps, request_ms, host, breaks, stalls, rejections, commands, nests, host_faults, balance, ..Behaviour::default() }
    }
}

prop_compose! {
    pub fn settings()(
        max_concurrent in 1..10,
        max_agents in 8..20,
        timeout in prop_oneof![Just(1_800_000), 3_000..20_000],
        pacing in prop_oneof![4 => Just("adaptive"), 1 => Just("kimi")],
    ) -> Value {
        json!({
            "maxConcurrent": max_concurrent, "maxAgents": max_agents, "maxConcurrentCommands": 2, "maxDepth": 2,
            "workerTimeoutMs": timeout, "stallTimeoutMs": 5_000, "outageTimeoutMs": 25_000, "pacing": pacing,
        })
    }
}

/// How many items' answers have gone into a task.
fn items_in(run: &swarm::journal::Run, task: usize) -> usize {
    run.plan.tasks[task].merges.iter().map(|piece| items_in(run, piece.task)).sum::<usize>().max(1)
}

fn interruptions() -> impl Strategy<Value = Vec<(Millis, u8)>> {
    proptest::collection::vec((prop_oneof![0..200u64, 0..8_000u64], 0..4u8), 0..4)
}

/// Each comes after its time, and is followed by a resume.
pub fn interrupt(world: &mut World, interruptions: Vec<(Millis, u8)>) {
    for (after, kind) in interruptions {
        world.run_until(world.now + after);
        match kind {
            0 => world.crash(),
            1 => world.cancel(),
            2 => world.unload(),
            _ => world.fail_disk(),
        }
        world.finish();
        world.resume();
    }
}

proptest! {
    #![proptest_config(config(3_000))]

    #[test]
    fn no_task_is_lost_whatever_goes_wrong(
        tasks in 2..8usize, settings in settings(), behaviour in behaviour(), interruptions in interruptions(), seed: u64,
        has_stages: bool, synthesize: bool, is_isolated: bool,
    ) {
        let mut world = World::new(settings, behaviour, seed);
        world.ledger.checks_prefixes = true;
        let then = if has_stages { json!([{ "prompt_template": "Do {{result}}" }]) } else { json!([]) };
        world.call(tasks, json!({ "then": then, "synthesize": synthesize, "isolation": is_isolated.then_some("worktree") }));
        interrupt(&mut world, interruptions);
        let run = world.finish();
        prop_assert_ne!(&run.status, &Status::Running);
        prop_assert_eq!(run.counts().open, 0);
        prop_assert!(run.tasks.iter().all(|task| !task.has_worktree));
        prop_assert!(run.status != Status::Finished || run.counts().aborted == 0);

        world.heal();
        world.resume();
        let run = world.finish();
        prop_assert_eq!(&run.status, &Status::Finished);
        for (_, plan, task) in run.rows() {
            prop_assert_eq!(task.edits.as_ref().and_then(|edits| edits.state()), is_isolated.then_some("applied"));
            prop_assert_eq!(task.answer().unwrap().start(), "Done ".repeat(1 + usize::from(has_stages)) + &plan.item);
        }
        prop_assert_eq!(run.merged().map(|task| items_in(&run, task)), synthesize.then_some(tasks));
    }
}

proptest! {
    #![proptest_config(config(500))]

    #[test]
    fn limits_and_crashes_never_repeat_a_served_request(
        tasks in 2..30usize, steps in 1..5u32, provider in provider(), crash_after in 0..20_000u64, seed: u64,
    ) {
        let mut world = World::new(json!({}), Behaviour { provider, steps, request_ms: 700, ..Behaviour::default() }, seed);
        world.call(tasks, json!({}));
        world.run_until(crash_after);
        world.crash();
        world.resume();
        prop_assert_eq!(world.finish().counts().completed, tasks);
        prop_assert!(world.tally.served.values().all(|&served| served == steps));
    }

    #[test]
    fn a_budget_is_kept_and_buys_answers(
        tasks in 2..60usize, steps in 1..6u32, budget in 1..200_000u64, nests in rarely(0.3), seed: u64,
    ) {
        let mut world = World::new(json!({}), Behaviour { steps, nests, request_ms: 500, ..Behaviour::default() }, seed);
        world.call(tasks, json!({ "budget_tokens": budget }));
        let run = world.finish();
        prop_assert_eq!(run.usage.total(), world.tally.tokens);
        prop_assert!(world.tally.tokens <= budget + (budget / 10).max(REQUEST_TOKENS));
        let affordable = (budget / (u64::from(steps) * REQUEST_TOKENS)) as usize;
        prop_assert!(nests > 0.0 || run.counts().completed >= affordable.min(tasks));
    }
}
