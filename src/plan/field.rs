//! Paths into JSON, as in `{{result.findings[0].line}}`.

use serde_json::value::RawValue;
use serde_json::{Value, json};

use super::table::{members, text_of};
use super::template::normal;

/// How many references and alternatives of a schema are followed for one path.
const SCHEMA_STEPS: usize = 1_000;

/// The steps of `.a[0].b`, or nothing if that is not a path.
pub fn steps(path: &str) -> Option<Vec<&str>> {
    let steps = path.trim().strip_prefix(['.', '['])?.split(['.', '[']);
    let steps: Vec<&str> = steps.map(|step| step.trim_matches([']', '"', '\'', ' '])).collect();
    let is_name = |step: &&str| !step.is_empty() && !step.contains(['|', '(', '*']);
    steps.iter().all(is_name).then_some(steps)
}

/// As [`text_of`] gives it.
pub fn text_at(json: &str, steps: &[&str]) -> Option<String> {
    value_at(json, steps.iter().copied()).map(text_of)
}

/// Nothing unless an array is there.
pub fn elements_at(json: &str, steps: &[String]) -> Option<Vec<String>> {
    let array = value_at(json, steps.iter().map(String::as_str))?;
    Some(serde_json::from_str::<Vec<&RawValue>>(array.get()).ok()?.into_iter().map(text_of).collect())
}

/// The path that `for_each` names: `findings`, also as `result.findings` or in braces. `result` is the whole answer,
/// unless the schema has a field of that name. A stage that has no schema gets one that requires the array.
pub(super) fn for_each(name: &str, schema: &mut Option<Value>) -> Option<Vec<String>> {
    let dotted = format!(".{}", name.trim_matches(['{', '}', ' ']));
    let mut path = steps(&dotted)?;
    let has_result = schema.as_ref().is_some_and(|schema| schema.pointer("/properties/result").is_some());
    if path.first() == Some(&"result") && !has_result {
        path.remove(0);
    }
    let around = |inner, name: &&str| json!({ "type": "object", "properties": { *name: inner }, "required": [name] });
    let schema = schema.get_or_insert_with(|| path.iter().rev().fold(json!({ "type": "array" }), around));
    is_allowed(schema, &[path.as_slice(), &["0"]].concat()).then(|| path.into_iter().map(Into::into).collect())
}

fn value_at<'a, 'b>(json: &'a str, steps: impl Iterator<Item = &'b str>) -> Option<&'a RawValue> {
    let mut value: &RawValue = serde_json::from_str(json).ok()?;
    for step in steps {
        value = match members(value.get()) {
            Some(object) => *named(object.iter(), step)?,
            None => *serde_json::from_str::<Vec<&RawValue>>(value.get()).ok()?.get(step.parse::<usize>().ok()?)?,
        };
    }
    Some(value)
}

/// The exact name wins over one that differs only in case or in how its words are joined.
fn named<'a, T>(mut fields: impl Iterator<Item = (&'a String, T)> + Clone, name: &str) -> Option<T> {
    let exact = fields.clone().find(|(key, _)| *key == name);
    exact.or_else(|| fields.find(|(key, _)| normal(key) == normal(name))).map(|(_, value)| value)
}

/// Whether a worker that follows this schema can give the field. A schema that lists its fields rules out others.
pub fn is_allowed(schema: &Value, steps: &[&str]) -> bool {
    allows(schema, schema, steps, &mut { SCHEMA_STEPS })
}

fn allows(root: &Value, schema: &Value, steps: &[&str], fuel: &mut usize) -> bool {
    let Some((step, rest)) = steps.split_first().filter(|_| *fuel > 0) else { return *schema != false };
    *fuel -= 1;
    let list = |key| schema.get(key).and_then(Value::as_array).into_iter().flatten();
    let may_be = |name: &str| schema.get("type").is_none_or(|it| it == name) || list("type").any(|it| it == name);
    let properties = schema.get("properties").and_then(Value::as_object);
    if let Some(field) = properties.and_then(|fields| named(fields.iter().collect::<Vec<_>>().into_iter(), step)) {
        return allows(root, field, rest, fuel);
    }
    let mut parts = ["allOf", "anyOf", "oneOf"].into_iter().flat_map(list).chain(referred(root, schema)).peekable();
    if parts.peek().is_some() {
        return parts.any(|part| allows(root, part, steps, fuel));
    } else if step.parse::<usize>().is_ok() && may_be("array") {
        let each = schema.get("items").filter(|_| schema.get("prefixItems").is_none());
        return each.is_none_or(|each| allows(root, each, rest, fuel));
    }
    let is_open = match schema.get("additionalProperties") {
        _ if schema.get("patternProperties").is_some() => true,
        Some(others) => *others != false,
        None => properties.is_none() || list("required").any(|name| name == step),
    };
    may_be("object") && is_open
}

/// The schema that this one refers to, or else itself.
pub fn resolved<'a>(root: &'a Value, schema: &'a Value) -> &'a Value {
    referred(root, schema).unwrap_or(schema)
}

fn referred<'a>(root: &'a Value, schema: &Value) -> Option<&'a Value> {
    root.pointer(schema.get("$ref")?.as_str()?.strip_prefix('#')?)
}

/// The least that an answer must be for these paths to be filled from it.
pub fn schema_for(paths: &[Vec<&str>]) -> Value {
    let names: indexmap::IndexSet<&str> = paths.iter().filter_map(|steps| steps.first().copied()).collect();
    match names.iter().all(|name| name.parse::<usize>().is_ok()) {
        true => json!({ "type": "array" }),
        false => json!({ "type": "object", "required": names }),
    }
}
