//! `items[].id` and `items[].after`: from names to the edges of the run's graph.

use indexmap::{IndexMap, IndexSet};
use serde_json::{Map, Value};

use super::CallError;
use super::arguments::Item;
use crate::journal::{TaskPlan, needs};
use crate::types::{listed, shorten};

/// Models give ids as numbers, and a single need without its list.
pub(super) fn repair(item: &mut Map<String, Value>) {
    let as_text = |name: &mut Value| *name = if name.is_number() { name.to_string().into() } else { name.take() };
    if let Some(id) = item.get_mut("id") {
        as_text(id);
    }
    if let Some(after) = item.get_mut("after") {
        if !after.is_array() {
            *after = vec![after.take()].into();
        }
        after.as_array_mut().into_iter().flatten().for_each(as_text);
    }
}

/// `items` are the last of `tasks`. An item without an id goes by its text.
pub(super) fn link(tasks: &mut [TaskPlan], items: &[Item]) -> Result<(), CallError> {
    if items.iter().all(|item| item.id.is_none() && item.after.is_empty()) {
        return Ok(());
    }
    let first = tasks.len() - items.len();
    let mut named = IndexMap::new();
    for (index, id) in items.iter().enumerate().filter_map(|(index, item)| Some((index, item.id.as_ref()?))) {
        if let Some(other) = named.insert(id.trim(), index) {
            return Err(CallError::DuplicateId { first: other, second: index, id: shorten(id, 80) });
        }
    }
    let known = listed(named.keys().map(|id| shorten(id, 80)));
    let texts: Vec<String> = tasks.iter().skip(first).map(|task| task.item.trim().into()).collect();
    for (index, text) in texts.iter().enumerate() {
        named.entry(text).or_insert(index);
    }
    for (index, (task, item)) in tasks.iter_mut().skip(first).zip(items).enumerate() {
        let find = |name: &String| {
            let unknown = || CallError::UnknownId { index, name: shorten(name, 80), known: known.clone() };
            named.get(name.trim()).map(|found| first + found).ok_or_else(unknown)
        };
        task.after = item.after.iter().map(find).collect::<Result<IndexSet<_>, _>>()?.into_iter().collect();
        task.id = item.id.as_ref().map(|id| id.trim().into());
    }
    cycle(tasks).map_or(Ok(()), |names| Err(CallError::Cycle(names)))
}

fn cycle(tasks: &[TaskPlan]) -> Option<String> {
    let ordered: IndexSet<usize> = needs::in_order(tasks).into_iter().collect();
    let is_stuck = |index: &usize| !ordered.contains(index);
    let (mut path, mut at) = (IndexSet::new(), (0..tasks.len()).find(is_stuck)?);
    while path.insert(at) {
        at = tasks.get(at)?.after.iter().copied().find(is_stuck)?;
    }
    let around = path.iter().skip_while(|index| **index != at).take(20).chain([&at]);
    Some(around.filter_map(|index| Some(tasks.get(*index)?.name())).collect::<Vec<_>>().join(" after "))
}
