use serde_json::{Value, json};
use swarm::journal;
use swarm::view::{Cursor, Filter, Flow, Need};

use crate::stage::{CARD, Stage, header};

const TEAM: &str = "team-0123456789";

fn team() -> Stage {
    let mut stage = Stage::new(0);
    let plan = journal::Plan { id: TEAM.into(), is_team: true, ..journal::read(&stage.journal).unwrap().plan };
    stage.journal = header(plan);
    stage.cursor = Cursor::new(String::new(), TEAM.into(), 0, None);
    let model = json!({"provider": "p", "model": "m"});
    stage.record(0, json!({"opened": {"session": "lead", "call": "", "model": model}}));
    for (task, name) in ["a", "b"].into_iter().enumerate() {
        stage.record(0, json!({"team": {"spawned": {"name": name, "instructions": "", "model": model}}}));
        stage.complete(0, task, "");
    }
    stage.board.follow(CARD, TEAM);
    stage.board.connect();
    stage
}

fn letter(from: &str, to: &str, content: &str) -> Value {
    json!({"team": {"sent": {"from": from, "to": to, "content": content, "hops": 0}}})
}

fn arranged(stage: &mut Stage, filter: Filter) -> Flow<'_> {
    let flow = stage.progress().flow().unwrap();
    flow.arrange(filter);
    flow
}

#[test]
fn a_long_history_is_drawn_a_screen_at_a_time() {
    let mut stage = team();
    (0..10_000).for_each(|at| stage.record(at, letter("a", "b", &format!("Note {at}."))));
    let flow = arranged(&mut stage, Filter::default());
    let height = flow.overview().height;
    let last = flow.window(height - 100, height);
    assert_eq!(last.iter().map(|event| &*event.text).collect::<Vec<_>>(), ["Note 9998.", "Note 9999."]);
    assert_eq!((last[0].route, last[0].lane, last[0].arrow), ("peer", 2, Some((2, 3))));

    let filter = || Filter { text: " NOTE 77.".into(), ..Filter::default() };
    assert_eq!(arranged(&mut stage, filter()).overview().visible, 1);
    stage.record(20_000, letter("b", "orchestrator", "About note 77."));
    let flow = arranged(&mut stage, filter());
    assert_eq!((flow.overview().span, flow.neighbour(Some(77), false)), (Some((77, 20_000)), Some(10_000)));
}

#[test]
fn a_team_needs_the_stream_only_during_a_turn() {
    let mut stage = team();
    stage.flush();
    assert_eq!(stage.board.connect(), Need::Nothing);
    stage.record(1, json!({"team": {"turn": {"role": "a", "kind": "mail"}}}));
    stage.board.follow(CARD, TEAM);
    assert!(matches!(stage.board.connect(), Need::Snapshot(_)));
    stage.flush();
    assert!(matches!(stage.board.connect(), Need::Stream(_)));
    stage.board.follow(CARD, TEAM);
    assert!(stage.board.keeps_stream());
    stage.complete(2, 2, "Done");
    stage.flush();
    assert!(!stage.board.keeps_stream());
    assert!(matches!(stage.board.connect(), Need::Snapshot(_)), "news may have overtaken the stream");
}

#[test]
fn text_is_shown_and_exported_as_written() {
    let mut stage = team();
    let texts = ["# 2**10 and __init__", "vec![1]\n\n[a]: b"];
    texts.iter().for_each(|text| stage.record(1, letter("orchestrator", "a", text)));
    let flow = arranged(&mut stage, Filter::default());
    assert_eq!(flow.window(0, 10)[0].text, texts[0]);
    assert_eq!(flow.events().iter().map(|event| &*event.text).collect::<Vec<_>>(), texts);
    assert_eq!([0, 1].map(|index| flow.detail(index).unwrap().is_markdown), [true, false]);
}

#[test]
fn what_the_lead_is_told_of_a_failure_or_a_pause_is_a_mark() {
    let mut stage = team();
    stage.record(1, letter("orchestrator", "a", "Work"));
    stage.record(1, json!({"team": {"turn": {"role": "a", "kind": "mail"}}}));
    stage.record(2, json!({"ended": {"task": 2, "ending": {"outcome": "failed", "text": "", "cause": "declined"}}}));
    stage.record(3, json!({"team": {"paused": {"budget": 5}}}));
    stage.record(3, json!({"team": {"notice": "Tell the user."}}));
    let flow = arranged(&mut stage, Filter::default());
    let shown: Vec<_> = flow.events().iter().map(|event| event.mark.map(|mark| mark.name)).collect();
    assert_eq!((shown, flow.overview().total), (vec![None, Some("failed"), Some("paused")], 1));
}

#[test]
fn a_mark_says_who_stopped_a_turn() {
    let mut stage = team();
    for (task, by) in [(2, Some("user")), (3, Some("lead")), (4, None)] {
        stage.record(1, json!({"team": {"turn": {"role": "a", "kind": "mail"}}}));
        by.into_iter().for_each(|by| stage.record(1, json!({"team": {"stopped": {"task": task, "by": by}}})));
        stage.record(2, json!({"ended": {"task": task, "ending": {"outcome": "aborted", "text": ""}}}));
    }
    let flow = arranged(&mut stage, Filter::default());
    let shown: Vec<_> = flow.events().iter().map(|event| event.mark.unwrap().name).collect();
    assert_eq!(shown, ["stopped_by_user", "stopped_by_lead", "interrupted"]);
}

#[test]
fn the_notices_of_version_1_are_marks() {
    let mut stage = team();
    let paused = |why| format!("The team is paused. {why} No message is lost: its turns go on. Tell the user.");
    let exchange = "The exchange between a and b was stopped after 8 messages in a row (maxPeerHops).".into();
    for notice in [paused("p/m refused the account: No money."), paused("The budget of 5 tokens is spent."), exchange] {
        stage.record(1, letter("system", "orchestrator", &notice));
    }
    let flow = arranged(&mut stage, Filter::default());
    let marks: Vec<_> = flow.events().iter().map(|event| event.mark.unwrap()).collect();
    let account = json!({"account": {"route": {"model": "p/m"}, "message": "No money."}});
    assert_eq!([0, 1].map(|at| marks[at].why.clone().unwrap().0), [account, json!({"budget": "5"})]);
    assert_eq!([marks[2].name, &marks[2].role, &marks[2].subject], ["exchange_stopped", "a", "b"]);
}
