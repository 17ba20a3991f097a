//! Prompt templates. A name in double braces is a placeholder; `\{{name}}` keeps a name that means nothing as text.

use super::Refusal;

pub const ITEM: &str = "item";
pub const RESULT: &str = "result";
const LONGEST_NAME: usize = 120;

enum Piece<'a> {
    Text(&'a str),
    /// What stands between the braces, as it was written.
    Placeholder(&'a str),
}

/// Names match without regard to case, or to how their words are joined.
pub fn normal(name: &str) -> String {
    let words = name.split(|c: char| c.is_whitespace() || c == '_' || c == '-').filter(|word| !word.is_empty());
    words.collect::<Vec<_>>().join(" ").to_lowercase()
}

/// Braces around anything else, such as `{{ color: red }}` or `${{ matrix.os }}`, are code unless they name a column.
fn is_plain_name(name: &str) -> bool {
    !name.trim().is_empty() && name.chars().all(|c| c.is_alphanumeric() || "_- ".contains(c))
}

fn braces_at(text: &str) -> Option<(&str, &str)> {
    let inside = text.strip_prefix("{{")?;
    let (end, _) = inside.char_indices().take(LONGEST_NAME).find(|(_, c)| "{}\n".contains(*c))?;
    let (name, rest) = inside.split_at_checked(end)?;
    Some((name, rest.strip_prefix("}}")?))
}

fn pieces<'a>(template: &'a str, is_known: &dyn Fn(&str) -> bool) -> Vec<Piece<'a>> {
    let mut pieces = Vec::new();
    let mut start = 0;
    for (at, _) in template.match_indices('{') {
        let (Some(before), Some(here)) = (template.get(start..at), template.get(at..)) else { continue };
        let Some((name, rest)) = braces_at(here).filter(|(name, _)| is_plain_name(name) || is_known(name)) else {
            continue;
        };
        // A backslash before a known name is a Windows path, not an escape.
        if let Some(before) = before.strip_suffix('\\').filter(|_| !is_known(name)) {
            pieces.push(Piece::Text(before));
            start = at;
        } else {
            pieces.extend([Piece::Text(before), Piece::Placeholder(name)]);
            start = template.len() - rest.len();
        }
    }
    pieces.extend(template.get(start..).map(Piece::Text));
    pieces
}

fn placeholders<'a>(template: &'a str, is_known: &dyn Fn(&str) -> bool) -> Vec<&'a str> {
    let name = |piece| if let Piece::Placeholder(name) = piece { Some(name) } else { None };
    pieces(template, is_known).into_iter().filter_map(name).collect()
}

/// The columns that a template seems to ask for, before any table is read.
pub(super) fn columns(template: &str) -> Vec<String> {
    placeholders(template, &|_| false).into_iter().map(normal).filter(|name| name != ITEM).collect()
}

/// Returns a note if `{{item}}` was written loosely.
pub(super) fn check(template: &str, known: &[&str]) -> Result<Option<String>, Refusal> {
    let is_known = |name: &str| known.iter().any(|known| normal(known) == normal(name));
    let names = placeholders(template, &is_known);
    if let Some(unknown) = names.iter().find(|name| !is_known(name)) {
        let known = known.iter().map(|name| format!("{{{{{name}}}}}"));
        return Err(Refusal::UnknownColumn { name: unknown.trim().into(), known: crate::report::listed(known) });
    }
    if names.is_empty() {
        return Err(Refusal::NoPlaceholder);
    }
    let loose = names.iter().find(|name| normal(name) == ITEM && **name != ITEM);
    Ok(loose.map(|name| format!("Read {{{{{name}}}}} as {{{{item}}}}.")))
}

/// Fills the template in one pass, so braces inside a value stay text. The first value of a name counts.
pub fn fill(template: &str, values: &[(&str, &str)]) -> String {
    let names: Vec<String> = values.iter().map(|(name, _)| normal(name)).collect();
    let value = |name: &str| Some(values.get(names.iter().position(|known| *known == normal(name))?)?.1);
    let text = |piece| match piece {
        Piece::Text(text) => text,
        Piece::Placeholder(name) => value(name).unwrap_or_default(),
    };
    pieces(template, &|name| value(name).is_some()).into_iter().map(text).collect()
}
