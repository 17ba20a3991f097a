//! What the host reports of a `check` command, and the part of its output that is worth a model's tokens.

use serde::{Deserialize, Serialize};
use tsify::Tsify;

use crate::types::Millis;

/// Of a long output, in bytes: the first lines that name a fault, and its end, where tools sum up.
const FAULTS: usize = 3_000;
const TAIL: usize = 3_000;
const LONGEST_LINE: usize = 400;
const SIGNS: [&str; 9] = ["fail", "error", "not ok", "panic", "assert", "traceback", "exception", "✖", "×"];
const SUCCESSES: [&str; 4] = ["✔", "✓", "ok ", "PASS"];
/// The lines that are kept after one that names a fault.
const CONTEXT: usize = 4;

#[derive(Clone, Debug, Deserialize, PartialEq, Serialize, Tsify)]
#[serde(rename_all = "camelCase")]
pub enum CheckResult {
    Passed,
    /// `report` is for a model to read.
    Failed {
        command: String,
        report: String,
    },
    /// The command could not be run, which no worker can mend.
    Error(String),
}

#[derive(Debug, Deserialize, Tsify)]
#[serde(rename_all = "camelCase")]
pub struct CommandEnd {
    pub command: String,
    pub output: String,
    #[serde(default)]
    pub exit_code: Option<i64>,
    #[serde(default)]
    pub timed_out_after: Option<Millis>,
}

impl CommandEnd {
    pub fn result(self) -> CheckResult {
        let ending = match (self.timed_out_after, self.exit_code) {
            (Some(ms), _) => format!("timed out after {} s", ms / 1000),
            (None, Some(0)) => return CheckResult::Passed,
            (None, Some(code)) => format!("exited with {code}"),
            (None, None) => "was killed".into(),
        };
        let report = format!("`{}` {ending}.\n{}", self.command, excerpt(&self.output)).trim_end().into();
        CheckResult::Failed { command: self.command, report }
    }
}

fn excerpt(output: &str) -> String {
    let lines: Vec<String> = output.trim().lines().map(clip).collect();
    let size = |count: &mut usize, line: &String| {
        *count += line.len() + 1;
        Some(*count)
    };
    if lines.iter().scan(0, size).all(|size| size <= FAULTS + TAIL) {
        return lines.join("\n");
    }
    let tail = lines.len() - lines.iter().rev().scan(0, size).take_while(|size| *size <= TAIL).count();
    let (mut kept, mut room, mut context) = (Vec::new(), FAULTS, 0);
    for (at, line) in lines.iter().enumerate() {
        context = if names_fault(line) { CONTEXT + 1 } else { context.max(1) - 1 };
        if at >= tail || (context > 0 && line.len() < room) {
            room = room.saturating_sub(line.len() + 1);
            kept.push(line.as_str());
        } else if kept.last() != Some(&"[…]") {
            kept.push("[…]");
        }
    }
    kept.join("\n")
}

fn names_fault(line: &str) -> bool {
    let lower = line.to_lowercase();
    SIGNS.iter().any(|sign| lower.contains(sign)) && !SUCCESSES.iter().any(|sign| line.trim_start().starts_with(sign))
}

/// A progress bar redraws its line, and only the last state counts.
fn clip(line: &str) -> String {
    let mut chars = line.rsplit('\r').next().unwrap_or(line).chars();
    let mut start: String = chars.by_ref().take(LONGEST_LINE).collect();
    start.extend(chars.next().map(|_| '…'));
    start
}
