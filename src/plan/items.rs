//! Where a call's items come from: a list, a glob, a file, or the angles or parts of an objective.

use indexmap::IndexMap;

use super::arguments::{Item, Mode};
use super::table::Table;
use super::{Arguments, Call, CallError};
use crate::types::settings::Settings;
use crate::types::{listed, shorten};

const ANGLES: &str = include_str!("modes/angles.md");

#[derive(Default)]
pub struct Items {
    pub list: Vec<Item>,
    pub columns: Vec<String>,
    /// The template of a mode that needs none from the caller.
    pub template: Option<&'static str>,
}

fn plain(items: impl IntoIterator<Item = String>) -> Vec<Item> {
    items.into_iter().map(|item| Item { item, ..Item::default() }).collect()
}

pub fn gather(
    arguments: &Arguments,
    call: &Call,
    table: Option<Table>,
    settings: &Settings,
    notes: &mut Vec<String>,
) -> Result<Items, CallError> {
    let Arguments { items, items_glob, items_file, angles, tasks, workers, objective, .. } = arguments;
    let sources = [
        ("items", !items.is_empty(), Mode::Kimi),
        ("items_glob", items_glob.is_some(), Mode::Kimi),
        ("items_file", items_file.is_some(), Mode::Kimi),
        ("angles", !angles.is_empty(), Mode::Explore),
        ("tasks", !tasks.is_empty(), Mode::Divide),
    ];
    let mut given = sources.into_iter().filter(|(_, is_given, _)| *is_given);
    let source = given.next();
    if let Some(((first, ..), (second, ..))) = source.zip(given.next()) {
        return Err(CallError::TwoSources(first, second));
    }
    let mode =
        arguments.mode.or(source.map(|(.., mode)| mode)).or(workers.map(|_| Mode::Explore)).unwrap_or(Mode::Kimi);
    let template = match mode {
        Mode::Kimi => None,
        _ if objective.is_none() => return Err(CallError::NoObjective),
        Mode::Explore => Some(include_str!("modes/explore.md").trim_ascii_end()),
        Mode::Divide => Some(include_str!("modes/divide.md").trim_ascii_end()),
    };
    let mut found = Items { template, ..Items::default() };
    if let Some(name) = items_file {
        let table = table.ok_or(CallError::TooFewItems(0))?;
        notes.push(describe(name, &table));
        (found.list, found.columns) = (plain(table.items), table.columns);
    } else if let Some(glob) = items_glob {
        if call.globbed.is_empty() {
            notes.push(format!(
                "items_glob {glob:?} matches no file that .gitignore allows. It starts at the workspace; ** crosses folders."
            ));
        }
        found.list = plain(call.globbed.iter().cloned());
    } else {
        found.list = [items, angles, tasks].into_iter().flatten().cloned().collect();
        refuse_duplicates(&found.list, source.map_or("items", |(name, ..)| name))?;
    }
    if source.is_none() && mode == Mode::Explore {
        found.list = plain(stock_angles(workers.unwrap_or(settings.default_workers).count()));
    }
    Ok(found)
}

/// Says how a file was understood, since its encoding and its header had to be guessed.
fn describe(name: &str, Table { columns, items, skipped, encoding, sheet }: &Table) -> String {
    let (count, names) = (items.len(), listed(columns.iter().map(|name| shorten(name, 120))));
    let plural = if count == 1 { "" } else { "s" };
    let titles =
        if *skipped > 0 { format!(" The {skipped} rows above its header were left out.") } else { String::new() };
    let how = sheet.as_ref().map_or(format!(" as {encoding}"), |sheet| format!(", sheet {:?}", shorten(sheet, 60)));
    match columns.is_empty() {
        true => format!("Read {count} item{plural} of {name}{how}."),
        false => format!("Read {count} row{plural} of {name}{how}, with the columns {names}.{titles}"),
    }
}

fn stock_angles(count: usize) -> impl Iterator<Item = String> {
    let passes = (1..).flat_map(|pass| ANGLES.lines().map(move |angle| (pass, angle)));
    passes.take(count).map(|(pass, angle)| match pass {
        1 => angle.into(),
        _ => format!("{angle} (pass {pass}: look where a first pass would not)"),
    })
}

/// One template fills all prompts, so two are equal exactly when their items are.
fn refuse_duplicates(items: &[Item], list: &'static str) -> Result<(), CallError> {
    let mut seen = IndexMap::new();
    for (second, Item { item, .. }) in items.iter().enumerate() {
        if let Some(first) = seen.insert(item, second) {
            return Err(CallError::Duplicate { list, first, second, item: shorten(item, 80) });
        }
    }
    Ok(())
}
