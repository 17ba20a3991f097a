//! The events that the filter lets through, whole, as a file.

use std::time::{Duration, UNIX_EPOCH};

use serde::Serialize;

use super::{EventView, Flow, Notes, Overview};
use crate::journal::line;
use crate::types::Millis;
use crate::view::answer::without_images;

#[derive(Serialize)]
struct Export<'a> {
    team: Overview<'a>,
    events: Vec<EventView<'a>>,
    notes: Notes<'a>,
}

impl<'a> Flow<'a> {
    pub fn json(self) -> String {
        line(&self.export())
    }

    pub fn markdown(self) -> String {
        let Export { team, events, notes } = self.export();
        let mut text = format!("# Team {}\n\n", team.name);
        for role in team.roles {
            text += &format!("- {}: {}, {}, {} tokens\n", role.name, role.status, role.model, role.tokens);
        }
        for EventView { id, at, mark, from, to, route, status, text: words, answer, .. } in events {
            text += &match mark {
                Some(mark) => format!("\n*{}, {}*\n", mark.replace('_', " "), utc(at)),
                None => format!("\n## {from} → {to}\n\n{id}, {}, {route}, {status}\n", utc(at)),
            };
            text += &quoted(&words);
            text += &quoted(answer.unwrap_or_default());
        }
        for (title, notes) in [("Context", notes.context), ("Memory", notes.memory)] {
            for note in notes {
                text += &format!("\n## {title}: {}\n{}", note.key, quoted(&note.text));
            }
        }
        without_images(&text)
    }

    fn export(self) -> Export<'a> {
        let mut events = Vec::new();
        for &(index, top) in &self.progress.history.layout.borrow().placed {
            events.extend(self.event(index, top));
        }
        Export { team: self.overview(), events, notes: self.notes() }
    }
}

/// In a quotation, a heading or an open code fence cannot pass for part of the document.
fn quoted(text: &str) -> String {
    if text.is_empty() { String::new() } else { format!("\n> {}\n", text.replace('\n', "\n> ")) }
}

fn utc(at: Millis) -> humantime::Rfc3339Timestamp {
    humantime::format_rfc3339_seconds(UNIX_EPOCH + Duration::from_millis(at))
}
