//! Calls as the host would describe them.

use serde_json::{Value, json};
use swarm::journal;
use swarm::plan::{self, Arguments, Call, CallError, Prepared, Stored};
use swarm::text::prompts;
use swarm::types::settings::Settings;

pub fn settings(value: Value) -> Settings {
    Settings::read(value).unwrap()
}

/// A call by the session `lead`, which uses `home/flash` at high effort.
pub fn call(arguments: Value) -> Call {
    let model = |id, efforts: &[&str]| json!({ "id": id, "efforts": efforts });
    serde_json::from_value(json!({
        "arguments": arguments,
        "caller": {
            "session": "lead", "root": "lead", "callId": "call-1", "workspace": "/project", "depth": 0,
            "model": { "provider": "home", "model": "flash", "reasoningEffort": "high" },
        },
        "newRun": "run-00000001",
        "time": "2027-01-01T00:00:00.000Z",
        "subagentProviders": [
            { "name": "spawn", "inProcess": true, "resumable": true },
            { "name": "fork", "inProcess": true, "resumable": true },
            { "name": "acp", "inProcess": false, "resumable": false },
        ],
        "catalog": [
            { "id": "home", "models": [model("flash", &["low", "high"]), model("pro", &["low", "high"])] },
            { "id": "router", "models": [model("pro", &[]), model("lab/mini", &["low"]), model("twin", &[])] },
            { "id": "other", "models": [model("twin", &[])] },
            { "id": "silent", "models": [] },
        ],
        "limits": {},
        "shell": "bash",
    }))
    .unwrap()
}

/// Arguments for these items, with `more` laid over them.
pub fn batch(items: Value, more: Value) -> Value {
    let mut arguments = json!({ "description": "A test", "prompt_template": "Do {{item}}", "items": items });
    arguments.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    arguments
}

pub fn names(count: usize) -> Value {
    (0..count).map(|index| format!("item-{index}")).collect()
}

/// Plans a call, given the journals that it asks for.
pub fn prepare(call: &Call, journals: &[Vec<u8>], settings: &Settings) -> Result<Prepared, CallError> {
    let mut notes = Vec::new();
    let mut arguments = Arguments::read(call.arguments.clone(), &mut notes)?;
    let stored: Vec<_> = journals.iter().filter_map(|journal| journal::read(journal).ok()).collect();
    stored.iter().try_for_each(|run| arguments.inherit(run))?;
    plan::prepare(&arguments, notes, call, Stored { runs: stored, table: None, prompt_of: prompts::initial }, settings)
}
