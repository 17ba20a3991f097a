use serde_json::json;
use swarm::types::settings::Settings;

#[test]
fn a_wrong_value_names_its_key_and_what_it_accepts() {
    let wrong = [
        json!({ "maxAgents": 100_001 }),
        json!({ "maxConcurrent": "many" }),
        json!({ "workerTimeoutMs": 0.5 }),
        json!({ "enabled": "yes" }),
        json!({ "pacing": "fast" }),
        json!({ "toolName": "my tool" }),
        json!({ "commandName": "Swarm" }),
        json!({ "modelMapping": [{ "type": "x" }] }),
        json!({ "agentOptions": { "maxTokens": -1 } }),
    ];
    insta::assert_snapshot!(wrong.map(|value| Settings::read(value).unwrap_err().to_string()).join("\n"));
}

#[test]
fn the_reference_lists_every_setting() {
    let reference = include_str!("../../docs/settings.md");
    let listed: Vec<&str> = reference.lines().filter_map(|line| line.strip_prefix("| `")?.split('`').next()).collect();
    let defaults = serde_json::to_value(Settings::default()).unwrap();
    assert_eq!(listed, defaults.as_object().unwrap().keys().collect::<Vec<_>>());
}
