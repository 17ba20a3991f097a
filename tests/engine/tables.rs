//! Direct requests, samples and new inputs. The ledger checks at each step that the journal folds to the live state.

use serde_json::json;
use swarm::engine::Control;
use swarm::journal::{Pause, Status};
use swarm::plan::HostLimits;

use crate::support::names;
use crate::world::{Behaviour, RUN, World};

fn world() -> World {
    let host = HostLimits { children: Some(2), depth: None };
    World::new(json!({}), Behaviour { steps: 1, request_ms: 1_000, host, ..Behaviour::default() }, 1)
}

#[test]
fn direct_requests_take_none_of_the_hosts_slots() {
    let mut world = world();
    world.call(60, json!({ "subagent_type": "plain" }));
    assert_eq!(world.finish().counts().completed, 60);
    assert!(world.tally.widths.iter().any(|(_, width)| *width > 20));
}

#[test]
fn a_shared_request_goes_on_without_a_stopped_row_and_its_unanswered_rows_go_alone() {
    let mut world = world();
    world.call(6, json!({ "subagent_type": "plain", "rows_per_request": 3 }));
    world.run_until(100);
    world.control(Control::StopTask(0));
    let run = world.finish();
    assert_eq!((run.counts().aborted, run.counts().completed), (1, 5));
    assert_eq!(world.tally.served.values().sum::<u32>(), 2 + 5);
    assert_eq!(run.tasks.iter().map(|task| task.usage.total()).sum::<u64>(), world.tally.tokens);
}

#[test]
fn no_item_is_asked_twice_over_a_sample_a_crash_and_a_new_input() {
    let mut world = world();
    let long = |name: &str| format!("{name} {}", "x".repeat(30_000));
    let items: Vec<String> = names(12).as_array().unwrap().iter().map(|it| long(it.as_str().unwrap())).collect();
    world.call(0, json!({ "subagent_type": "plain", "items": items, "sample": 3 }));
    let sampled = world.finish();
    assert_eq!(sampled.status, Status::Paused(Pause::Sample));
    assert_eq!(sampled.projection().unwrap().tokens, 4 * world.tally.tokens);

    let changed: Vec<String> = items.iter().skip(1).rev().cloned().chain([long("new")]).collect();
    world.call(0, json!({ "resume_run": RUN, "items": changed }));
    world.crash();
    world.resume();
    let run = world.finish();
    assert_eq!(run.status, Status::Finished);
    for (_, plan, task) in run.rows() {
        assert_eq!(run.load(task.answer().unwrap()).unwrap(), format!("Done {}", plan.item));
    }
    assert_eq!(world.tally.served.values().collect::<Vec<_>>(), [&1; 12]);

    world.call(0, json!({ "resume_run": RUN, "items": changed, "reasoning_effort": "low", "sample": 2 }));
    assert_eq!(world.finish().counts().completed, 2);
}
