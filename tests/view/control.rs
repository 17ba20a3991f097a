use serde_json::{Value, json};
use swarm::engine::{Control, UserAct};
use swarm::view::{Action, Changes, Key, action};

const RUN: &str = "run-00000001";
const TEAM: &str = "team-00000001";

fn status(action: Action) -> Option<u16> {
    if let Action::Refuse { status, .. } = action { Some(status) } else { None }
}

#[test]
fn a_button_steers_a_live_run_and_reopens_a_closed_one() {
    let retry = json!({ "retry": [2] });
    assert_eq!(action(RUN, true, json!("resume")), Action::Control(Control::Unsuspend));
    assert_eq!(action(RUN, true, retry.clone()), Action::Control(Control::Retry(vec![2])));
    assert_eq!(action(RUN, false, json!("resume")), Action::Reopen { only: None, changes: Changes::default() });
    assert_eq!(action(RUN, false, retry), Action::Reopen { only: Some(vec![2]), changes: Changes::default() });
    assert_eq!(status(action(RUN, false, json!("cancel"))), Some(409));
}

#[test]
fn a_team_is_resumed_written_to_and_stopped_role_by_role() {
    assert_eq!(action(TEAM, false, json!("resume")), Action::ResumeTeam(UserAct::default()));
    assert_eq!(action(TEAM, true, json!({ "stopTask": 3 })), Action::Control(Control::StopTask(3)));
    let write = |text| json!({ "write": { "to": "a", "text": text } });
    assert!(matches!(action(TEAM, false, write("Hello")), Action::ResumeTeam(UserAct { message: Some(_), .. })));
    assert_eq!([action(TEAM, true, write(" ")), action(RUN, true, write("Hello"))].map(status), [Some(400); 2]);
    assert_eq!(status(action(TEAM, true, json!("cancel"))), Some(400));
}

#[test]
fn a_page_cannot_send_the_controls_that_are_the_hosts() {
    for button in [json!("unload"), json!("cutOff"), json!({ "retry": [] }), json!({ "stopTask": -1 }), Value::Null] {
        assert_eq!(status(action(RUN, true, button)), Some(400));
    }
}

#[test]
fn a_key_reads_as_it_was_written() {
    let calls = [None, Some(7)].map(|ended| Key::Call { id: "call:1", ended });
    for key in calls.into_iter().chain([Key::Run { id: RUN, cursor: 70 }]) {
        assert_eq!(Key::read(&key.to_string()), key);
    }
}
