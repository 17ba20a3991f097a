//! The reply to a request that several rows share: one JSON object from each row's id to its answer.

use std::fmt;

use serde::de::{Deserializer as _, MapAccess, Visitor};
use serde_json::value::RawValue;
use serde_json::{Deserializer, json};

use super::{Expected, Judgement, json, judge, without_reasoning};
use crate::plan::table::text_of;

/// The ids are not consecutive, so a model that counts the rows for itself cannot hit on another row's.
pub fn id(place: usize) -> String {
    (101 + 7 * place).to_string()
}

/// Each row's answer, where it has exactly one. Under a schema it has yet to be validated.
pub fn answers(message: &str, rows: usize, expected: Expected) -> Vec<Option<String>> {
    let text = without_reasoning(message);
    let object = json::only_value(&text, &json!({ "type": "object" })).unwrap_or_default();
    let members = Deserializer::from_str(object).deserialize_map(Members).unwrap_or_default();
    let ids: Vec<String> = (0..rows).map(id).collect();
    let given = |id: &String| members.iter().filter(|(key, _)| key.trim() == id).map(|(_, it)| *it).collect();
    let given: Vec<Vec<&RawValue>> = ids.iter().map(given).collect();
    // An id of its own making in place of one of ours: the others may have slipped too.
    let has_slipped = given.iter().any(Vec::is_empty) && given.iter().map(Vec::len).sum::<usize>() < members.len();
    let answer = |values: &Vec<&RawValue>| {
        let [value] = values.as_slice() else { return None };
        let text = if expected.schema.is_some() { value.get().into() } else { text_of(value) };
        match judge(&text, expected) {
            Judgement::Answer(answer) if !has_slipped => Some(answer),
            _ => None,
        }
    };
    given.iter().map(answer).collect()
}

/// Keeps both members where two have the same key.
struct Members;

impl<'de> Visitor<'de> for Members {
    type Value = Vec<(String, &'de RawValue)>;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut object: A) -> Result<Self::Value, A::Error> {
        std::iter::from_fn(|| object.next_entry().transpose()).collect()
    }
}
