use serde_json::json;
use swarm::engine::Activity;
use swarm::journal;
use swarm::view::{Board, Cursor, HEARTBEAT, Holder, Need, Outline, Present};

use crate::stage::{CARD, RUN, Stage};

#[test]
fn bytes_grow_with_the_tasks_and_not_with_their_answers() {
    let bytes = |tasks, answer: usize| {
        let mut stage = Stage::new(tasks);
        let mut bytes = 0;
        for task in 0..tasks {
            stage.start(0, task);
            stage.present.doing.push((task, Activity::Streaming));
            bytes += stage.flush();
        }
        for task in 0..tasks {
            stage.complete(0, task, &"长".repeat(answer));
            stage.present.doing.remove(0);
            bytes += stage.flush();
        }
        assert_eq!(stage.step(), None);
        bytes
    };
    assert!(bytes(200, 1000) < bytes(20, 1000) * 11);
    assert!(bytes(20, 50_000) < bytes(20, 1000) + 200);
}

#[test]
fn a_reader_that_fell_behind_catches_up_in_small_frames_and_sees_no_replay() {
    let mut stage = Stage::new(1000);
    (0..1000).for_each(|task| stage.complete(0, task, &"x".repeat(999)));
    let mut frames = 0;
    while stage.board.progress(CARD).is_none() {
        assert!(stage.step().unwrap() < 64_000);
        frames += 1;
    }
    assert!(frames > 5);
    assert_eq!(stage.board.progress(CARD).unwrap().0.summary("call", 0).counts[0], 1000);
}

#[test]
fn only_live_work_on_a_visible_page_needs_the_stream() {
    let mut stage = Stage::new(2);
    stage.flush();
    assert!(stage.board.keeps_stream());
    stage.board.set_hidden(true);
    assert_eq!((stage.board.keeps_stream(), stage.board.connect()), (false, Need::Nothing));
    stage.board.set_hidden(false);
    assert_eq!(stage.board.connect(), Need::Stream(vec![format!("run:{RUN}:{}", stage.journal.len())]));

    stage.record(0, json!({"closed": {"status": "cancelled"}}));
    stage.flush();
    assert!(stage.board.keeps_stream(), "the host has yet to write the run's files");
    stage.present.holder = Holder::Nobody;
    stage.flush();
    assert_eq!(stage.board.resting(), [RUN]);
    assert_eq!((stage.board.keeps_stream(), stage.board.connect()), (false, Need::Nothing));
    stage.board.refresh();
    assert!(matches!(stage.board.connect(), Need::Snapshot(_)));
}

#[test]
fn a_returned_call_is_found_by_its_id_and_its_time() {
    let mut board = Board::default();
    board.show(1, "a", Some(10));
    board.show(2, "a", Some(20));
    assert_eq!(board.connect(), Need::Snapshot(vec!["ended:10:a".into(), "ended:20:a".into()]));
    let none = Cursor::new("ended:20:a".into(), String::new(), 0, None).next(&[], false, Present::default(), 0);
    board.receive(&none.unwrap(), 0).unwrap();
    assert_eq!((board.is_missing(1), board.is_missing(2)), (false, true));

    let mut stage = Stage::new(1);
    stage.record(15, json!({"opened": {"session": "lead", "call": "call", "model": {"provider": "p", "model": "m"}}}));
    let outline = Outline::of(&journal::read(&stage.journal).unwrap());
    assert_eq!([10, 20].map(|before| outline.opened_at("lead", "call", before)), [Some(0), Some(15)]);
    assert_eq!(outline.opened_at("lead", "call:code:1", 10), Some(0));
    assert_eq!([("other", "call"), ("lead", "call2")].map(|(by, call)| outline.opened_at(by, call, 20)), [None; 2]);
}

#[test]
fn failures_back_off_and_are_told_from_the_second_on() {
    let mut board = Board::default();
    assert_eq!((board.fail("down".into()), board.problem()), (400, None));
    assert_eq!([(); 6].map(|()| board.fail("down".into())), [800, 1600, 3200, 6400, 6400, 6400]);
    assert!(board.receive("{", 0).is_err());
    assert_eq!(board.problem(), Some("down"));
    board.receive(HEARTBEAT, 0).unwrap();
    assert_eq!(board.problem(), None);
}
