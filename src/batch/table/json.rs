use indexmap::IndexSet;
use serde_json::value::RawValue;

use super::{Problem, Table, check_columns, members, text_of};

/// Reads JSON Lines and JSON alike, since files are often named for the one and hold the other.
pub fn read(text: &str) -> Result<Table, Problem> {
    let values = serde_json::Deserializer::from_str(text).into_iter::<&RawValue>().collect::<Result<Vec<_>, _>>();
    let values = values.map_err(|error| Problem::Json { line: error.line(), error: error.to_string() })?;
    let entries = match values.as_slice() {
        [only] => array_in(only).ok_or(Problem::NoArray)?,
        _ => values,
    };
    let is_table = entries.first().is_some_and(|entry| is_object(entry));
    let (mut columns, mut items) = (IndexSet::new(), Vec::new());
    for (number, entry) in (1..).zip(entries) {
        if is_object(entry) != is_table {
            return Err(Problem::Mixed(number));
        }
        match members(entry.get()) {
            Some(row) => {
                items.push(serde_json::to_string(&row).unwrap_or_default());
                columns.extend(row.into_keys());
            }
            None => items.extend(Some(text_of(entry)).filter(|text| !text.trim().is_empty())),
        }
    }
    let columns: Vec<String> = columns.into_iter().collect();
    check_columns(&columns)?;
    Ok(Table { columns, items, skipped: 0 })
}

fn is_object(value: &RawValue) -> bool {
    value.get().starts_with('{')
}

/// The array itself, or the one in a wrapper such as `{"data": [...]}`.
fn array_in(value: &RawValue) -> Option<Vec<&RawValue>> {
    let Some(wrapper) = members(value.get()) else { return serde_json::from_str(value.get()).ok() };
    let mut arrays = wrapper.into_values().filter_map(|member| serde_json::from_str(member.get()).ok());
    arrays.next().filter(|_| arrays.next().is_none())
}
