//! `/swarm`. The mode is never stored: it is read off the commands that the session's own log holds.

use serde::Serialize;
use tsify::Tsify;

use super::surface::worded;
use crate::plan::job::Syntax;
use crate::types::is_run_id;
use crate::types::settings::Settings;

const DAYS_KEPT: u32 = 30;

/// A new command is a variant here, a form in [`parse`], and a case in `pkg-js/commands/perform.ts`.
#[derive(Debug, PartialEq, Serialize, Tsify)]
#[serde(rename_all = "camelCase", tag = "name")]
pub enum Command {
    Status,
    On,
    Off,
    Run {
        file: String,
    },
    Resume {
        run: String,
    },
    Save {
        run: String,
        file: String,
    },
    Clean {
        days: u32,
    },
    Diff {
        run: String,
    },
    Undo {
        run: String,
        #[tsify(optional)]
        index: Option<u32>,
    },
    Apply {
        run: String,
        index: u32,
    },
    /// Anything else. It is the only one that the lead's model answers.
    Task,
}

/// Reads a line that a user typed. `None` if it is not our command.
pub fn parse(line: &str, settings: &Settings) -> Option<Command> {
    let rest = line.trim_start().strip_prefix('/')?.strip_prefix(settings.command_name.as_deref()?)?;
    if rest.starts_with(|c: char| !c.is_whitespace()) {
        return None;
    }
    let words = words(rest);
    let Some((verb, arguments)) = words.split_first() else { return Some(Command::Status) };
    Some(match (verb.to_lowercase().as_str(), arguments) {
        ("status", []) => Command::Status,
        ("on", []) => Command::On,
        ("off", []) => Command::Off,
        ("run", &[file]) if Syntax::of(file).is_some() => Command::Run { file: file.into() },
        ("resume", &[run]) if is_run_id(run) => Command::Resume { run: run.into() },
        ("save", &[run, file]) if is_run_id(run) && Syntax::of(file).is_some() => {
            Command::Save { run: run.into(), file: file.into() }
        }
        ("diff", &[run]) if is_run_id(run) => Command::Diff { run: run.into() },
        ("undo", &[run]) if is_run_id(run) => Command::Undo { run: run.into(), index: None },
        ("undo", &[run, index])
            if is_run_id(run)
                && let Ok(index) = index.parse() =>
        {
            Command::Undo { run: run.into(), index: Some(index) }
        }
        ("apply", &[run, index])
            if is_run_id(run)
                && let Ok(index) = index.parse() =>
        {
            Command::Apply { run: run.into(), index }
        }
        ("clean", []) => Command::Clean { days: DAYS_KEPT },
        ("clean", &[days]) if let Ok(days) = days.parse() => Command::Clean { days },
        _ => Command::Task,
    })
}

/// Quotes hold a word together. The GUI puts `@` before a file that was picked from its list.
fn words(mut rest: &str) -> Vec<&str> {
    let mut words = Vec::new();
    loop {
        rest = rest.trim_start();
        rest = rest.strip_prefix('@').unwrap_or(rest);
        if rest.is_empty() {
            return words;
        }
        let quotes = [('"', '"'), ('\'', '\''), ('“', '”')];
        let quoted = quotes.iter().find_map(|&(open, close)| rest.strip_prefix(open)?.split_once(close));
        let (word, after) = quoted.or_else(|| rest.split_once(char::is_whitespace)).unwrap_or((rest, ""));
        words.push(word);
        rest = after;
    }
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
