use serde_json::json;
use swarm::engine::Activity;
use swarm::journal;
use swarm::view::{Bound, Column, Form, Holder, RunStatus, Search, State, answer, read_amount};

use crate::stage::Stage;

#[test]
fn states_come_from_the_journal_and_from_what_workers_are_doing() {
    let mut stage = Stage::new(4);
    (0..3).for_each(|task| stage.start(0, task));
    stage.complete(10, 0, "Found a Needle");
    stage.present.doing = vec![(1, Activity::Streaming), (2, Activity::WaitingForProvider)];
    assert_eq!(stage.progress().summary("call", 10).cells, "0345");
    assert_eq!(stage.progress().matching(1 << State::Waiting as u8, "", &[]), [2]);
    assert_eq!(stage.progress().matching(0, " needle", &[3]), [0, 3]);

    stage.present.doing.pop();
    assert_eq!(stage.progress().summary("call", 10).cells, "0335");
    stage.present.holder = Holder::Nobody;
    let summary = stage.progress().summary("call", 99_000);
    assert_eq!((summary.cells.as_str(), summary.status, summary.elapsed), ("0555", RunStatus::Paused, 10));
}

#[test]
fn the_timeline_parts_waiting_from_work_and_leaves_out_a_pause() {
    let mut stage = Stage::new(2);
    stage.start(1000, 0);
    stage.spend(5000, 0, 3000, 1000);
    stage.complete(5000, 0, "Done");
    stage.record(5000, json!({"suspended": true}));
    stage.record(65_000, json!({"suspended": false}));
    let row = stage.progress().row(0, 70_000).unwrap();
    assert_eq!((row.time, row.waited), (4000, 3000));
    assert_eq!(row.timeline, [(State::Waiting, 1000, 3000), (State::Completed, 1000, 4000)]);
}

#[test]
fn the_estimate_sees_that_running_workers_are_nearly_done() {
    let mut stage = Stage::new(100);
    (0..100).for_each(|task| stage.start(0, task));
    (1..=9).for_each(|second| (0..100).for_each(|task| stage.spend(second * 1000, task, 0, 1000)));
    assert_eq!(stage.progress().summary("call", 9000).remaining, None);
    stage.spend(10_000, 0, 0, 1000);
    stage.complete(10_000, 0, "Done");
    assert!((1000..3000).contains(&stage.progress().summary("call", 10_000).remaining.unwrap()));
}

#[test]
fn an_answer_loses_its_images_and_keeps_its_code() {
    let rendered = |text: &str| {
        let mut stage = Stage::new(1);
        stage.complete(0, 0, text);
        let said = answer(&journal::read(&stage.journal).unwrap(), 0).unwrap().unwrap().stages.remove(0);
        let Form::Markdown(markdown) = said.form else { panic!("{said:?}") };
        markdown
    };
    for image in ["![a](http://x/y)", "![a\nb [c]](<http://x/y>)", "![a]\n\n[a]: http://x/y", "!![![a](http://x)](b)"] {
        assert!(!rendered(image).contains("!["), "{image}");
    }
    let code = "See [this](http://x).\n\n```rust\n#![no_std]\nvec![1]\n```";
    assert_eq!(rendered(code), code);
}

#[test]
fn the_search_reads_whole_answers_in_any_order_of_ending() {
    let mut stage = Stage::new(3000);
    let filler = "word ".repeat(300);
    for task in (0..3000).rev() {
        let end = match task {
            7 => "ÉCLAIR",
            2900 => r#"{"path":"C:\\éclair"}"#,
            _ => "\nothing",
        };
        stage.complete(0, task, &format!("{filler}{end}"));
    }
    let run = journal::read(&stage.journal).unwrap();
    let found = |text: &str| {
        let mut search = Search::new(text);
        while search.step(&run).unwrap() {}
        search.found
    };
    assert_eq!(found(" Éclair "), [7, 2900]);
    assert_eq!(found(r"c:\é"), [2900]);
    assert_eq!(found("item-2999"), [2999]);
    assert!(found("nothing").is_empty());
}

#[test]
fn the_search_finds_what_a_lower_case_copy_has_through_a_line_s_escapes() {
    let mut stage = Stage::new(3);
    let ends = ["ababAB \"Quoted\" C:\\dir 中文", "line\nfeed aab", r#"{"said": "\"quoted\""}"#];
    (0..3).for_each(|task| stage.complete(0, task, &("_".repeat(2000) + ends[task])));
    let run = journal::read(&stage.journal).unwrap();
    let cases: [(&str, &[u32]); 7] = [
        ("BABab", &[0]),
        ("ab", &[0, 1]),
        ("\"QUOTED\"", &[0, 2]),
        ("c:\\D", &[0]),
        ("文", &[0]),
        ("nfeed", &[]),
        ("outcome", &[]),
    ];
    for (text, tasks) in cases {
        let mut search = Search::new(text);
        while search.step(&run).unwrap() {}
        assert_eq!(search.found, tasks, "{text}");
    }
}

#[test]
fn a_limit_far_above_the_work_in_flight_is_not_told() {
    let mut stage = Stage::new(40);
    (0..20).for_each(|task| stage.start(0, task));
    for (value, told) in [(20, 1), (30, 0)] {
        stage.present.bounds = vec![Bound { route: "p/m".into(), kind: "in_flight".into(), value }];
        assert_eq!(stage.progress().summary("call", 0).bounds.len(), told);
    }
}

#[test]
fn rows_sort_by_value_with_the_empty_ones_last() {
    let mut stage = Stage::new(11);
    for (task, value) in ["10", "\"b\"", "-2.5", "null", "9", "\"A\""].into_iter().enumerate() {
        stage.complete(0, task, &format!("{{\"n\":{value}}}"));
    }
    let (tasks, field) = ([0, 1, 2, 3, 4, 5, 6], Column::Field("n".into()));
    assert_eq!(stage.progress().sorted(&tasks, &field, false), [2, 4, 0, 5, 1, 3, 6]);
    assert_eq!(stage.progress().sorted(&tasks, &field, true), [1, 5, 0, 4, 2, 3, 6]);
    assert_eq!(stage.progress().sorted(&[10, 9, 1], &Column::Item, false), [1, 9, 10]);
}

#[test]
fn an_amount_is_read_as_people_write_it_or_not_at_all() {
    for text in ["50000", " 50k ", "50 K", "0.05m", "5万", "50,000", "50 000"] {
        assert_eq!(read_amount(text), Some(50_000), "{text}");
    }
    for text in ["", "k", "50x", "-5", "+5", "1,5k", "50.000", "1.2345k", "5e4", "99999999999999999999"] {
        assert_eq!(read_amount(text), None, "{text}");
    }
}
