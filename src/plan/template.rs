//! Prompt templates. A name in double braces is a placeholder; `\{{name}}` keeps a name that means nothing as text.

use serde_json::Value;

use super::{CallError, field, table};
use crate::types::{listed, shorten};

pub const ITEM: &str = "item";
pub const RESULT: &str = "result";
const LONGEST_NAME: usize = 120;

/// A pair of double braces, with what stands between them as it was written.
struct Braces<'a> {
    at: usize,
    name: &'a str,
    before: Option<char>,
}

impl Braces<'_> {
    /// Whether it was meant to be filled. `{{ color: red }}`, `{{ user.name }}` and `${{ matrix.os }}` are code.
    fn is_placeholder(&self, known: &[&str]) -> bool {
        let name = self.name.trim();
        let holds_only = |signs: &str| name.chars().all(|c| c.is_alphanumeric() || signs.contains(c));
        let is_known = |word: &str| [ITEM, RESULT].iter().chain(known).any(|known| normal(known) == normal(word));
        let mut words = name.split(['.', '[', '|', '?']);
        let names_ours = words.next().is_some_and(is_known) || (holds_only("_.") && words.any(is_known));
        let is_tight = name == self.name && name.starts_with(char::is_alphanumeric) && holds_only("_- .[]()/?%#&");
        let is_expression = self.before == Some('$') && !(is_tight && names_ours);
        !name.is_empty() && (holds_only("_- ") || (!is_expression && (names_ours || is_tight)))
    }

    fn is_escaped(&self) -> bool {
        self.before == Some('\\')
    }
}

/// Names match without regard to case, or to how their words are joined.
pub fn normal(name: &str) -> String {
    let words = name.split(|c: char| c.is_whitespace() || c == '_' || c == '-').filter(|word| !word.is_empty());
    words.collect::<Vec<_>>().join(" ").to_lowercase()
}

fn braces(template: &str) -> impl Iterator<Item = Braces<'_>> {
    template.match_indices('{').filter_map(|(at, _)| {
        let (before, here) = template.split_at_checked(at)?;
        let inside = here.strip_prefix("{{")?;
        let (end, _) = inside.char_indices().take(LONGEST_NAME).find(|(_, c)| "{}\n".contains(*c))?;
        let (name, rest) = inside.split_at_checked(end)?;
        rest.starts_with("}}").then(|| Braces { at, name, before: before.chars().next_back() })
    })
}

/// Which of the known names a placeholder begins with, and its path from there. A column may have a dot in its name.
fn resolve<'a>(name: &'a str, known: &[&str]) -> Option<(usize, Vec<&'a str>)> {
    let place = |name: &str| known.iter().position(|known| normal(known) == normal(name));
    place(name).map(|place| (place, Vec::new())).or_else(|| {
        let (root, path) = name.split_at_checked(name.find(['.', '['])?)?;
        Some((place(root)?, field::steps(path)?))
    })
}

/// The columns that a template seems to ask for, before any table is read.
pub(super) fn columns(template: &str) -> Vec<String> {
    let names = braces(template).filter(|it| !it.is_escaped() && it.is_placeholder(&[]));
    let column = |Braces { name, .. }| match resolve(name, &[ITEM]) {
        Some((_, steps)) => steps.first().map(|column| normal(column)),
        None => (!name.contains(['.', '[', '|'])).then(|| normal(name)),
    };
    names.filter_map(column).collect()
}

/// What a stage's template can be filled from.
pub(super) struct Sources<'a> {
    pub columns: &'a [String],
    pub items: &'a [&'a str],
    /// The schema of the stage before, if there is such a stage.
    pub previous: Option<&'a mut Option<Value>>,
    pub for_each: Option<&'a [String]>,
}

/// Refuses what cannot be filled. If a field of `{{result}}` is used and the stage before has no schema, it gets one.
pub(super) fn check(template: &str, sources: Sources, notes: &mut Vec<String>) -> Result<(), CallError> {
    let Sources { columns, items, previous, for_each } = sources;
    let known = names(columns, previous.is_some());
    let (mut is_used, mut result_paths) = (false, Vec::new());
    for braces in braces(template) {
        let name = braces.name;
        let refusal = match resolve(name, &known) {
            Some((_, steps)) if steps.is_empty() => None,
            Some((1, steps)) if let Some(schema) = &previous => {
                let element = for_each.into_iter().flat_map(|path| path.iter().map(String::as_str).chain(["0"]));
                let steps: Vec<&str> = element.chain(steps).collect();
                let is_allowed = schema.as_ref().is_none_or(|schema| field::is_allowed(schema, &steps));
                result_paths.push(steps);
                (!is_allowed).then(|| CallError::UnknownField(name.trim().into()))
            }
            _ if items.iter().any(|item| value(name, &values(columns, item, None)).is_some()) => None,
            _ => {
                let known = listed(known.iter().map(|name| format!("{{{{{}}}}}", shorten(name, LONGEST_NAME))));
                Some(CallError::UnknownColumn { name: name.trim().into(), known })
            }
        };
        match refusal {
            None => is_used = true,
            Some(refusal) if !braces.is_escaped() && braces.is_placeholder(&known) => return Err(refusal),
            Some(_) => {}
        }
        let note = format!("Read {{{{{name}}}}} as {{{{item}}}}.");
        if normal(name) == ITEM && name != ITEM && !notes.contains(&note) {
            notes.push(note);
        }
    }
    if let Some(schema @ None) = previous.filter(|_| !result_paths.is_empty()) {
        let schema = schema.insert(field::schema_for(&result_paths));
        notes.push(format!("A stage had no output_schema, and the next uses its fields, so it was given {schema}."));
    }
    if is_used { Ok(()) } else { Err(CallError::NoPlaceholder) }
}

fn names(columns: &[String], has_result: bool) -> Vec<&str> {
    [ITEM].into_iter().chain(has_result.then_some(RESULT)).chain(columns.iter().map(String::as_str)).collect()
}

/// What an item's templates are filled from. `result` is its answer from the stage before.
pub fn values<'a>(columns: &'a [String], item: &str, result: Option<&str>) -> Vec<(&'a str, String)> {
    let own = [(ITEM, item.into())].into_iter().chain(result.map(|result| (RESULT, result.into())));
    own.chain(table::cells(columns, item)).collect()
}

fn value(name: &str, values: &[(&str, impl AsRef<str>)]) -> Option<String> {
    let (place, steps) = resolve(name, &values.iter().map(|(name, _)| *name).collect::<Vec<_>>())?;
    let text = values.get(place)?.1.as_ref();
    if steps.is_empty() { Some(text.into()) } else { field::text_at(text, &steps) }
}

/// Each placeholder of the template, once, with its text.
pub fn used<'a>(template: &'a str, values: &[(&str, impl AsRef<str>)]) -> Vec<(&'a str, String)> {
    let known: Vec<&str> = values.iter().map(|(name, _)| *name).collect();
    let names: indexmap::IndexSet<&str> = braces(template).map(|braces| braces.name.trim()).collect();
    let ours = names.into_iter().filter(|name| resolve(name, &known).is_some());
    ours.map(|name| (name, value(name, values).unwrap_or_default())).collect()
}

/// Fills the template in one pass, so braces inside a value stay text. The first value of a name counts. A field that
/// this item or answer lacks is empty, as an empty cell is.
pub fn fill(template: &str, values: &[(&str, impl AsRef<str>)]) -> String {
    fill_with(template, values, |text| text)
}

/// `write` gives what stands in the place of each value.
pub fn fill_with(
    template: &str,
    values: &[(&str, impl AsRef<str>)],
    mut write: impl FnMut(String) -> String,
) -> String {
    let known: Vec<&str> = values.iter().map(|(name, _)| *name).collect();
    let (mut filled, mut from) = (String::new(), 0);
    for braces in braces(template) {
        let (before, is_placeholder) = (template.get(from..braces.at), || braces.is_placeholder(&known));
        let is_missing = || !braces.is_escaped() && resolve(braces.name, &known).is_some() && is_placeholder();
        // A backslash before what can be filled is a Windows path, not an escape.
        if let Some(text) = value(braces.name, values).or_else(|| is_missing().then(String::new)) {
            filled.extend(before.into_iter().chain([write(text).as_str()]));
            from = braces.at + braces.name.len() + "{{}}".len();
        } else if braces.is_escaped() && is_placeholder() {
            filled.extend(before.and_then(|text| text.strip_suffix('\\')));
            from = braces.at;
        }
    }
    filled + template.get(from..).unwrap_or_default()
}
