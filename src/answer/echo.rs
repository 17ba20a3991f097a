//! Small models give back the schema or the form that they were shown, which a lax schema would let pass.

use serde_json::Value;

/// What a form has in the place of a text.
pub const TEXT_BLANK: &str = "<text>";

pub fn is_echo(json: &str, schema: &Value) -> bool {
    let may_be =
        [TEXT_BLANK, "\"type\"", "\"enum\"", "\"properties\"", "\"required\""].iter().any(|sign| json.contains(sign));
    may_be && serde_json::from_str(json).is_ok_and(|value| repeats(&value, schema) || has_blank(&value))
}

fn repeats(value: &Value, schema: &Value) -> bool {
    let fields = schema.get("properties").and_then(Value::as_object);
    let is_field = |keyword: &str| fields.is_some_and(|fields| fields.contains_key(keyword));
    let is_copied =
        |keyword: &str| !is_field(keyword) && value.get(keyword).is_some_and(|it| schema.get(keyword) == Some(it));
    // A model may also put its answer where the schema has the field's own schema.
    let is_filled_in = !is_field("properties")
        && fields.is_some()
        && value.get("properties").is_some()
        && value.get("type") == schema.get("type");
    let in_field = |(name, field): (&String, &Value)| value.get(name).is_some_and(|it| repeats(it, field));
    (value == schema && value.as_object().is_some_and(|it| !it.is_empty()))
        || is_filled_in
        || ["properties", "required", "enum"].into_iter().any(is_copied)
        || fields.into_iter().flatten().any(in_field)
}

fn has_blank(value: &Value) -> bool {
    match value {
        Value::Array(values) => values.iter().any(has_blank),
        Value::Object(members) => members.values().any(has_blank),
        other => other == TEXT_BLANK,
    }
}
