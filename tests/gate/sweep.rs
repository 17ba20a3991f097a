//! Seeded workloads over the whole range of tasks, providers and faults.

use std::collections::BTreeMap;
use std::ops::Range;

use fastrand::Rng;
use swarm::types::Millis;
use swarm::types::settings::Pacing;

use crate::floor::{by_limit, by_tasks, floor, informed};
use crate::host::{Scenario, Step, Task};
use crate::provider::{Cap, Spec, Verdict};

/// The gate's constants were chosen on seeds below these.
const HELD_OUT: Range<u64> = 10_000..10_800;

fn log_uniform(rng: &mut Rng, low: f64, high: f64) -> f64 {
    low * (high / low).powf(rng.f64())
}

/// Log-normal around a median, within 0.5 to 30 s.
fn skewed(rng: &mut Rng, median: f64) -> Millis {
    let normal = (rng.f64() + rng.f64() + rng.f64() - 1.5) * 2.0;
    (median * (0.6 * normal).exp()).clamp(500.0, 30_000.0) as Millis
}

fn tasks(rng: &mut Rng) -> Vec<Task> {
    let count = if rng.u8(..5) == 0 { log_uniform(rng, 2.0, 64.0) } else { log_uniform(rng, 64.0, 1_000.0) };
    let most_steps = log_uniform(rng, 1.0, 31.0) as u64;
    let request = log_uniform(rng, 700.0, 15_000.0);
    let tools = log_uniform(rng, 500.0, 5_000.0);
    let task = |_| {
        let steps = (0..rng.u64(most_steps.div_ceil(3)..=most_steps)).map(|step| Step {
            tools: skewed(rng, tools),
            request: skewed(rng, request),
            // Each request carries the history before it.
            tokens: rng.u64(2_000..6_000) + 500 * step,
        });
        Task { lane: 0, steps: steps.collect(), poisoned: false }
    };
    (0..count as usize).map(task).collect()
}

/// A scenario, with the names of its limit and of its trouble.
fn workload(seed: u64) -> (Scenario, [&'static str; 2]) {
    let rng = &mut Rng::with_seed(seed);
    let tasks = tasks(rng);
    let kind = rng.u8(..9);
    let counts_tokens = kind >= 7;
    let unit = if counts_tokens { 6_000.0 } else { 1.0 };
    let quota = log_uniform(rng, 20.0, 1_200.0).round() * unit;
    let burst = log_uniform(rng, if counts_tokens { 4.0 * unit } else { 1.0 }, quota).round();
    let bucket = Cap::Bucket { per_second: quota / 60.0, burst };
    let fixed = Cap::Fixed { quota, period: 60_000 };
    let (limit, cap) = match kind {
        0 => ("no limit", Cap::None),
        1..=3 => ("1 to 100 in flight", Cap::InFlight(log_uniform(rng, 1.0, 101.0) as u32)),
        4 | 5 => ("requests a minute, bucket", bucket),
        6 => ("requests a minute, fixed window", fixed),
        7 => ("tokens a minute, bucket", bucket),
        _ => ("tokens a minute, fixed window", fixed),
    };
    let mut scenario = Scenario {
        provider: Spec { counts_tokens, retry_after: rng.bool(), ..Spec::new(cap) },
        pacing: Pacing::Adaptive,
        tasks,
        lanes: vec![0],
        start_cost: if rng.bool() { 26 } else { 50 },
        refusal: 50..=200,
        late_tokens: rng.u8(..4) == 0,
        ungated: false,
        seed,
    };
    let trouble = add_trouble(rng, &mut scenario);
    (scenario, [limit, trouble])
}

fn add_trouble(rng: &mut Rng, scenario: &mut Scenario) -> &'static str {
    let length = floor(scenario);
    let spec = &mut scenario.provider;
    match rng.u8(..8) {
        0 => {
            scenario.refusal = 1_000..=2_000;
            "with slow refusals"
        }
        1 => {
            spec.changes = vec![(rng.u64(..length), log_uniform(rng, 0.25, 4.0))];
            "with a limit that changes"
        }
        2 => {
            let times = (0..3 * length).step_by(rng.usize(20_000..120_000));
            spec.changes = times.map(|at| (at, 0.5 + rng.f64() / 2.0)).collect();
            "with another client taking up to half"
        }
        3 => {
            let from = rng.u64(..length);
            let verdict = if rng.bool() {
                Verdict::Refused { retry_after: None }
            } else {
                Verdict::Unavailable { retry_after: None }
            };
            spec.outage = Some((from..from + rng.u64(5_000..60_000), verdict));
            "with an outage"
        }
        4 => {
            spec.fault_rate = log_uniform(rng, 0.01, 0.1);
            "with 1 to 10% random 5xx"
        }
        _ => "with nothing else",
    }
}

pub fn percentile(values: &[f64], share: f64) -> f64 {
    let mut sorted = values.to_vec();
    sorted.sort_by(f64::total_cmp);
    sorted[((sorted.len() - 1) as f64 * share).round() as usize]
}

/// The limit, not the tasks or the host, sets the floor of a run that is large enough to learn it.
fn limit_binds(scenario: &Scenario) -> bool {
    scenario.tasks.len() >= 64 && by_limit(scenario) > by_tasks(scenario)
}

#[derive(Default)]
struct Row {
    /// Over the floor.
    times: Vec<f64>,
    refusals: Vec<f64>,
}

impl Row {
    fn add(&mut self, time: Millis, floor: Millis, refusals: f64) {
        self.times.push(time as f64 / floor as f64);
        self.refusals.push(refusals);
    }

    fn print(&self, name: &str) {
        let cell = |values: &[f64], digits: usize| {
            let [median, high] = [0.5, 0.95].map(|share| percentile(values, share));
            format!("{median:.digits$} ({high:.digits$})")
        };
        println!("| {name} | {} | {} | {} |", self.times.len(), cell(&self.times, 2), cell(&self.refusals, 1));
    }
}

#[test]
fn stays_near_the_floor_wherever_a_limit_binds() {
    let mut row = Row::default();
    for (scenario, _) in HELD_OUT.map(workload) {
        // Every workload must at least end.
        let report = scenario.run();
        if limit_binds(&scenario) {
            row.add(report.time(), floor(&scenario), report.refusals_per_100());
        }
    }
    assert!(row.times.len() > 300);
    assert!(percentile(&row.times, 0.0) > 0.99, "the floor is no lower bound");
    assert!(percentile(&row.times, 0.5) <= 1.06);
    assert!(percentile(&row.times, 0.95) <= 1.45);
    assert!(percentile(&row.refusals, 0.5) <= 10.0);
    assert!(percentile(&row.refusals, 0.95) <= 45.0);
}

#[test]
fn a_narrow_cap_that_is_shared_is_not_taken_for_a_rate() {
    for (scenario, names) in [797, 879, 1_680].map(workload) {
        assert_eq!(names, ["1 to 100 in flight", "with another client taking up to half"]);
        let ratio = scenario.run().time() as f64 / floor(&scenario) as f64;
        assert!(ratio <= 1.2, "seed {}: {ratio}", scenario.seed);
    }
}

#[test]
fn a_deep_bucket_that_has_run_dry_is_not_stormed() {
    for (scenario, names) in [135, 1_920].map(workload) {
        assert_eq!(names[0], "tokens a minute, bucket");
        let refusals = scenario.run().refusals_per_100();
        assert!(refusals <= 50.0, "seed {}: {refusals}", scenario.seed);
    }
}

#[test]
#[ignore = "prints a table for docs/pacing.md"]
fn table() {
    let mut groups = BTreeMap::<_, Row>::new();
    let [mut adaptive, mut long, mut reference, mut relative, mut kimi] = <[Row; 5]>::default();
    for (scenario, names) in HELD_OUT.map(workload).filter(|(scenario, _)| limit_binds(scenario)) {
        let (floor, informed, report) = (floor(&scenario), informed(&scenario), scenario.run());
        let refusals = report.refusals_per_100();
        for name in names {
            groups.entry(name).or_default().add(report.time(), floor, refusals);
        }
        if 3 * by_tasks(&scenario) <= floor {
            long.add(report.time(), floor, refusals);
        }
        adaptive.add(report.time(), floor, refusals);
        reference.add(informed, floor, 0.0);
        relative.add(report.time(), informed, refusals);
        let report = Scenario { pacing: Pacing::Kimi, ..scenario }.run();
        kimi.add(report.time(), floor, report.refusals_per_100());
    }
    println!("| | runs | time | refusals |\n|---|---|---|---|");
    adaptive.print("**`adaptive`**");
    groups.iter().for_each(|(name, row)| row.print(name));
    long.print("where the limit costs at least 3 times what the tasks do");
    kimi.print("**`kimi`**");
    reference.print("**informed scheduler**");
    relative.print("**`adaptive`, over the informed scheduler's time**");
}
