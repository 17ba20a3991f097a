//! The envelope's markup. Only what could pass for one of its own tags is escaped, so code stays readable.

use std::borrow::Cow;
use std::fmt::Display;

/// Escaped in any case, as is any name that starts with `swarm_`: nothing else is called so.
const OWN_TAGS: [&str; 5] = ["agent_swarm_result", "agent_swarm_runs", "subagent", "resume_hint", "subagents"];
/// Escaped only as we write them, so that `Vec<Run>` stays as it is.
const COMMON_TAGS: [&str; 8] = ["counts", "projection", "summary", "run", "note", "omitted", "next_page", "synthesis"];

/// Whether `rest`, which follows a `<`, would make that one of our tags.
pub fn opens_tag(rest: &str) -> bool {
    is_ours(&name_in(rest))
}

fn name_in(rest: &str) -> String {
    let rest = rest.trim_start_matches(|c: char| c == '/' || c.is_whitespace());
    rest.chars().take_while(|c| c.is_ascii_alphanumeric() || matches!(c, '_' | '-')).take(32).collect()
}

fn is_ours(name: &str) -> bool {
    let lower = name.to_ascii_lowercase();
    COMMON_TAGS.contains(&name) || OWN_TAGS.contains(&lower.as_str()) || lower.starts_with("swarm_")
}

pub fn text(raw: &str) -> Cow<'_, str> {
    escape_tags(raw, is_ours)
}

pub fn escape_tags(raw: &str, is_reserved: fn(&str) -> bool) -> Cow<'_, str> {
    if !raw.contains('<') {
        return raw.into();
    }
    let mut pieces = raw.split('<');
    let mut escaped = String::from(pieces.next().unwrap_or_default());
    for piece in pieces {
        escaped.push_str(if is_reserved(&name_in(piece)) { "&lt;" } else { "<" });
        escaped.push_str(piece);
    }
    escaped.into()
}

#[derive(Clone)]
pub struct Tag {
    name: &'static str,
    attributes: String,
}

impl Tag {
    pub fn new(name: &'static str) -> Self {
        Self { name, attributes: String::new() }
    }

    pub fn with(mut self, name: &str, value: impl Display) -> Self {
        let value =
            value.to_string().replace('&', "&amp;").replace('"', "&quot;").replace('<', "&lt;").replace('>', "&gt;");
        self.attributes += &format!(" {name}=\"{value}\"");
        self
    }

    pub fn maybe(self, name: &str, value: Option<impl Display>) -> Self {
        value.into_iter().fold(self, |tag, value| tag.with(name, value))
    }

    pub fn empty(&self) -> String {
        format!("<{}{}/>\n", self.name, self.attributes)
    }

    pub fn around(&self, raw: &str) -> String {
        self.around_escaped(&text(raw))
    }

    pub fn around_escaped(&self, escaped: &str) -> String {
        format!("<{0}{1}>{escaped}</{0}>\n", self.name, self.attributes)
    }
}

pub fn envelope(name: &str, lines: &str) -> String {
    format!("<{name}>\n{lines}</{name}>")
}
