//! Whole runs under each kind of limit and fault, on fast and slow hosts.

use swarm::gate::Limit;
use swarm::types::Millis;
use swarm::types::settings::Pacing;

use crate::floor::floor;
use crate::host::{Arrival, Report, Scenario};
use crate::provider::{Cap, Spec, Verdict};
use crate::sweep::percentile;

const REFUSED: Verdict = Verdict::Refused { retry_after: None };
const UNAVAILABLE: Verdict = Verdict::Unavailable { retry_after: None };

/// Each with the requests of one second that it keeps in flight.
const CAPS: [(&str, Cap, u32); 6] = [
    ("8 in flight", Cap::InFlight(8), 8),
    ("4 a second, burst 1", bucket(1.0), 4),
    ("4 a second, burst 4", bucket(4.0), 4),
    ("4 a second, burst 8", bucket(8.0), 4),
    ("4 a second, fixed window", Cap::Fixed { quota: 4.0, period: 1_000 }, 4),
    ("4 a second, sliding window", Cap::Sliding { quota: 4.0, period: 1_000 }, 4),
];

const fn bucket(burst: f64) -> Cap {
    Cap::Bucket { per_second: 4.0, burst }
}

/// Every mix of Retry-After, the host's speed, late first tokens and slower refusals, twice.
fn variants(spec: Spec, tasks: usize, request: Millis) -> impl Iterator<Item = Scenario> {
    (1_024..1_056).map(move |seed| Scenario {
        start_cost: if seed & 2 == 0 { 26 } else { 50 },
        late_tokens: seed & 4 != 0,
        refusal: if seed & 8 == 0 { 1..=5 } else { 20..=100 },
        seed,
        ..Scenario::batch(Spec { retry_after: seed & 1 != 0, ..spec.clone() }, tasks, request)
    })
}

fn ratio(scenario: &Scenario, report: &Report) -> f64 {
    report.time() as f64 / floor(scenario) as f64
}

/// The median and the worst.
fn spread(values: impl Iterator<Item = f64>) -> [f64; 2] {
    let values: Vec<_> = values.collect();
    [0.5, 1.0].map(|share| percentile(&values, share))
}

/// Time over the floor, and refusals per 100 served.
fn steady(spec: Spec, tasks: usize) -> [[f64; 2]; 2] {
    let runs: Vec<_> = variants(spec, tasks, 1_000).map(|scenario| (scenario.run(), scenario)).collect();
    [
        spread(runs.iter().map(|(report, scenario)| ratio(scenario, report))),
        spread(runs.iter().map(|(report, _)| report.refusals_per_100())),
    ]
}

/// Seconds from a moment until so many requests are in flight.
fn seconds_to_width(report: &Report, from: Millis, width: u32) -> f64 {
    let wide = |arrival: &&Arrival| arrival.at >= from && arrival.accepted && arrival.in_flight >= width;
    report.arrivals.iter().find(wide).map_or(f64::INFINITY, |arrival| (arrival.at - from) as f64 / 1e3)
}

fn after_outage(cap: Cap, width: u32) -> [f64; 2] {
    spread(variants(Spec::new(cap), 64, 1_000).map(|mut scenario| {
        let from = if scenario.seed % 3 == 0 { 0 } else { 4_000 + scenario.seed * 571 % 9_000 };
        let end = from + 20_000 + scenario.seed * 97 % 3_000;
        let verdict = if scenario.seed & 16 == 0 { REFUSED } else { UNAVAILABLE };
        scenario.provider.outage = Some((from..end, verdict));
        seconds_to_width(&scenario.run(), end, width)
    }))
}

/// The slower host cannot keep 80 requests of one second in flight, so the mark is 48 or 32.
fn after_rise(cap: Cap, width: u32) -> [f64; 2] {
    spread(variants(Spec::new(cap), 400, 1_000).map(|mut scenario| {
        let at = 10_000 + scenario.seed * 1_371 % 15_000;
        scenario.provider.changes = vec![(at, 10.0)];
        seconds_to_width(&scenario.run(), at, (8 * width).min(48))
    }))
}

#[test]
#[ignore = "prints a table for docs/pacing.md"]
fn table() {
    println!("| limit | time | refusals | seconds after an outage | seconds after a tenfold rise |");
    println!("|---|---|---|---|---|");
    for (name, cap, width) in CAPS {
        let [time, refusals] = steady(Spec::new(cap), 64);
        let cell = |[median, worst]: [f64; 2], digits: usize| format!("{median:.digits$} ({worst:.digits$})");
        let cells =
            [cell(time, 2), cell(refusals, 1), cell(after_outage(cap, width), 1), cell(after_rise(cap, width), 1)];
        println!("| {name} | {} |", cells.join(" | "));
    }
}

#[test]
fn a_steady_limit_is_filled_with_few_refusals() {
    for (name, cap, _) in CAPS {
        let [time, refusals] = steady(Spec::new(cap), 64);
        assert!(time[0] <= 1.10 && time[1] <= 1.2, "{name}: {time:?}");
        assert!(refusals[0] <= 13.5 && refusals[1] <= 20.0, "{name}: {refusals:?}");
    }
}

#[test]
fn full_width_returns_soon_after_an_outage() {
    for (name, cap, width) in CAPS {
        let [median, worst] = after_outage(cap, width);
        // A rate with no burst is slow to learn, and an outage from the start leaves that to do.
        let allowed = if cap == bucket(1.0) { 15.0 } else { 5.0 };
        assert!(median <= 5.0 && worst <= allowed, "{name}: {median}, {worst}");
    }
}

#[test]
fn a_tenfold_rise_is_soon_in_use() {
    for (name, cap, width) in CAPS {
        let [median, worst] = after_rise(cap, width);
        assert!(median <= 6.5 && worst <= 8.5, "{name}: {median}, {worst}");
    }
}

#[test]
fn a_limit_that_falls_is_followed() {
    for cap in [Cap::InFlight(16), Cap::Bucket { per_second: 16.0, burst: 8.0 }] {
        let [time, refusals] = steady(Spec { changes: vec![(8_000, 0.25)], ..Spec::new(cap) }, 128);
        assert!(time[1] <= 1.2 && refusals[1] <= 20.0, "{cap:?}: {time:?} {refusals:?}");
    }
}

#[test]
fn without_a_limit_only_the_host_sets_the_pace() {
    for tasks in [2, 8, 128] {
        for scenario in variants(Spec::default(), tasks, 2_000) {
            let report = scenario.run();
            let ungated = Scenario { ungated: true, ..scenario }.run().time();
            let allowed = if tasks > 8 { 300 } else { 50 };
            assert!(report.time() <= ungated + allowed, "{tasks} tasks: {} against {ungated}", report.time());
            assert!(tasks > 8 || report.starts.iter().all(|at| *at == 0));
        }
    }
}

#[test]
fn a_narrow_cap_stays_full_to_the_end() {
    let [[_, worst], _] = steady(Spec::new(Cap::InFlight(2)), 8);
    assert!(worst <= 1.10, "{worst}");
}

#[test]
fn a_cap_that_answers_with_5xx_is_found() {
    let [time, refusals] = steady(Spec { refuses_with_5xx: true, ..Spec::new(Cap::InFlight(8)) }, 64);
    assert!(time[1] <= 1.10 && refusals[0] <= 10.0 && refusals[1] <= 15.0, "{time:?} {refusals:?}");
}

#[test]
fn the_kind_of_limit_is_named() {
    let midway = |cap| {
        let report = Scenario::batch(Spec::new(cap), 64, 3_000).run();
        report.arrivals[report.arrivals.len() / 2].limit.unwrap()
    };
    assert!(matches!(midway(Cap::InFlight(8)), Limit::InFlight(8 | 9)));
    assert!(matches!(midway(bucket(4.0)), Limit::PerSecond(3.5..8.0)));
}

#[test]
fn workers_start_only_as_they_are_needed() {
    let report = Scenario::batch(Spec::new(Cap::InFlight(8)), 1_000, 1_000).run();
    assert!(report.peak_workers <= 40, "{}", report.peak_workers);
}

#[test]
fn an_outage_teaches_no_tiny_limit_however_slow_its_refusals() {
    for verdict in [REFUSED, UNAVAILABLE] {
        for mut scenario in variants(Spec::new(bucket(4.0)), 64, 1_000) {
            let from = scenario.seed * 571 % 15_000;
            scenario.provider.outage = Some((from..from + 45_000, verdict));
            scenario.refusal = 500..=2_000;
            let seconds = seconds_to_width(&scenario.run(), from + 45_000, 4);
            assert!(seconds <= 12.0, "seed {}: {seconds}", scenario.seed);
        }
    }
}

#[test]
fn an_outage_draws_few_requests_and_few_workers() {
    let outage = Some((0..300_000, UNAVAILABLE));
    let report = Scenario::batch(Spec { outage, ..Spec::default() }, 128, 1_000).run();
    assert!(report.arrivals.iter().filter(|arrival| !arrival.accepted).count() <= 125);
    assert!(report.starts.iter().filter(|at| **at < 300_000).count() <= 32);
    assert!(seconds_to_width(&report, 300_000, 32) <= 8.0);
}

#[test]
fn retry_after_is_waited_out() {
    let outage = Some((5_000..35_000, Verdict::Refused { retry_after: Some(30_000) }));
    for pacing in [Pacing::Adaptive, Pacing::Kimi] {
        for (name, cap, _) in CAPS {
            let spec = Spec { outage: outage.clone(), ..Spec::new(cap) };
            let report = Scenario { pacing, ..Scenario::batch(spec, 64, 1_000) }.run();
            let early = report.arrivals.iter().filter(|arrival| (6_500..35_000).contains(&arrival.at));
            assert_eq!(early.count(), 0, "{pacing:?}, {name}");
        }
    }
}

#[test]
fn a_quota_per_minute_is_not_probed_until_it_renews() {
    let scenario = Scenario::batch(Spec::new(Cap::Fixed { quota: 300.0, period: 60_000 }), 1_000, 2_000);
    let report = scenario.run();
    let futile = |arrival: &&Arrival| arrival.at > 60_000 && (25_000..55_000).contains(&(arrival.at % 60_000));
    assert_eq!(report.arrivals.iter().filter(futile).count(), 0);
    assert!(ratio(&scenario, &report) <= 1.05);
}

#[test]
fn a_low_rate_is_no_outage() {
    let scenario = Scenario::batch(Spec::new(Cap::Bucket { per_second: 0.1, burst: 2.0 }), 64, 1_000);
    let report = scenario.run();
    let figures = (ratio(&scenario, &report), report.refusals_per_100());
    assert!(figures.0 <= 1.10 && figures.1 <= 45.0, "{figures:?}");
}

#[test]
fn random_faults_are_shrugged_off() {
    let [[faulty, _], _] = steady(Spec { fault_rate: 0.05, ..Spec::default() }, 128);
    let [[clean, _], _] = steady(Spec::default(), 128);
    assert!(faulty <= clean * 1.08, "{faulty} against {clean}");
}

#[test]
fn poisoned_requests_do_not_hold_up_the_others() {
    for cap in [Cap::None, Cap::InFlight(8), bucket(4.0)] {
        for poisoned in [0..1, 20..21, 0..5] {
            let mut scenario = Scenario::batch(Spec::new(cap), 64, 1_000);
            let clean = scenario.run().time();
            scenario.tasks[poisoned.clone()].iter_mut().for_each(|task| task.poisoned = true);
            let mut ends = scenario.run().ends;
            ends.drain(poisoned.clone());
            let time = ends.into_iter().max().unwrap();
            // Several in a row look like a cap for a moment.
            let allowed = clean + if poisoned.len() == 1 { 500 } else { 5_000 };
            assert!(time <= allowed, "{cap:?} {poisoned:?}: {time} against {clean}");
        }
    }
}

#[test]
fn a_small_run_does_not_starve_beside_a_large_one() {
    for cap in [Cap::InFlight(8), bucket(4.0)] {
        let report = Scenario::batch(Spec::new(cap), 1_000, 1_000).and_run(20_000, 4, 1_000).run();
        let end = report.ends[1_000..].iter().max().unwrap();
        assert!(*end <= 28_000, "{cap:?}: {end}");
    }
}

#[test]
fn a_later_run_inherits_a_fresh_limit_and_forgets_an_old_one() {
    let second_run = |at: Millis, changes| {
        let spec = Spec { changes, ..Spec::new(Cap::InFlight(2)) };
        let report = Scenario::batch(spec, 8, 1_000).and_run(at, 8, 1_000).run();
        let refused = report.arrivals.iter().filter(|arrival| arrival.at >= at && !arrival.accepted);
        (refused.count(), report.time() - at)
    };
    assert!(second_run(20_000, vec![]).0 <= 2);
    assert!(second_run(600_000, vec![(300_000, 100.0)]).1 <= 3_400);
}

#[test]
fn kimi_starts_five_workers_and_then_one_every_700_ms() {
    let report = Scenario { pacing: Pacing::Kimi, ..Scenario::batch(Spec::default(), 20, 2_000) }.run();
    assert_eq!(report.starts[..5], [0; 5]);
    assert!(report.starts[4..].windows(2).all(|pair| (700..=715).contains(&(pair[1] - pair[0]))));
}
