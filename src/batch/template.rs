//! Prompt templates. `{{item}}` is the placeholder; `\{{name}}` keeps any other name as text.

use super::Refusal;

enum Piece<'a> {
    Text(&'a str),
    /// What stands between the braces, as it was written.
    Placeholder(&'a str),
}

fn is_item(name: &str) -> bool {
    name.trim().eq_ignore_ascii_case("item")
}

/// Braces around anything but a bare name, such as `{{ color: red }}` or `${{ matrix.os }}`, are code.
fn placeholder_at(text: &str) -> Option<(&str, &str)> {
    let inside = text.strip_prefix("{{")?;
    let end = inside.find(|c: char| !(c.is_alphanumeric() || "_- \t".contains(c)))?;
    let (name, rest) = inside.split_at_checked(end)?;
    let is_name = name.split_whitespace().count() == 1;
    Some((name, rest.strip_prefix("}}").filter(|_| is_name)?))
}

fn pieces(template: &str) -> Vec<Piece<'_>> {
    let mut pieces = Vec::new();
    let mut start = 0;
    for (at, _) in template.match_indices('{') {
        let (Some(before), Some(here)) = (template.get(start..at), template.get(at..)) else { continue };
        let Some((name, rest)) = placeholder_at(here) else { continue };
        // A backslash before the item is a Windows path, not an escape.
        if let Some(before) = before.strip_suffix('\\').filter(|_| !is_item(name)) {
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

/// Returns a note if a placeholder was written loosely.
pub(super) fn check(template: &str) -> Result<Option<String>, Refusal> {
    let names: Vec<&str> = pieces(template)
        .into_iter()
        .filter_map(|piece| if let Piece::Placeholder(name) = piece { Some(name) } else { None })
        .collect();
    if let Some(unknown) = names.iter().find(|name| !is_item(name)) {
        return Err(Refusal::UnknownColumn(unknown.trim().into()));
    }
    if names.is_empty() {
        return Err(Refusal::NoPlaceholder);
    }
    Ok(names.iter().find(|name| **name != "item").map(|name| format!("Read {{{{{name}}}}} as {{{{item}}}}.")))
}

/// Fills the template in one pass, so braces inside the item stay text.
pub fn fill(template: &str, item: &str) -> String {
    pieces(template).into_iter().map(|piece| if let Piece::Text(text) = piece { text } else { item }).collect()
}
