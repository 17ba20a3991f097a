use serde_json::{Value, json};
use swarm::journal::{self, Entry, Fact, Run, Status, retention};
use swarm::plan::job::{self, Spot};
use swarm::plan::{Output, Place};
use swarm::text::command::{Command, parse};

use crate::support::{batch, call, names, prepare, settings};

fn planned(arguments: Value, is_job: bool) -> Run {
    let mut call = call(arguments);
    call.is_job = is_job;
    prepare(&call, &[], &settings(json!({}))).unwrap().run
}

#[test]
fn a_line_is_a_command_only_in_its_exact_form() {
    let read = |rest: &str| parse(&format!("/swarm {rest}"), &settings(json!({}))).unwrap();
    let id = "run-0123456789";
    for line in ["run a b.YML", "run the tests in ci.yaml", "run tests", "run", "resume work", "on it"] {
        assert_eq!(read(line), Command::Task, "{line}");
    }
    for line in ["clean up", "clean -1", "clean 7 files", "save a.json", "save run-0123456789 a.txt", "resume ../x"] {
        assert_eq!(read(line), Command::Task, "{line}");
    }
    for line in ["RUN  \"a b.YML\" ", "run 'a b.YML'", "run @\"a b.YML\"", "run\u{3000}“a b.YML”\n"] {
        assert_eq!(read(line), Command::Run { file: "a b.YML".into() }, "{line}");
    }
    assert_eq!(read(&format!("resume {id}")), Command::Resume { run: id.into() });
    assert_eq!(read(&format!("save {id} C:\\j.json")), Command::Save { run: id.into(), file: "C:\\j.json".into() });
    assert_eq!([read("clean"), read("clean 0")], [Command::Clean { days: 30 }, Command::Clean { days: 0 }]);
}

/// Each value on a line of its own, in the order of the text.
fn spots_of(value: &Value, path: &str, spots: &mut Vec<Spot>) {
    let inside: Vec<(String, &Value)> = match value {
        Value::Object(map) => map.iter().map(|(key, it)| (format!("{path}.{key}"), it)).collect(),
        Value::Array(list) => list.iter().enumerate().map(|(at, it)| (format!("{path}[{at}]"), it)).collect(),
        _ => Vec::new(),
    };
    for (path, value) in inside {
        let (text, line) = (value.as_str().map(Into::into), spots.len());
        spots.push(Spot { path: path.trim_start_matches('.').into(), text, line });
        spots_of(value, &path, spots);
    }
}

#[test]
fn a_refusal_leads_to_the_value_at_fault() {
    let stage = |more: Value| json!({ "then": [{ "prompt_template": "Check {{result}}" }, more] });
    let cases = [
        (json!({ "modle": "pro" }), "modle"),
        (json!({ "model": "gpt" }), "model"),
        (json!({ "Reasoning-Effort": "most" }), "Reasoning-Effort"),
        (json!({ "budget_tokens": "50k" }), "budget_tokens"),
        (json!({ "budgetTokens": 0 }), "budgetTokens"),
        (json!({ "isolation": true }), "isolation"),
        (json!({ "output_file": "out.docx" }), "output_file"),
        (json!({ "prompt_template": "Do it" }), "prompt_template"),
        (json!({ "items": ["a", " ", "b"] }), "items[1]"),
        (json!({ "items": ["a", "b", "a"] }), "items[2]"),
        (json!({ "items": ["a"] }), "items"),
        (json!({ "items": "a, b" }), "items"),
        (json!({ "items": ["a", { "item": "b", "model": "gpt" }] }), "items[1].model"),
        (json!({ "items": ["a", { "item": "b", "modle": "pro" }] }), "items[1].modle"),
        (json!({ "mode": "explore" }), "mode"),
        (stage(json!({ "prompt_template": "See {{ reslt.x }}" })), "then[1].prompt_template"),
        (stage(json!({ "prompt_template": "See {{result}}", "subagent_type": "x" })), "then[1].subagent_type"),
        (stage(json!({ "prompt_template": "See {{result}}", "modle": "pro" })), "then[1].modle"),
        (stage(json!({ "model": "pro" })), "then[1]"),
    ];
    let misses = cases.into_iter().filter_map(|(more, expected)| {
        let (arguments, mut spots) = (batch(names(2), more), Vec::new());
        spots_of(&arguments, "", &mut spots);
        let refusal = prepare(&call(arguments), &[], &settings(json!({}))).unwrap_err().to_string();
        let found = job::line_of(&refusal, &spots).map(|line| spots[line].path.clone());
        (found.as_deref() != Some(expected)).then(|| format!("{found:?}, not {expected}: {refusal}"))
    });
    assert_eq!(misses.collect::<Vec<_>>(), [""; 0]);
}

#[test]
fn a_saved_job_plans_the_same_work() {
    let loose = batch(json!([7, { "item": "b", "model": "home/pro" }]), json!({ "runInBackground": "true" }));
    let old = journal::read(include_bytes!("samples/stages-v1.jsonl")).unwrap();
    for run in [planned(loose, false), old] {
        let saved = job::arguments_of(&run).unwrap();
        assert!(!saved.contains_key("run_in_background"));
        let again = planned(saved.into(), true);
        let items = |run: &Run| run.rows().map(|(_, task, _)| task.clone()).collect::<Vec<_>>();
        assert_eq!((items(&again), &again.plan.stages), (items(&run), &run.plan.stages));
        assert_eq!(
            (again.plan.is_isolated, again.plan.synthesis.is_some()),
            (run.plan.is_isolated, run.plan.synthesis.is_some())
        );
    }
    assert_eq!(job::file_name("../审查: the Files!", 2), "审查-the-files-2.swarm.yaml");
}

#[test]
fn a_job_replaces_any_file_only_until_it_has_written_its_own() {
    let arguments = batch(names(2), json!({ "output_file": "out.csv" }));
    let place = Place { is_taken: true, sha256: Some("the user's".into()), ..Place::default() };
    let may_replace = |run: &Run, path: &str| Output::of(run, path.into()).refusal(&place).is_none();
    let mut job = planned(arguments.clone(), true);
    assert!(may_replace(&job, "out.csv"));
    assert!(!may_replace(&job, "other.csv") && !may_replace(&planned(arguments, false), "out.csv"));
    job.apply(Entry { at: 0, fact: Fact::Output { sha256: "ours".into() } });
    assert!(!may_replace(&job, "out.csv"));
}

#[test]
fn only_a_closed_run_expires_and_its_age_counts_from_its_last_fact() {
    const DAY: u64 = 86_400_000;
    let mut run = planned(batch(names(2), json!({})), false);
    run.apply(Entry { at: 5 * DAY, fact: Fact::Closed { status: Status::Finished } });
    assert_eq!([35 * DAY - 1, 35 * DAY].map(|now| retention(&run, now, 30).is_expired), [false, true]);
    run.status = Status::Running;
    assert!(!retention(&run, 99 * DAY, 0).is_expired);

    let with_branches = journal::read(include_bytes!("samples/branches-v1.jsonl")).unwrap();
    assert!(retention(&with_branches, 0, 0).has_unapplied_edits);
}
