//! Finds the JSON value in an answer, which models like to wrap in a code fence or a sentence.

use serde_json::value::RawValue;
use serde_json::{Deserializer, Value};

use super::literal;
use crate::types::nesting::{self, MAX_DEPTH};

/// Gives the value's own text, so that no number is retyped, or why there is none.
pub fn only_value<'a>(answer: &'a str, schema: &Value) -> Result<&'a str, String> {
    let invalid = |error| format!("it is not one valid JSON value ({error}).");
    let (mut values, whole) = (Vec::new(), parse(answer));
    match whole {
        Ok(json) => values.push(json),
        Err(_) => collect(answer, &mut values).map_err(invalid)?,
    }
    // A footnote such as [1] is no rival to an object.
    if schema.get("type").is_some_and(|it| it == "object") && values.iter().any(|json| json.starts_with('{')) {
        values.retain(|json| json.contains('{'));
    }
    let Some(last) = values.pop() else { return whole.map_err(invalid) };
    let meaning = |json| serde_json::from_str::<Value>(json).ok();
    let meant = if values.is_empty() { None } else { meaning(last) };
    if nesting::is_too_deep(last) {
        Err(format!("it is nested more than {MAX_DEPTH} levels deep."))
    } else if values.iter().any(|json| *json != last && (meant.is_none() || meaning(json) != meant)) {
        Err("it holds several JSON values that differ. Send only the final one.".into())
    } else {
        Ok(last)
    }
}

fn parse(text: &str) -> serde_json::Result<&str> {
    serde_json::from_str::<&RawValue>(text).map(RawValue::get)
}

/// Broken JSON is an error even beside a valid value, which may be only its draft or one of its parts.
fn collect<'a>(mut text: &'a str, values: &mut Vec<&'a str>) -> serde_json::Result<()> {
    while let Some(rest) = text.find(['{', '[', '`']).and_then(|at| text.get(at..)) {
        let length = if rest.starts_with('`') {
            fenced(rest, values)
        } else {
            match Deserializer::from_str(rest).into_iter::<&RawValue>().next() {
                Some(Ok(json)) => {
                    values.push(json.get());
                    json.get().len()
                }
                Some(Err(error)) if is_meant_as_json(bracketed(rest)) => return Err(error),
                _ => bracketed(rest).len(),
            }
        };
        text = rest.get(length..).unwrap_or_default();
    }
    Ok(())
}

/// Takes a fence that is one value, passes over code in another language, and leaves the rest to be read as prose.
fn fenced<'a>(text: &'a str, values: &mut Vec<&'a str>) -> usize {
    let opening = text.len() - text.trim_start_matches('`').len();
    let Some(code) = literal::code(text).filter(|_| opening >= 3) else { return opening };
    match parse(code.body) {
        Ok(json) => values.push(json),
        Err(_) if code.language.is_empty() || code.language.to_ascii_lowercase().starts_with("json") => return opening,
        Err(_) => {}
    }
    code.length
}

/// From the bracket that opens the text to the one that closes it, or to the end.
fn bracketed(text: &str) -> &str {
    let mut depth = 0;
    let end = text.find(|c| {
        depth += i32::from("{[".contains(c)) - i32::from("}]".contains(c));
        depth == 0
    });
    end.and_then(|end| text.get(..=end)).unwrap_or(text)
}

fn is_meant_as_json(group: &str) -> bool {
    let inside = group.get(1..).unwrap_or_default().trim_start();
    inside.starts_with('"') || ["\":", "':", ": \"", ":\""].iter().any(|sign| group.contains(sign))
}
