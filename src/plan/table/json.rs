//! JSON and JSON Lines. Files are often named for the one and hold the other, so the name only settles doubts.

use std::fmt;

use indexmap::{IndexMap, IndexSet};
use serde::de::{Deserializer as _, SeqAccess, Visitor};
use serde_json::Deserializer;
use serde_json::value::RawValue;

use super::{MAX_COLUMNS, Problem, Table, Wanted, check_columns, members, template, text_of};
use crate::types::nesting::is_too_deep;

/// What a list of plain values is called where the rest of its object only describes it.
const LIST_NAMES: [&str; 8] = ["items", "data", "rows", "records", "results", "values", "entries", "list"];

pub fn read(text: &str, is_named_lines: bool, wanted: Wanted) -> Result<Table, Problem> {
    let is_one_line = is_named_lines && !text.trim().contains('\n');
    let listed = match elements(text, wanted.max_items) {
        Some(list) => Some(list).filter(|list| !is_one_line || list.iter().all(|entry| is_object(entry))),
        None if is_one_line => None,
        None => members(text).map(|object| wrapped(&object, wanted)).transpose()?.flatten(),
    };
    let entries = match listed {
        Some(entries) => entries,
        None => {
            let values = Deserializer::from_str(text).into_iter::<&RawValue>().take(wanted.max_items + 1);
            let values = values.collect::<Result<Vec<_>, _>>();
            values.map_err(|error| Problem::Json { line: error.line(), error: error.to_string() })?
        }
    };
    wanted.check_count(entries.len())?;
    let is_table = entries.first().is_some_and(|entry| is_object(entry));
    let (mut columns, mut items) = (IndexSet::new(), Vec::new());
    for (number, entry) in (1..).zip(entries) {
        if is_object(entry) != is_table {
            return Err(Problem::Mixed(number));
        } else if is_too_deep(entry.get()) {
            return Err(Problem::TooDeep(number));
        } else if columns.len() > MAX_COLUMNS {
            return Err(Problem::TooManyColumns);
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
    Ok(Table { columns, items, ..Table::default() })
}

fn is_object(value: &RawValue) -> bool {
    value.get().starts_with('{')
}

/// The entries of a wrapper such as `{"data": [...]}`, or nothing where the object is itself the one row.
fn wrapped<'a>(object: &IndexMap<String, &'a RawValue>, wanted: Wanted) -> Result<Option<Vec<&'a RawValue>>, Problem> {
    let has_columns = |row: &IndexMap<String, &RawValue>| {
        let has = |name: &String| row.keys().any(|key| template::normal(key) == *name);
        !wanted.columns.is_empty() && wanted.columns.iter().all(has)
    };
    let mut lists = object.iter().filter_map(|(name, value)| Some((name, elements(value.get(), wanted.max_items)?)));
    let Some((name, list)) = lists.next() else { return Ok(None) };
    let first_row = list.first().and_then(|entry| members(entry.get()));
    let is_list = first_row.is_some() || object.len() == 1 || LIST_NAMES.contains(&name.as_str());
    if has_columns(object) && !first_row.as_ref().is_some_and(has_columns) {
        Ok(None)
    } else if is_list && lists.next().is_none() {
        Ok(Some(list))
    } else {
        Err(Problem::RowOrList(name.clone()))
    }
}

/// The elements of a text that is one array. Past `limit` it gives one more, and leaves the rest unread.
fn elements(json: &str, limit: usize) -> Option<Vec<&RawValue>> {
    struct Collect<'a, 'de>(&'a mut Vec<&'de RawValue>, usize);

    impl<'de> Visitor<'de> for Collect<'_, 'de> {
        type Value = ();

        fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
            f.write_str("an array")
        }

        fn visit_seq<A: SeqAccess<'de>>(self, mut array: A) -> Result<(), A::Error> {
            while self.0.len() <= self.1
                && let Some(element) = array.next_element()?
            {
                self.0.push(element);
            }
            Ok(())
        }
    }

    let (mut list, mut reader) = (Vec::new(), Deserializer::from_str(json));
    let is_array = json.trim_start().starts_with('[')
        && reader.deserialize_seq(Collect(&mut list, limit)).and_then(|()| reader.end()).is_ok();
    (is_array || list.len() > limit).then_some(list)
}
