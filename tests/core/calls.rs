use serde_json::{Value, json};
use swarm::journal::Access;
use swarm::plan::{Output, Place, Prepared, require_consent, template};
use swarm::text::prompts;
use swarm::types::UserAnswer;
use swarm::types::settings::Settings;

use crate::support::{batch, call, names, prepare, settings};

fn prepared(arguments: Value, settings: &Settings) -> Prepared {
    prepare(&call(arguments), &[], settings).unwrap()
}

fn two(more: Value) -> Value {
    batch(names(2), more)
}

#[test]
fn refusals_give_the_cause_and_the_mend() {
    let calls = [
        json!("{\"description\": \"cut off"),
        two(json!({ "description": " " })),
        two(json!({ "items": ["only"] })),
        two(json!({ "items": names(1_001) })),
        two(json!({ "items": "a.rs, b.rs" })),
        two(json!({ "items": ["a", " "] })),
        two(json!({ "items": ["a", { "path": "b" }] })),
        two(json!({ "items": ["a", "b", "prompt_template"] })),
        two(json!({ "items": ["a", { "item": "a", "model": "pro" }] })),
        two(json!({ "prompt_template": null })),
        two(json!({ "prompt_template": "Do {item}" })),
        two(json!({ "prompt_template": "Do {{item}} for {{ focus }}" })),
        two(json!({ "subagent_type": "explorer" })),
        two(json!({ "subagent_type": "acp", "model": "pro" })),
        two(json!({ "subagent_type": "acp", "budget_tokens": 10 })),
        two(json!({ "model": "home/mini" })),
        two(json!({ "model": "twin" })),
        two(json!({ "model": "secondary" })),
        two(json!({ "reasoning_effort": "max" })),
        two(json!({ "budget_tokens": 0 })),
        two(json!({ "concurrency": 4 })),
        two(json!({ "promptTemplate": "{{item}}" })),
        two(json!({ "resume_agent_ids": { "ghost": "Go on" } })),
        json!({ "resume_run": "run-0badf00d" }),
    ];
    let refusals = calls.map(|arguments| prepare(&call(arguments), &[], &Settings::default()).unwrap_err().to_string());
    insta::assert_snapshot!(refusals.join("\n"));
}

#[test]
fn loose_calls_are_repaired_and_each_repair_is_noted() {
    let arguments = json!({
        "description": 2027,
        "promptTemplate": "Do {{ Item }}",
        "items": "[\"a\", 7, {\"item\": \"subagent_type\", \"model\": null, \"type\": \"\"}]",
        "model": "",
        "resume_agent_ids": {},
        "budget_tokens": "5000",
    });
    let Prepared { run, budget, notes, .. } = prepared(json!(arguments.to_string()), &Settings::default());
    let prompts: Vec<String> = (0..3).filter_map(|task| prompts::initial(&run, task).ok()).collect();
    assert_eq!(prompts, ["Do a", "Do 7", "Do subagent_type"]);
    assert_eq!(budget, Some(5_000));
    insta::assert_snapshot!(notes.join("\n"));
}

#[test]
fn templates_are_filled_in_one_pass_and_keep_code() {
    for (template, filled) in [
        ("{{item}} and {{ item }}", "{{item}} and {{item}}"),
        ("{{{item}}}", "{{{item}}}"),
        (r"src\{{item}}", r"src\{{item}}"),
        (r"\{{name}} ${{ matrix.os }} {{ a: 1 }} {{}} {{item}}", "{{name}} ${{ matrix.os }} {{ a: 1 }} {{}} {{item}}"),
    ] {
        prepared(two(json!({ "prompt_template": template })), &Settings::default());
        assert_eq!(template::fill(template, &[("item", "{{item}}")]), filled);
    }
    assert_eq!(template::fill("审查 {{item}}。{{", &[("item", "$& 文件")]), "审查 $& 文件。{{");
}

#[test]
fn a_field_is_filled_or_refused() {
    let finding = json!({ "type": "object", "properties": { "line": { "type": "integer" } } });
    let list = json!({ "type": "array", "items": { "$ref": "#/$defs/finding" } });
    let schema = json!({ "properties": { "findings": list, "note": {} }, "$defs": { "finding": finding } });
    let staged = |template: &str, schema: &Value| {
        let arguments = two(json!({ "output_schema": schema, "then": [{ "prompt_template": template }] }));
        prepare(&call(arguments), &[], &Settings::default())
    };
    let values = template::values(&[], "a", Some(r#"{"findings":[{"line":1.10}]}"#));
    for (template, filled) in [
        ("{{result.findings}}", r#"[{"line":1.10}]"#),
        ("${{result.Findings[0].line}} {{ result.findings.0.line }}", "$1.10 1.10"),
        ("[{{result.note}}]", "[]"),
        (r"{{item}} \{{item.name}} {{ user.name }} ${{ env.item }}", "a {{item.name}} {{ user.name }} ${{ env.item }}"),
    ] {
        staged(template, &schema).unwrap();
        assert_eq!(template::fill(template, &values), filled);
    }
    for name in
        ["result.found", "result.findings.line", "result.findings[0].row", "result | json", "item.path", "row.id"]
    {
        let refusal = staged(&format!("{{{{item}}}} {{{{{name}}}}}"), &schema).unwrap_err().to_string();
        assert!(refusal.contains(name), "{refusal}");
    }
    let first = two(json!({ "prompt_template": "{{item}} {{ result.note }}" }));
    assert!(prepare(&call(first), &[], &Settings::default()).is_err());
    let implied = staged("{{result.note}}", &Value::Null).unwrap().run.plan.stages.remove(0).schema;
    assert_eq!(implied, Some(json!({ "type": "object", "required": ["note"] })));
}

#[test]
fn arguments_are_taken_out_of_a_wrapper() {
    let inner = two(json!({}));
    for arguments in [
        json!({ "arguments": inner }),
        json!({ "name": "swarm_batch", "input": inner.to_string() }),
        json!({ "description": "A test", "arguments": { "arguments": inner } }),
    ] {
        let Prepared { run, notes, .. } = prepared(arguments, &Settings::default());
        assert_eq!(prompts::initial(&run, 1).unwrap(), "Do item-1");
        assert!(notes[0].starts_with("Took the arguments out of"));
    }
}

#[test]
fn the_deepest_call_that_is_accepted_has_a_journal_that_can_be_read() {
    let with = |levels: usize| {
        let schema = format!("{}{{}}{}", "{\"not\":".repeat(levels), "}".repeat(levels));
        prepare(&call(two(json!({ "output_schema": schema }))), &[], &Settings::default())
    };
    swarm::journal::read(with(98).unwrap().run.next_plan_line().unwrap().as_bytes()).unwrap();
    [99, 5_000].iter().for_each(|&levels| assert!(with(levels).unwrap_err().to_string().contains("100 levels")));
}

#[test]
fn types_ignore_case_and_keep_their_access() {
    let mapping = settings(json!({ "modelMappingEnabled": true, "modelMapping": [
        { "type": "Explore", "model": "pro" }, { "type": "writer", "model": "pro" },
    ] }));
    for (name, provider, access) in [
        ("EXPLORE", "spawn", Access::ReadOnly),
        ("Plain", "spawn", Access::None),
        ("Writer", "spawn", Access::Full),
        ("Fork", "fork", Access::Full),
    ] {
        let kind = prepared(two(json!({ "subagent_type": name })), &mapping).run.plan.stages.remove(0).kind;
        assert_eq!((kind.provider.as_str(), kind.access), (provider, access));
    }
}

#[test]
fn models_are_found_by_id_or_path_and_keep_the_leads_effort_where_they_have_it() {
    for (name, route, effort) in [
        ("Pro", "home/pro", Some("high")),
        ("router/pro", "router/pro", None),
        ("lab/mini", "router/lab/mini", None),
        ("router/lab/mini", "router/lab/mini", None),
        ("silent/anything", "silent/anything", None),
        ("primary", "home/flash", Some("high")),
    ] {
        let model = prepared(two(json!({ "model": name })), &Settings::default()).model;
        assert_eq!((model.route().to_string().as_str(), model.reasoning_effort.as_deref()), (route, effort));
    }
}

#[test]
fn a_call_can_only_lower_the_budget() {
    let capped = settings(json!({ "budgetTokens": 500 }));
    let budget = |more| prepared(two(more), &capped).budget;
    assert_eq!(budget(json!({})), Some(500));
    assert_eq!(budget(json!({ "budget_tokens": 900 })), Some(500));
    assert_eq!(budget(json!({ "budget_tokens": 100 })), Some(100));
}

#[test]
fn a_large_run_starts_only_on_a_yes_or_without_a_user() {
    let consent = |answer| {
        require_consent(&mut prepared(two(json!({})), &Settings::default()), answer)
            .map_err(|refusal| refusal.to_string())
    };
    let given = |words: &str| consent(UserAnswer::Given(words.into()));
    assert_eq!([given("Start"), consent(UserAnswer::Nobody)], [Ok(()), Ok(())]);
    assert_eq!(given("Do not start"), consent(UserAnswer::Cancelled));
    assert!(given("Do not start").unwrap_err().ends_with("Ask how they want to go on."));
    assert!(given("Only ten").unwrap_err().ends_with("They wrote: Only ten"));
}

#[test]
fn an_output_file_replaces_only_what_the_run_wrote() {
    let output = Output { path: "out.csv".into(), own: vec!["ours".into()], ..Output::default() };
    let holding = |sha256: Option<&str>| Place { is_taken: true, sha256: sha256.map(Into::into), ..Place::default() };
    assert_eq!([output.refusal(&Place::default()), output.refusal(&holding(Some("ours")))], [None, None]);
    let refused = [
        (holding(None), "not as a run left it"),
        (Place { is_input: true, ..holding(Some("ours")) }, "also the items_file"),
        (holding(Some("edited")), "was changed"),
        (Place { is_read_only: true, ..holding(Some("ours")) }, "read-only"),
        (Place { is_outside: true, ..Place::default() }, "outside the workspace"),
    ];
    for (place, cause) in refused {
        assert!(output.refusal(&place).unwrap().to_string().contains(cause), "{place:?}");
    }
}
