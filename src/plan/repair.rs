//! Reads arguments as models really write them. Every repair leaves a note for the result.

use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use crate::types::nesting::{MAX_DEPTH, is_too_deep};

/// What models that follow another API's format put around the arguments.
const WRAPPERS: [&str; 5] = ["arguments", "input", "parameters", "args", "params"];

#[derive(Debug, serde::Serialize, thiserror::Error, tsify::Tsify)]
#[serde(rename_all = "camelCase")]
pub enum BadArguments {
    #[error("The arguments are not a JSON object ({0}). Send the call again.")]
    NotAnObject(String),
    #[error("Unknown parameter {name:?}. The parameters are: {known}.")]
    #[serde(rename = "unknownParameter")]
    Unknown { name: String, known: String },
    #[error("The parameter {0} is given twice, under two spellings. Send it once.")]
    Twice(&'static str),
    #[error("{name} must be {expected}, but it is text that is not valid JSON ({problem}). Send it as {expected}.")]
    NotJson { name: &'static str, expected: &'static str, problem: String },
    #[error("The arguments are nested more than {MAX_DEPTH} levels deep. Flatten them; a schema can use $defs.")]
    #[serde(rename = "nestedArguments")]
    TooDeep,
    #[error("Invalid {path}: {problem}.")]
    Invalid { path: String, problem: String },
}

#[derive(Clone, Copy, PartialEq)]
pub enum Shape {
    /// Text whose surrounding space counts.
    Prose,
    Name,
    Number,
    Flag,
    List,
    Object,
    /// Taken as it is, even when empty.
    Any,
}

pub type Parameters = [(&'static str, Shape)];

/// Gives each parameter its proper name and shape, and drops the empty ones.
pub fn repair(
    value: Value,
    parameters: &Parameters,
    notes: &mut Vec<String>,
) -> Result<Map<String, Value>, BadArguments> {
    let mut repaired = Map::new();
    let mut empty = Vec::new();
    for (key, value) in entries(value, parameters, notes)? {
        let parameter = parameter(parameters, &key);
        if is_empty(&value) && parameter.is_none_or(|(_, shape)| *shape != Shape::Any) {
            empty.push(key);
            continue;
        }
        let Some(&(name, shape)) = parameter else {
            let known: Vec<&str> = parameters.iter().map(|(name, _)| *name).collect();
            return Err(BadArguments::Unknown { name: key, known: known.join(", ") });
        };
        if name != key {
            notes.push(format!("Read {key} as {name}."));
        }
        let value = reshape(name, shape, value, notes)?;
        if is_deeper_than(MAX_DEPTH - 1, &value) {
            return Err(BadArguments::TooDeep);
        } else if repaired.insert(name.into(), value).is_some() {
            return Err(BadArguments::Twice(name));
        }
    }
    if !empty.is_empty() {
        notes.push(format!("Ignored as empty: {}.", empty.join(", ")));
    }
    Ok(repaired)
}

fn parameter<'a>(parameters: &'a Parameters, key: &str) -> Option<&'a (&'static str, Shape)> {
    parameters.iter().find(|(name, _)| loosely(name) == loosely(key))
}

/// The arguments as they were named, taken out of any string or wrapper.
fn entries(value: Value, parameters: &Parameters, notes: &mut Vec<String>) -> Result<Map<String, Value>, BadArguments> {
    let mut given = match value {
        Value::Object(given) => given,
        Value::Null => Map::new(),
        Value::String(text) if text.trim().is_empty() => Map::new(),
        Value::String(text) if is_too_deep(&text) => return Err(BadArguments::TooDeep),
        Value::String(text) => {
            notes.push("Read the arguments from a JSON string.".into());
            serde_json::from_str(&text).map_err(|error| BadArguments::NotAnObject(error.to_string()))?
        }
        _ => return Err(BadArguments::NotAnObject("they have no parameter names".into())),
    };
    let is_wrapper = |key: &str, value: &Value| {
        let is_object = value.is_object() || value.as_str().is_some_and(|text| text.trim_start().starts_with('{'));
        is_object && WRAPPERS.contains(&loosely(key).as_str()) && parameter(parameters, key).is_none()
    };
    let wrapper = given.iter().find(|(key, value)| is_wrapper(key, value)).map(|(key, _)| key.clone());
    let Some((wrapper, inside)) = wrapper.and_then(|key| given.shift_remove_entry(&key)) else { return Ok(given) };
    notes.push(format!("Took the arguments out of {wrapper}."));
    // Beside a wrapper, this is the tool's name.
    given.shift_remove("name");
    let mut inside = entries(inside, parameters, notes)?;
    for (key, value) in given {
        match (inside.get(&key), parameter(parameters, &key)) {
            (None, _) => _ = inside.insert(key, value),
            (Some(same), Some((name, _))) if *same != value && !is_empty(&value) => {
                return Err(BadArguments::Twice(name));
            }
            _ => {}
        }
    }
    Ok(inside)
}

fn is_deeper_than(levels: usize, value: &Value) -> bool {
    match value {
        Value::Array(list) => levels == 0 || list.iter().any(|inner| is_deeper_than(levels - 1, inner)),
        Value::Object(map) => levels == 0 || map.values().any(|inner| is_deeper_than(levels - 1, inner)),
        _ => false,
    }
}

pub fn typed<T: DeserializeOwned>(repaired: Map<String, Value>) -> Result<T, BadArguments> {
    serde_path_to_error::deserialize(Value::Object(repaired))
        .map_err(|error| BadArguments::Invalid { path: error.path().to_string(), problem: error.inner().to_string() })
}

pub fn is_empty(value: &Value) -> bool {
    match value {
        Value::Null => true,
        Value::String(text) => matches!(text.trim(), "" | "null"),
        Value::Array(list) => list.is_empty(),
        Value::Object(map) => map.is_empty(),
        Value::Bool(_) | Value::Number(_) => false,
    }
}

pub(super) fn loosely(name: &str) -> String {
    name.to_lowercase().replace(['_', '-', ' '], "")
}

fn reshape(name: &'static str, shape: Shape, value: Value, notes: &mut Vec<String>) -> Result<Value, BadArguments> {
    let expected = match shape {
        Shape::List => "a list",
        Shape::Object => "an object",
        Shape::Number => "a number",
        Shape::Flag => "true or false",
        Shape::Prose | Shape::Name | Shape::Any => "text",
    };
    let reshaped = match (shape, value) {
        (Shape::Name, Value::String(text)) => return Ok(text.trim().into()),
        (Shape::Name | Shape::Prose, Value::Number(number)) => number.to_string().into(),
        (Shape::Flag, Value::String(text)) if let Ok(flag) = text.trim().to_lowercase().parse::<bool>() => flag.into(),
        (Shape::List | Shape::Object, Value::String(text)) if is_too_deep(&text) => return Err(BadArguments::TooDeep),
        (Shape::List | Shape::Object | Shape::Number, Value::String(text)) => serde_json::from_str(&text)
            .map_err(|error| BadArguments::NotJson { name, expected, problem: error.to_string() })?,
        (_, value) => return Ok(value),
    };
    notes.push(format!("Converted {name} to {expected}."));
    Ok(reshaped)
}
