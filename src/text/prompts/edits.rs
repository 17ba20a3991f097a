//! What a worker is told of checks, of redos, and of the tasks that its own needs.

use crate::journal::{LostText, Redo, Run};
use crate::text::xml::{Tag, escape_tags};

/// Shared among all the answers that one task is shown, in characters.
const ANSWERS: usize = 60_000;

pub fn check_failed(report: &str) -> String {
    format!(
        "Your edits do not pass the check, so they are not applied.\n{}Fix the cause without weakening the check. \
         Then give your whole answer again.",
        quoted("check_output", None, report)
    )
}

pub fn redo(Redo { conflicts, diff, failure }: &Redo) -> String {
    let mut parts = vec![
        "Other changes have landed since you began, and your working directory now holds the current files.".to_owned(),
    ];
    if !conflicts.is_empty() {
        parts.push(format!(
            "Your edits to these files conflicted, so each is now the current version without them: {}. Your edits to \
             other files are in place. Make your change to these files again, keep what the others did, and leave no \
             conflict markers. This was your change to them:\n{}",
            conflicts.join(", "),
            quoted("your_change", None, diff)
        ));
    }
    parts.push(match failure {
        Some(report) => format!("Your edits are merged into them. {}", check_failed(report)),
        None => "Then give your whole answer again.".into(),
    });
    parts.join("\n")
}

/// What comes before the task itself.
pub fn briefing(run: &Run, index: usize) -> Result<String, LostText> {
    let mut text = String::new();
    // A command for one item would spoil the start that all prompts share.
    if let Some(check) = run.plan.check.as_ref().filter(|check| !check.is_per_item && !check.is_final_only) {
        text += &format!("Your edits are applied only if this command passes: {}\n\n", check.command);
    }
    let needs = if run.tasks.get(index).is_some_and(|task| task.stage() == 0) { run.needs(index) } else { &[] };
    if !needs.is_empty() {
        text += "Your task builds on these, which are done. Their edits are in your files, and this is what they answered:\n";
    }
    for (plan, task) in needs.iter().filter_map(|need| run.row(*need)) {
        let answer = task.answer().map(|answer| run.load(answer)).transpose()?.unwrap_or_default();
        let mut chars = answer.chars();
        let mut shown: String = chars.by_ref().take(ANSWERS / needs.len()).collect();
        shown.extend(chars.next().map(|_| "\n[The rest is cut off.]"));
        text += &quoted("task_answer", Some(plan.name()), &shown);
    }
    Ok(if needs.is_empty() { text } else { text + "\n" })
}

fn quoted(name: &'static str, task: Option<String>, text: &str) -> String {
    let is_ours =
        |tag: &str| ["check_output", "your_change", "task_answer"].iter().any(|it| tag.eq_ignore_ascii_case(it));
    Tag::new(name).maybe("task", task).around_escaped(&escape_tags(text, is_ours))
}
