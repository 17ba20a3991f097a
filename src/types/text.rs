/// The start of a text on one line, for labels and messages.
pub fn shorten(text: &str, chars: usize) -> String {
    let mut rest = text.trim().chars().map(|c| if c.is_control() { ' ' } else { c });
    let mut start: String = rest.by_ref().take(chars).collect();
    start.extend(rest.next().map(|_| '…'));
    start
}

/// A list for a message: long catalogs are cut short.
pub fn listed(names: impl IntoIterator<Item = impl ToString>) -> String {
    const SHOWN: usize = 40;
    let mut names: Vec<String> = names.into_iter().map(|name| name.to_string()).collect();
    if names.len() > SHOWN {
        let more = names.split_off(SHOWN).len();
        names.push(format!("and {more} more"));
    }
    if names.is_empty() { "none".into() } else { names.join(", ") }
}
