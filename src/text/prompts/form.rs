//! A JSON Schema as the form of its answers. A small model that is shown a schema repeats it, but fills in a form.
//! The form goes before the task: at the end of a prompt, such a model copied its first choice whatever the task said.

use serde_json::Value;

use crate::answer::TEXT_BLANK;

/// A form shows these keywords, or has no need to.
const SHOWN: [&str; 9] =
    ["type", "properties", "required", "items", "enum", "const", "additionalProperties", "title", "$schema"];
/// A longer list of choices goes among the rules, so that a correction need not repeat it.
const CHOICE_BYTES: usize = 200;
const DEPTH: usize = 4;

pub struct Form {
    /// Such as `{"label": "bug" or "request", "reason": "<text>"}`.
    pub outline: String,
    /// What the outline leaves out. It is the whole schema where that cannot be put in words.
    pub rules: String,
}

impl Form {
    pub fn of(schema: &Value) -> Self {
        let mut notes = Some(Vec::new());
        let outline = outline(schema, "the answer", 0, &mut notes);
        let rules = match notes {
            None => format!("Your answer must be one JSON value that fits this JSON Schema:\n{schema}\n\n"),
            Some(notes) if notes.is_empty() => String::new(),
            Some(notes) => format!("About the JSON that you will answer with:\n{}\n\n", notes.join("\n")),
        };
        Self { outline, rules }
    }

    pub fn request(&self) -> String {
        format!("Answer with JSON alone, in this form:\n{}", self.outline)
    }
}

/// `notes` becomes `None` at a part that has no words.
fn outline(schema: &Value, name: &str, depth: usize, notes: &mut Option<Vec<String>>) -> String {
    let mut note = |text: String| notes.iter_mut().for_each(|notes| notes.push(format!("- {name}: {text}")));
    let Some(keywords) = schema.as_object().filter(|_| depth <= DEPTH) else {
        *notes = None;
        return "<value>".into();
    };
    let mut is_opaque = schema.get("additionalProperties").is_some_and(Value::is_object);
    for (keyword, value) in keywords.iter().filter(|(keyword, _)| !SHOWN.contains(&keyword.as_str())) {
        match value {
            Value::String(text) if keyword == "description" => note(text.clone()),
            _ if keyword.starts_with('$') || value.is_object() || value.is_array() => is_opaque = true,
            _ => note(format!("{keyword} {value}")),
        }
    }
    let list = |keyword| schema.get(keyword).and_then(Value::as_array).into_iter().flatten();
    let choices: Vec<String> = list("enum").chain(schema.get("const")).map(Value::to_string).collect();
    let choices = choices.join(" or ");
    if choices.len() > CHOICE_BYTES {
        note(choices.clone());
    }
    if is_opaque {
        *notes = None;
    }
    if !choices.is_empty() {
        return if choices.len() > CHOICE_BYTES { "<one of its values above>".into() } else { choices };
    }
    let has = |keyword| schema.get(keyword).is_some();
    let implied = if has("properties") || has("required") { Some("object") } else { has("items").then_some("array") };
    let mut types: Vec<&str> = list("type").chain(schema.get("type")).filter_map(Value::as_str).collect();
    types.extend(implied.filter(|_| types.is_empty()));
    let each = |kind: &str| match kind {
        "object" => members(schema, depth, notes),
        "array" => match schema.get("items") {
            Some(each) => format!("[{}, ...]", outline(each, &format!("each of {name}"), depth + 1, notes)),
            None => "[...]".into(),
        },
        "string" => format!("\"{TEXT_BLANK}\""),
        "boolean" => "true or false".into(),
        "null" => "null".into(),
        number => format!("<{number}>"),
    };
    if types.is_empty() { "<value>".into() } else { types.into_iter().map(each).collect::<Vec<_>>().join(" or ") }
}

fn members(schema: &Value, depth: usize, notes: &mut Option<Vec<String>>) -> String {
    let required: Vec<&str> =
        schema.get("required").and_then(Value::as_array).into_iter().flatten().filter_map(Value::as_str).collect();
    let declared = schema.get("properties").and_then(Value::as_object);
    let mut members = Vec::new();
    for (name, field) in declared.into_iter().flatten() {
        if !required.is_empty() && !required.contains(&name.as_str()) {
            notes.iter_mut().for_each(|notes| notes.push(format!("- {name}: may be left out")));
        }
        members.push(format!("{}: {}", Value::from(name.as_str()), outline(field, name, depth + 1, notes)));
    }
    let undeclared = required.iter().filter(|name| declared.is_none_or(|fields| !fields.contains_key(**name)));
    members.extend(undeclared.map(|name| format!("{}: <value>", Value::from(*name))));
    if members.is_empty() { "{...}".into() } else { format!("{{{}}}", members.join(", ")) }
}
