//! What a role is told. Whatever others wrote stands inside tags that it cannot close.

use serde_json::Value;

use crate::journal::team::chat::Chat;
use crate::journal::team::{Letter, Role, Team, Topology, TurnKind, memory};
use crate::text::xml::{self, Tag};
use crate::types::settings::Settings;
use crate::types::{listed, shorten};

/// The end of a role's system prompt.
pub fn instructions(role: &Role) -> String {
    let text = include_str!("../messages/role.md").replace("$NAME", &role.name);
    format!("{text}\n{}", role.instructions).trim_end().into()
}

pub fn message(letter: &Letter) -> String {
    Tag::new("swarm_message").with("from", letter.shown_sender()).around(&letter.content)
}

/// `None` for the turn that only creates the role's agent. An agent without history first gets the messages so far.
pub fn turn(team: &Team, task: usize, has_history: bool, settings: &Settings) -> Option<String> {
    let (turn, role) = (team.turns.get(task)?, team.role_of(task)?);
    let mut prompt = if has_history { String::new() } else { replay(team, task, turn.role) };
    match turn.kind {
        TurnKind::Birth => return None,
        TurnKind::Chat => prompt += &chat_turn(team, team.chat.as_ref()?, role, settings),
        TurnKind::User => {
            prompt.extend(team.letters_of(turn).map(message));
            prompt += include_str!("../messages/user-turn.md");
        }
        TurnKind::Mail => {
            prompt.extend(team.letters_of(turn).map(message));
            let peers = team.names.keys().filter(|name| **name != role.name);
            if team.topology != Topology::ParentChild && team.names.len() > 1 {
                prompt += &format!("You may write to: {}.", listed(peers));
            }
        }
    }
    Some(prompt.trim_end().into())
}

fn replay(team: &Team, task: usize, role: usize) -> String {
    let earlier = team.turns.iter().take(task).filter(|turn| turn.role == role);
    let messages = earlier.flat_map(|turn| turn.messages.iter().chain(&turn.reply));
    let history: String = messages.filter_map(|&index| Some(message(&team.messages.get(index)?.letter))).collect();
    if history.is_empty() {
        return history;
    }
    let history = xml::envelope("swarm_history", &history);
    format!("Your earlier conversation was lost. These messages are already dealt with:\n{history}\n\n")
}

fn chat_turn(team: &Team, chat: &Chat, role: &Role, settings: &Settings) -> String {
    let window = chat.transcript.len().saturating_sub(settings.chat.transcript_window.count());
    let recent: Vec<&Letter> =
        chat.transcript.iter().skip(window).filter_map(|&index| Some(&team.messages.get(index)?.letter)).collect();
    let variables = team.context.iter().map(|(key, value)| {
        Tag::new("swarm_variable")
            .with("key", key)
            .around(&value.as_str().map_or_else(|| Value::to_string(value), Into::into))
    });
    let subject =
        format!("{} {}", chat.rules.topic, recent.last().map_or(String::new(), |last| shorten(&last.content, 500)));
    let memories = memory::search(&team.memories, &subject, settings.memory.query_limit.count());

    let mut prompt = Tag::new("swarm_topic").around(&chat.rules.topic);
    prompt.extend(variables);
    prompt.extend(
        memories.iter().map(|hit| Tag::new("swarm_memory").with("by", &hit.memory.by).around(&hit.memory.text)),
    );
    prompt.extend(recent.into_iter().map(message));
    prompt += &format!(
        "It is your turn, {}, in the group chat of {}. Your final message goes to the whole group.",
        role.name,
        listed(team.names.keys())
    );
    prompt.extend(chat.rules.termination_message.iter().map(|words| format!(" Write {words} only to end the chat.")));
    prompt
}
