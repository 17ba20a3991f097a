//! Checks, the merge queue, redos and `after`, in the simulated host.

use std::collections::BTreeSet;

use proptest::collection::{btree_map, btree_set, vec};
use proptest::prelude::*;
use serde_json::{Value, json};
use swarm::journal::{Cause, Outcome, Status};

use crate::properties::{behaviour, config, interrupt};
use crate::world::{Behaviour, World};

fn world(seed: u64) -> World {
    World::new(json!({}), Behaviour { steps: 1, request_ms: 2_000, ..Behaviour::default() }, seed)
}

fn graph(needs: &[Vec<usize>]) -> Value {
    needs
        .iter()
        .enumerate()
        .map(|(id, after)| json!({ "item": format!("item-{id}"), "id": id, "after": after }))
        .collect()
}

#[test]
fn changes_that_finish_together_share_a_check_and_a_culprit_costs_few_more() {
    for culprit in [None].into_iter().chain((0..32).map(Some)) {
        let mut world = world(1);
        world.files.culprits.extend(culprit.map(|task| (task, 1)));
        world.call(32, json!({ "check": "test" }));
        let run = world.finish();
        assert!(run.rows().all(|(index, _, task)| run.has_landed(index) && task.has_passed == Some(true)));
        assert!(world.files.trials <= 1 + culprit.map_or(0, |_| 8), "{} for {culprit:?}", world.files.trials);
        assert_eq!(world.files.redos.keys().copied().collect::<Vec<_>>(), Vec::from_iter(culprit));
    }
}

#[test]
fn clashing_changes_land_in_input_order_with_one_redo_each() {
    for check in [None, Some("test")] {
        let mut world = world(2);
        world.files.clashing = (0..8).collect();
        world.call(8, json!({ "isolation": "worktree", "check": check }));
        world.finish();
        assert_eq!(world.files.landed, (0..8).collect::<Vec<_>>());
        assert_eq!(world.files.redos, (1..8).map(|task| (task, 1)).collect());
    }
}

#[test]
fn a_change_that_never_passes_aborts_only_what_needs_it() {
    let mut world = world(3);
    world.files.culprits.insert(0, 3);
    world.call(
        0,
        json!({ "items": graph(&[vec![], vec![0], vec![1, 3], vec![]]), "check": "test", "synthesize": true }),
    );
    let run = world.finish();
    let outcomes: Vec<_> = run.rows().filter_map(|(.., task)| run.outcome(task)).collect();
    assert_eq!(outcomes, [Outcome::Failed, Outcome::Aborted, Outcome::Aborted, Outcome::Completed]);
    assert!(matches!(run.tasks[0].ending.as_ref().unwrap().cause, Some(Cause::MergedCheck(_))));
    assert_eq!(run.blocker(2).unwrap().0.name(), "0");
    assert_eq!((world.files.redos[&0], run.merged().is_some()), (2, true));
    world.resume();
    assert_eq!((world.finish().counts().completed, world.files.landed), (4, vec![3, 0, 1, 2]));
}

#[test]
fn the_longest_path_starts_first() {
    let mut world = World::new(json!({ "maxConcurrent": 1 }), Behaviour::default(), 4);
    world.call(0, json!({ "items": graph(&[vec![], vec![], vec![1], vec![], vec![3], vec![4]]) }));
    world.finish();
    let number = |name: &str| name.split_once('-').unwrap().1.parse::<u32>().unwrap();
    let order: Vec<_> = world.sessions.iter().map(|(agent, it)| (number(agent), number(&it.item))).collect();
    assert_eq!(BTreeSet::from_iter(order).into_iter().map(|(_, item)| item).collect::<Vec<_>>(), [3, 1, 4, 0, 2, 5]);
}

proptest! {
    #![proptest_config(config(300))]

    #[test]
    fn only_what_passes_lands_and_a_resume_lands_the_rest(
        edges in vec((0..8usize, 0..8usize), 0..8), clashing in btree_set(0..8usize, 0..5),
        culprits in btree_map(0..8usize, 1..4u32, 0..3), has_check: bool, has_stages: bool, behaviour in behaviour(),
        interruptions in vec((0..12_000u64, 0..4u8), 0..3), seed: u64,
    ) {
        // The order of the indexes is not that of the graph.
        let rank = |task: usize| task * 3 % 8;
        let needs = |task| edges.iter().filter(|(a, b)| *a == task && rank(*b) < rank(task)).map(|(_, b)| *b).collect();
        let items = graph(&(0..8).map(needs).collect::<Vec<_>>());
        let mut world = World::new(json!({ "stallTimeoutMs": 5_000, "outageTimeoutMs": 25_000 }), Behaviour { nests: 0.0, ..behaviour }, seed);
        world.ledger.checks_prefixes = true;
        world.files.clashing = clashing;
        world.files.culprits.extend(culprits.into_iter().filter(|_| has_check));
        let then = if has_stages { json!([{ "prompt_template": "Do {{result}}", "subagent_type": "explore" }]) } else { json!([]) };
        world.call(0, json!({ "items": items, "isolation": "worktree", "check": has_check.then_some("test"), "then": then }));
        interrupt(&mut world, interruptions);
        prop_assert_ne!(world.finish().status, Status::Running);
        world.heal();
        for _ in 0..4 {
            world.resume();
            world.finish();
        }
        let run = world.run();
        prop_assert!(!world.files.landed.iter().any(|task| world.files.is_broken(task)));
        prop_assert_eq!(world.files.landed.len(), 8);
        prop_assert!(run.status == Status::Finished && run.rows().all(|(index, ..)| run.has_landed(index)));
    }
}
