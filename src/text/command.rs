//! `/swarm`. The mode is never stored: it is read off the commands that the session's own log holds.

use serde::Serialize;
use tsify::Tsify;

use super::surface::worded;
use crate::types::settings::Settings;

#[derive(Debug, PartialEq, Serialize, Tsify)]
#[serde(rename_all = "camelCase")]
pub enum Command {
    Status,
    On,
    Off,
    Task,
}

/// Reads a line that a user typed. `None` if it is not our command.
pub fn parse(line: &str, settings: &Settings) -> Option<Command> {
    let rest = line.trim_start().strip_prefix('/')?.strip_prefix(settings.command_name.as_deref()?)?;
    if rest.starts_with(|c: char| !c.is_whitespace()) {
        return None;
    }
    Some(match rest.trim().to_lowercase().as_str() {
        "" | "status" => Command::Status,
        "on" => Command::On,
        "off" => Command::Off,
        _ => Command::Task,
    })
}

/// `lines` are all that the user has typed in the session, oldest first.
pub fn is_on(lines: &[String], settings: &Settings) -> bool {
    let mut switches = lines.iter().rev().filter_map(|line| parse(line, settings));
    switches.find(|command| matches!(command, Command::On | Command::Off)) == Some(Command::On)
}

/// What the model is told with the user's newest message, the last of `lines`. `told` is what it was last told.
pub fn instruction(lines: &[String], told: Option<&str>, settings: &Settings) -> Option<String> {
    let workflow = || worded(include_str!("messages/mode.md"), settings);
    let reminder = worded(include_str!("messages/mode-reminder.md"), settings);
    let held = format!("{}\n\nSwarm mode stays on until you are told that it is off.", workflow());
    let was_held = told.is_some_and(|told| told == held || told == reminder);
    match (is_on(lines, settings), parse(lines.last()?, settings)) {
        (true, _) => Some(if was_held { reminder } else { held }),
        (false, Some(Command::Task)) => Some(format!("{}\n\nSwarm mode ends with this task.", workflow())),
        (false, _) => was_held.then(|| "Swarm mode is off. Work as usual.".into()),
    }
}

/// Where DSH runs no commands, the line reaches the model, which must pass the reply on.
pub fn relay(reply: &str) -> String {
    format!("That command has run. Show the user its output, and do nothing else:\n{reply}")
}

/// The command's own reply. The status is made from the stored runs instead.
pub fn reply(command: &Command) -> Option<&'static str> {
    match command {
        Command::On => Some("Swarm mode is on for this session."),
        Command::Off => Some("Swarm mode is off."),
        Command::Task => Some("Running this task in swarm mode."),
        Command::Status => None,
    }
}
