//! What the lead gets to read: its unread messages, together and in order.

use serde::Serialize;
use tsify::Tsify;

use super::prompts::team as prompts;
use crate::journal::Run;
use crate::journal::team::{MessageKind, Team};
use crate::text::room::Scale;
use crate::text::xml::Tag;
use crate::types::RESULTS_TOOL;
use crate::types::settings::Settings;

#[derive(Debug, Serialize, Tsify)]
pub struct Mail {
    pub text: String,
    /// It holds the messages with numbers below this.
    pub through: usize,
}

/// Whether the lead should be woken for its mail.
pub fn is_due(team: &Team) -> bool {
    let mut unread = team.unread.iter().filter_map(|&message| team.messages.get(message));
    unread.any(|message| message.kind != MessageKind::Aside || team.is_quiet())
}

/// Messages that do not fit `maxResultChars` wait for the lead's next step. The first is whole, however long.
pub fn collect(run: &Run, settings: &Settings) -> Option<Mail> {
    let team = run.team.as_ref()?;
    let scale = Scale::new(settings.max_result_chars.0);
    let (mut body, mut used, mut through) = (String::from("\n"), 0, None);
    for &index in &team.unread {
        let text = prompts::message(&team.messages.get(index)?.letter);
        used += scale.weigh(&text);
        if through.is_some() && used > scale.capacity() {
            break;
        }
        body += &text;
        through = Some(index + 1);
    }
    let text = Tag::new("swarm_mail").with("swarmId", &run.plan.description).around_escaped(&body);
    Some(Mail { text: text.trim_end().into(), through: through? })
}

/// A reply for a tool result that holds `shares` of them. The rest of a longer one can be fetched.
pub fn fitted(reply: &str, run: &Run, task: usize, shares: usize, settings: &Settings) -> String {
    let scale = Scale::new(settings.max_result_chars.0);
    // JSON escapes lengthen the text, and each reply has its own fields.
    let room = (scale.capacity() * 3 / 4 / shares.max(1) as u64).saturating_sub(scale.ascii(170));
    match scale.take(reply, room) {
        start if scale.weigh(reply) > room => {
            format!("{start}… [clipped; whole in {RESULTS_TOOL}(run_id=\"{}\", indexes=[{task}])]", run.plan.id)
        }
        _ => reply.into(),
    }
}
