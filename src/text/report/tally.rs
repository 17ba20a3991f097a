//! How often each value of a choice was given: an `enum` or a boolean, as the answer or as one of its fields.

use indexmap::IndexMap;
use serde_json::Value;

use crate::journal::Run;
use crate::plan::{field, table};
use crate::text::xml::Tag;
use crate::types::shorten;

/// By the path to the choice, then by its value.
#[derive(Default)]
pub struct Tally(IndexMap<Vec<String>, IndexMap<String, usize>>);

impl Tally {
    pub fn new(run: &Run) -> Self {
        let Some(root) = run.plan.stages.last().and_then(|stage| stage.schema.as_ref()) else { return Self::default() };
        let fields = root.get("properties").and_then(Value::as_object).into_iter().flatten();
        let all = [(Vec::new(), root)].into_iter().chain(fields.map(|(name, schema)| (vec![name.clone()], schema)));
        Self(all.filter_map(|(path, schema)| Some((path, choices(root, schema)?))).collect())
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn add(&mut self, answer: &str) {
        for (path, counts) in &mut self.0 {
            let steps: Vec<&str> = path.iter().map(String::as_str).collect();
            let values = field::elements_at(answer, path).or_else(|| Some(vec![field::text_at(answer, &steps)?]));
            for value in values.into_iter().flatten() {
                counts.entry(value).and_modify(|count| *count += 1);
            }
        }
    }

    /// A line for each choice, with its most frequent value first.
    pub fn lines(&self) -> Vec<String> {
        let line = |(path, counts): (&Vec<String>, &IndexMap<String, usize>)| {
            let mut counts: Vec<_> = counts.iter().collect();
            counts.sort_by_key(|(_, count)| std::cmp::Reverse(**count));
            let counts: Vec<String> = counts.iter().map(|(value, count)| format!("{value}: {count}")).collect();
            Tag::new("counts").maybe("field", path.first()).around(&shorten(&counts.join(", "), 1_500))
        };
        self.0.iter().map(line).collect()
    }
}

fn choices(root: &Value, schema: &Value) -> Option<IndexMap<String, usize>> {
    let schema = field::resolved(root, schema);
    let schema = schema.get("items").map_or(schema, |each| field::resolved(root, each));
    let values = match schema.get("enum").and_then(Value::as_array) {
        Some(values) => values.clone(),
        None => (schema.get("type")? == "boolean").then(|| vec![true.into(), false.into()])?,
    };
    let text = |value: &Value| Some((table::text_of(&serde_json::value::to_raw_value(value).ok()?), 0));
    values.iter().map(text).collect()
}
