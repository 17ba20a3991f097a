//! The arguments of `swarm_results`.

use serde::Deserialize;
use serde_json::Value;

use super::CallError;
use super::repair::{self, BadArguments, Parameters, Shape};
use crate::journal::Outcome;
use crate::types::{is_run_id, is_team_id};

// The field comments are the parameter descriptions that the model reads.
#[derive(Debug, Deserialize)]
#[cfg_attr(feature = "schemars", derive(schemars::JsonSchema))]
pub struct Query {
    /// Leave out to list the runs.
    pub run_id: Option<String>,
    pub outcome: Option<Outcome>,
    /// Task positions, from 0.
    #[serde(default)]
    pub indexes: Vec<usize>,
    /// From the page before. Repeat the other parameters with it.
    pub cursor: Option<String>,
}

const PARAMETERS: &Parameters =
    &[("run_id", Shape::Name), ("outcome", Shape::Name), ("indexes", Shape::List), ("cursor", Shape::Name)];

impl Query {
    pub fn read(value: Value) -> Result<Self, CallError> {
        let mut given = repair::repair(value, PARAMETERS, &mut Vec::new())?;
        if let Some(indexes) = given.get_mut("indexes") {
            let list = if let Value::Array(list) = indexes { std::mem::take(list) } else { vec![indexes.take()] };
            let number = |entry: Value| {
                entry.as_str().and_then(|text| text.trim().parse::<u64>().ok()).map_or(entry, Value::from)
            };
            *indexes = list.into_iter().map(number).collect();
        }
        let query: Self = repair::typed(given)?;
        match &query.run_id {
            Some(run) if !is_run_id(run) && !is_team_id(run) => Err(CallError::UnknownRun(run.clone())),
            _ => query.position().map(|_| query),
        }
    }

    /// The row or run to start at, and the byte within that row's text.
    pub fn position(&self) -> Result<(usize, usize), CallError> {
        let cursor = self.cursor.as_deref().unwrap_or("0");
        let (index, offset) = cursor.split_once(':').unwrap_or((cursor, "0"));
        index.parse().ok().zip(offset.parse().ok()).ok_or_else(bad_cursor)
    }
}

pub fn invalid(path: &str, problem: String) -> CallError {
    BadArguments::Invalid { path: path.into(), problem }.into()
}

pub fn bad_cursor() -> CallError {
    invalid("cursor", "copy it from the page before, or leave it out to start again".into())
}
