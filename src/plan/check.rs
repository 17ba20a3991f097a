//! The `check` command. An item's text reaches it as the value of a variable, and so never as shell code.

use super::template::{self, Sources};
use super::{Arguments, Call, CallError, Stored};
use crate::journal::{CheckPlan, Plan};
use crate::types::shorten;

/// Stands for a placeholder while the command's quotes are read. No command can hold it.
const SLOT: char = '\0';
/// These read a word as code a second time, which no quoting prevents.
const EVALUATORS: [&str; 9] = ["eval", "ssh", "let", "iex", "invoke-expression", "cmd", "pwsh", "powershell", "su"];
const SHELLS: [&str; 5] = ["sh", "bash", "zsh", "dash", "ksh"];

/// Gives the plan its check. A resumed worker keeps that of its earlier run, unless the call has one.
pub(super) fn add(plan: &mut Plan, arguments: &Arguments, stored: &Stored, call: &Call) -> Result<(), CallError> {
    let earlier = |agent: &str| {
        let mut rows = stored.runs.iter().flat_map(|run| run.rows().map(move |(index, _, task)| (run, index, task)));
        let (run, index, _) = rows.find(|(.., task)| task.assignee.as_ref().is_some_and(|it| it.agent == agent))?;
        run.check_command(index).map(String::from)
    };
    let Some(given) = &arguments.check else {
        for task in &mut plan.tasks {
            task.check = task.continues.as_ref().and_then(|it| earlier(&it.agent));
        }
        let inherited = plan.tasks.iter().find_map(|task| task.check.clone());
        plan.check = inherited.map(|command| CheckPlan { command, is_per_item: true, is_final_only: false });
        plan.is_isolated |= plan.check.is_some();
        return Ok(());
    };
    let is_powershell = call.shell.as_deref().ok_or(CallError::NoShell)? == "pwsh";
    let items: Vec<&str> = plan.tasks.iter().map(|task| task.item.as_str()).collect();
    let sources = Sources { columns: &plan.columns, items: &items, previous: None, for_each: None };
    let is_per_item = match template::check(given, sources, &mut Vec::new()) {
        Err(CallError::NoPlaceholder) => false,
        Err(CallError::UnknownColumn { name, known }) => return Err(CallError::CheckColumn { name, known }),
        other => other.map(|()| true)?,
    };
    for task in plan.tasks.iter_mut().filter(|_| is_per_item) {
        let command = fill(given, &template::values(&plan.columns, &task.item, None), is_powershell);
        task.check = Some(command.ok_or_else(|| CallError::Unquotable(shorten(&task.item, 80)))?);
    }
    let command = if is_per_item { given.clone() } else { template::fill(given, &[] as &[(&str, &str)]) };
    plan.check = Some(CheckPlan { command, is_per_item, is_final_only: false });
    plan.is_isolated = true;
    Ok(())
}

/// `None` if a value cannot be kept from being read as code.
pub fn fill(command: &str, values: &[(&str, String)], is_powershell: bool) -> Option<String> {
    let mut texts = Vec::new();
    let slotted = template::fill_with(&command.replace(SLOT, ""), values, |text| {
        texts.push(text);
        SLOT.into()
    });
    let (mut texts, mut assignments, mut filled) = (texts.into_iter().enumerate(), String::new(), String::new());
    let (mut quotes, mut is_escaped) = (vec![' '], false);
    for c in slotted.chars() {
        let quote = quotes.last().copied().unwrap_or(' ');
        if c != SLOT {
            match (c, quote) {
                _ if is_escaped => {}
                ('\'', '\'') | ('"', '"') | (')', '(') => _ = quotes.pop(),
                ('\'' | '"' | '(', ' ' | '(') => quotes.push(c),
                ('(', '"') if filled.ends_with('$') => quotes.push(c),
                _ => {}
            }
            is_escaped = !is_escaped && quote != '\'' && c == if is_powershell { '`' } else { '\\' };
            filled.push(c);
            continue;
        }
        let (number, text) = texts.next()?;
        // A name that begins like an option is a file.
        let text = if text.starts_with('-') && filled.trim_end_matches(['"', '\'']).ends_with(' ') && text.contains('.')
        {
            format!("./{text}")
        } else {
            text
        };
        let is_escaped = std::mem::take(&mut is_escaped);
        if !text.is_empty() && text.chars().all(|c| c.is_alphanumeric() || "_./-".contains(c)) {
            filled += &text;
            continue;
        }
        if is_escaped || text.contains(SLOT) || evaluates_twice(command) {
            return None;
        }
        let name = format!("swarm_{number}");
        let reference = match (is_powershell, quote) {
            (true, '\'') => return None,
            (true, _) | (false, '"') => format!("${{{name}}}"),
            (false, '\'') => format!("'\"${name}\"'"),
            (false, _) => format!("\"${name}\""),
        };
        assignments += &assignment(&name, &text, is_powershell);
        filled += &reference;
    }
    Some(assignments + &filled)
}

/// The command, after statements that set these environment variables.
pub fn with_environment(command: &str, variables: &[(String, String)], is_powershell: bool) -> String {
    let scope = if is_powershell { "env:" } else { "export " };
    let set = variables.iter().map(|(name, text)| assignment(&format!("{scope}{name}"), text, is_powershell));
    set.chain([command.into()]).collect()
}

fn assignment(name: &str, text: &str, is_powershell: bool) -> String {
    if !is_powershell {
        return format!("{name}='{}'; ", text.replace('\'', r"'\''"));
    }
    let doubled = text.chars().flat_map(|c| std::iter::repeat_n(c, 1 + usize::from("'‘’‚‛".contains(c))));
    format!("${name} = '{}'; ", String::from_iter(doubled))
}

fn evaluates_twice(command: &str) -> bool {
    let lower = command.to_lowercase();
    let words: Vec<&str> = lower.split(|c: char| c.is_whitespace() || ";&|()`\"'".contains(c)).collect();
    let program =
        |word: &&'_ str| word.rsplit(['/', '\\']).next().unwrap_or_default().trim_end_matches(".exe").to_owned();
    let is_command_flag = |word: &&str| word.starts_with('-') && !word.starts_with("--") && word.ends_with('c');
    let runs_text = words.iter().enumerate().any(|(at, word)| {
        let mut next = words.iter().skip(at + 1).filter(|word| !word.is_empty());
        let is_piped_into = lower.replace(' ', "").contains(&format!("|{word}"));
        SHELLS.contains(&program(word).as_str()) && (is_piped_into || next.any(is_command_flag))
    });
    runs_text
        || words.iter().any(|word| EVALUATORS.contains(word))
        || ["((", "<<", "$[", "[["].iter().any(|sign| command.contains(sign))
}
