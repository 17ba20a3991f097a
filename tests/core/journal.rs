use std::rc::Rc;

use serde_json::json;
use swarm::journal::{self, Pause, Reader, Status};
use swarm::text::report::Export;
use swarm::types::settings::Settings;

use crate::runs::{results, unattended};
use crate::support::{call, prepare};

/// Every later release must read the samples. Never regenerate one: a new format gets new samples.
const VERSION_1: &str = include_str!("samples/run-v1.jsonl");

#[test]
fn a_stored_run_of_version_1_opens_whole() {
    let run = unattended(VERSION_1.as_bytes());
    assert_eq!(run.status, Status::Paused(Pause::Crashed));
    insta::assert_snapshot!(results(&run));
}

#[test]
fn so_does_one_with_stages_worktrees_and_a_synthesis() {
    let run = journal::read(include_bytes!("samples/stages-v1.jsonl")).unwrap();
    assert_eq!((run.merged(), run.output_file.as_deref(), run.outputs.len()), (Some(2), Some("out.csv"), 1));
    insta::assert_snapshot!(results(&run));
}

#[test]
fn so_does_a_team() {
    let team = journal::read(include_bytes!("samples/team-v1.jsonl")).unwrap().team.unwrap();
    assert!(team.is_terminated && team.names.keys().eq(["a", "b", "c", "评审"]));
    assert_eq!((team.context.len(), team.memories.len(), team.questions.len()), (1, 1, 3));
    assert_eq!(team.chat.map(|chat| chat.turns.len()), Some(5));
    let lines = team
        .messages
        .iter()
        .map(|it| format!("{} > {}: {} {:?}\n", it.letter.from, it.letter.to, it.letter.content, it.delivery));
    insta::assert_snapshot!(lines.collect::<String>());
}

#[test]
fn a_run_of_version_2_with_a_sample_elements_and_a_new_input_opens_whole() {
    insta::assert_snapshot!(results(&journal::read(include_bytes!("samples/elements-v2.jsonl")).unwrap()));
}

#[test]
fn so_does_one_with_a_check_and_a_task_that_needs_another() {
    insta::assert_snapshot!(results(&journal::read(include_bytes!("samples/checks-v2.jsonl")).unwrap()));
}

#[test]
fn it_opens_when_cut_at_any_byte_after_the_plan() {
    let plan = VERSION_1.find('\n').unwrap() + 1;
    let completed =
        (plan..=VERSION_1.len()).map(|end| journal::read(&VERSION_1.as_bytes()[..end]).unwrap().counts().completed);
    assert!(completed.is_sorted());
}

#[test]
fn damage_and_newer_versions_are_named() {
    let problem = |text: String| journal::read(text.as_bytes()).unwrap_err().to_string();
    assert!(problem(VERSION_1.replacen("\"opened\"", "\"open", 1)).starts_with("line 2 of its journal is damaged"));
    assert!(problem("{\"version\":99,\"plan\":7}\n".into()).contains("version 99"));
}

#[test]
fn long_answers_stay_in_the_file_and_are_read_back_in_full() {
    let answer = "长 answer ".repeat(20_000);
    let ended =
        json!({ "at": 9, "fact": { "ended": { "task": 1, "ending": { "outcome": "completed", "text": answer } } } });
    let file = format!("{VERSION_1}{ended}\n").into_bytes();
    let mut reader = Reader::new(Rc::new(file.clone()));
    for end in (0..file.len()).step_by(997).chain([file.len()]) {
        reader.push(&file[reader.position().unwrap() as usize..end]);
    }
    let run = reader.run().unwrap();
    assert_eq!(run, &journal::read(&file).unwrap());
    let text = run.tasks[1].answer().unwrap();
    assert!(text.start().len() <= 1_024 && run.load(text).unwrap() == answer);
    assert!(results(run).contains(&answer));

    let mut changed = run.clone();
    changed.attach(Rc::new(vec![b' '; file.len()]));
    assert!(Export::results(&changed).next(&changed).unwrap_err().to_string().contains("could not be read back"));
}

#[test]
fn a_resumed_run_follows_the_leads_new_model_and_changes_only_with_a_new_input() {
    let resume = |arguments| {
        let mut call = call(arguments);
        call.caller.model.model = "pro".into();
        prepare(&call, &[VERSION_1.into()], &Settings::default())
    };
    assert_eq!(resume(json!({ "resume_run": "run-3f9a61c2" })).unwrap().model.model, "pro");
    assert!(resume(json!({ "resume_run": "run-3f9a61c2", "items": ["a.rs", "b.rs"] })).is_ok());
    let grown = resume(json!({ "resume_run": "run-3f9a61c2", "items": ["z.rs", "a.rs"] })).unwrap();
    assert_eq!(grown.run.rows().map(|(.., task)| task.is_completed()).collect::<Vec<_>>(), [false, false, true]);
    let refusal = resume(json!({ "resume_run": "run-3f9a61c2", "prompt_template": "Fix {{item}}" })).unwrap_err();
    assert!(refusal.to_string().contains("cannot take another prompt_template"));
}
