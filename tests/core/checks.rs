use std::process::Command;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use swarm::edits::batch::{Batch, Step};
use swarm::edits::redos::Redos;
use swarm::edits::{CheckResult, CommandEnd};
use swarm::plan::check::fill;

fn filled(command: &str, item: &str, is_powershell: bool) -> Option<String> {
    fill(command, &[("item", item.into())], is_powershell)
}

#[test]
#[cfg(unix)]
fn an_item_is_one_word_to_the_shell_wherever_it_stands() {
    let items =
        ["src/a.js", "a b", "it's", "\"$(echo x)\"", "`echo x`; echo y", "a\nb", "*", "\\", "$HOME", "文 件", ""];
    let commands = [
        "printf %s {{item}}",
        "printf %s \"{{item}}\"",
        "printf %s '{{item}}'",
        "printf %s \"$(printf %s {{item}})\"",
        "echo \\\"\"'\" >/dev/null && printf %s {{item}}",
    ];
    for (item, command) in items.iter().flat_map(|item| commands.map(|command| (item, command))) {
        let output = Command::new("bash").args(["-c", &filled(command, item, false).unwrap()]).output().unwrap();
        assert_eq!(String::from_utf8(output.stdout).unwrap(), *item, "in {command}");
    }
}

#[test]
fn an_item_is_never_handed_to_a_second_reader_of_code() {
    for command in ["sh -c 'cat {{item}}'", "/bin/bash -lc \"cat {{item}}\"", "eval {{item}}", "echo {{item}} | sh"] {
        assert_eq!(filled(command, "a; b", false), None);
        assert!(filled(command, "a.js", false).is_some());
    }
    assert_eq!(filled("sh check.sh {{item}}", "--a.js", false).unwrap(), "sh check.sh ./--a.js");
    assert_eq!(filled("lint {{item}}", "it's", true).unwrap(), "$swarm_0 = 'it''s'; lint ${swarm_0}");
}

#[test]
fn a_long_output_keeps_its_faults_and_its_end() {
    let passes = "  ✔ handles an error\n".repeat(2_000);
    let output = format!("{passes}AssertionError: 1 != 2\n  at a.js:7\n{passes}1 failing");
    let end = CommandEnd { command: "test".into(), output, exit_code: Some(1), timed_out_after: None };
    let CheckResult::Failed { report, .. } = end.result() else { panic!("it passed") };
    assert!(report.starts_with("`test` exited with 1.\n[…]\nAssertionError: 1 != 2\n  at a.js:7\n"));
    assert!(report.ends_with("1 failing") && report.len() < 6_500);
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    /// Changes of one group clash with each other, and the broken ones fail any tree.
    #[test]
    fn a_batch_rules_as_if_each_change_were_tried_alone(changes in prop::collection::vec((0..30u8, prop::bool::weighted(0.1)), 1..40)) {
        let clashes = |task: usize, merged: &[usize]| merged.iter().any(|other| changes[*other].0 == changes[task].0);
        let mut expected = Vec::new();
        for (task, (_, is_broken)) in changes.iter().enumerate() {
            if !clashes(task, &expected) && !is_broken {
                expected.push(task);
            }
        }
        let (mut batch, mut landed, mut refused) = (Batch::checked((0..changes.len()).collect()), Vec::new(), 0);
        while let Some(step) = batch.step() {
            match step {
                Step::Land(task) => {
                    landed.push(task);
                    batch.landed(true);
                }
                Step::Try(tasks) => {
                    let (mut merged, mut clashing) = (landed.clone(), Vec::new());
                    for task in tasks {
                        if clashes(task, &merged) { clashing.push(task) } else { merged.push(task) }
                    }
                    let rulings = batch.tried(&clashing, !merged.iter().any(|task| changes[*task].1));
                    refused += rulings.conflicting.len() + rulings.culprit.iter().len();
                }
            }
        }
        prop_assert_eq!((landed.len() + refused, landed), (changes.len(), expected));
    }

    #[test]
    fn redos_that_share_a_file_go_one_at_a_time_and_in_order(files in prop::collection::vec(prop::collection::vec("[a-f]", 1..3), 1..12), seed: u64) {
        let (mut redos, mut rng) = (Redos::default(), fastrand::Rng::with_seed(seed));
        let (mut open, mut running): (Vec<usize>, Vec<usize>) = ((0..files.len()).collect(), Vec::new());
        open.iter().for_each(|task| assert!(redos.request(*task, files[*task].clone(), None)));
        while !open.is_empty() {
            while let Some((task, _)) = redos.start() {
                let shares = |other: &usize| files[*other].iter().any(|file| files[task].contains(file));
                prop_assert!(!open.iter().filter(|other| **other < task).chain(&running).any(shares));
                running.push(task);
            }
            let done = running.swap_remove(rng.usize(..running.len()));
            open.retain(|task| *task != done);
            redos.finish(done);
        }
        prop_assert!(redos.request(0, Vec::new(), None) && !redos.request(0, Vec::new(), None));
    }
}
