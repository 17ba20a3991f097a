//! Finds the JSON value in an answer, which models like to wrap in a code fence or a sentence.

use serde_json::value::RawValue;

/// Gives the value's own text, so that no number is retyped, or why there is none.
pub fn json(answer: &str) -> Result<&str, String> {
    let parse = |text| serde_json::from_str::<&RawValue>(text).map(RawValue::get);
    let whole = match parse(answer) {
        Ok(json) => return Ok(json),
        Err(error) => error,
    };
    let fenced = answer.split_once("```").and_then(|(_, rest)| Some(rest.rsplit_once("```")?.0));
    let fenced = fenced.map(|code| code.trim_start_matches("json"));
    let bracketed = answer.find(['{', '[']).zip(answer.rfind(['}', ']'])).and_then(|(from, to)| answer.get(from..=to));
    let mut attempts = fenced.into_iter().chain(bracketed).map(parse);
    let first = attempts.next().unwrap_or(Err(whole));
    first.or_else(|error| attempts.find_map(Result::ok).ok_or(format!("it is not one valid JSON value ({error}).")))
}
