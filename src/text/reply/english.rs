use super::{Explain, Reply, RunEntry, RunLine, argument, scaled, size};
use crate::plan::job;
use crate::types::{Millis, listed, shorten};

/// `swarm` is the command as the user types it.
pub fn word(reply: &Reply, swarm: &str, explain: Explain) -> String {
    match reply {
        Reply::ModeOn => "Swarm mode is on for this session.".into(),
        Reply::ModeOff => "Swarm mode is off.".into(),
        Reply::TaskStarted => "Running this task in swarm mode.".into(),
        Reply::Status { is_on, runs, total, folder, bytes } => {
            let mut lines = vec![format!("Swarm mode is {}.", if *is_on { "on" } else { "off" })];
            lines.extend(runs.iter().map(|entry| match entry {
                RunEntry::Run(run) => run_line(run, explain),
                RunEntry::Unreadable { id, problem } => format!("{id}  unreadable: {problem}"),
            }));
            lines.extend((*total > runs.len()).then(|| format!("… and {} more.", runs_of(total - runs.len()))));
            lines.extend((*total == 0).then(|| "No runs in this workspace yet.".into()));
            let stored = format!("Stored runs use {} in {folder}. {swarm} clean removes old ones.", size(*bytes));
            lines.extend((*bytes > 0).then_some(stored));
            lines.join("\n")
        }

        Reply::JobStarted => "Running the job.".into(),
        Reply::Opened { run } => format!("Started {run}."),
        Reply::Progress { total, done, failed, running, waiting, tokens, left } => format!(
            "{done}/{total} done, {failed} failed, {running} running, {waiting} waiting, {} tokens{}",
            scaled(*tokens, "", ""),
            left.map(|left| format!(", about {} left", duration(left))).unwrap_or_default()
        ),
        Reply::Stopping => "Stopping, and saving the finished answers. Interrupt again to quit at once.".into(),
        Reply::StoppedBeforeStart => "The job was stopped before it began. Nothing ran.".into(),
        Reply::Ended { run, failure, file, unwritten, can_resume } => {
            let lines = [
                Some(run_line(run, explain)),
                failure.as_ref().map(|it| format!("The first failure is {}: {}", it.item, it.reason(explain))),
                unwritten.as_ref().map(|why| format!("A file could not be written: {why}")),
                file.as_ref().map(|file| format!("The answers are in {file}")),
                can_resume.then(|| format!("To run the rest: {swarm} resume {}", run.id)),
            ];
            lines.into_iter().flatten().collect::<Vec<_>>().join("\n")
        }
        Reply::Mistake { file, line: Some(line), cause } => format!("{file}, line {line}: {cause}"),
        Reply::Mistake { file, line: None, cause } => format!("{file}: {cause}"),
        Reply::BadSyntax { file, line, text, cause } => {
            let what = cause.as_ref().map_or("JSON".into(), |cause| format!("YAML ({cause})"));
            format!("{file}, line {line}: This is not valid {what}, at or just before {:?}.", shorten(text, 80))
        }
        Reply::NoJobFile { file, cwd } => format!("There is no job file {file}. Paths start at {cwd}."),
        Reply::JobTooLarge { file } => {
            format!(
                "{file} is over the limit of {} for a job. Move its items to an items_file.",
                size(job::MAX_BYTES as u64)
            )
        }
        Reply::NotAJob { file, line } => {
            format!("{file}, line {line}: A job is one set of parameters, such as description and prompt_template.")
        }
        Reply::BarePlaceholder { file, line } => {
            format!(
                "{file}, line {line}: YAML reads a text that begins with {{{{ as a mapping. Put the text in quotes."
            )
        }

        Reply::UnknownRun { run } => format!("This workspace has no run {run}. {swarm} lists its runs."),
        Reply::RunElsewhere { run, workspace, folder, here } => format!(
            "{run} ran in {workspace}, whose runs are stored in {folder}. If that workspace was renamed to this one, \
             move the run's folder into {here}."
        ),

        Reply::Saved { run, file } => format!("Saved {run} as a job. To run it: {swarm} run {}", argument(file)),
        Reply::Unsavable { run } => {
            format!(
                "{run} cannot be a job: it only continued earlier workers, or does not name the table that it read."
            )
        }
        Reply::FileExists { file } => format!("{file} exists already. Name a new file."),
        Reply::OutsideWorkspace { file } => format!("{file} is outside the workspace. Name a file inside it."),
        Reply::ReadOnly => "This session is read-only, so nothing was written.".into(),

        Reply::Diff { run, patch, whole, others } => {
            let shown =
                if patch.is_empty() { format!("{run} has no edits to show in your files.") } else { patch.clone() };
            let cut = whole.as_ref().map(|file| format!("\nThe diff is cut here. All of it is in {file}"));
            shown + &cut.unwrap_or_default() + &other_files(others, "are not shown")
        }
        Reply::Undone { files, patch, others } => {
            let undone =
                |patch| format!("Took the edits out of {}. What was removed is saved in {patch}", files_of(*files));
            patch.as_ref().map_or("There is nothing to undo.".into(), undone)
                + &other_files(others, "were left as they are")
        }
        Reply::UndoOverlaps { files } => {
            format!("Nothing was undone, because later edits overlap in: {}", listed(files))
        }
        Reply::Applied { files, marked } if marked.is_empty() => format!("Applied the change to {}.", files_of(*files)),
        Reply::Applied { marked, .. } => format!(
            "Applied the change, with conflicts in: {}\nLook for conflict markers there. A file that is binary, or that \
             one side deleted, has none.",
            listed(marked)
        ),
        Reply::NothingToApply { run, index } => format!("Task {index} of {run} has no unapplied change."),
        Reply::Unwritable { files } => format!(
            "Nothing was applied. These files are outside the workspace, behind a link, ignored by git, or being \
             written to: {}",
            listed(files)
        ),
        Reply::NoSuchTask { run, index, rows } => {
            format!("{run} has no task {index}. It has {rows}, and they are counted from 0.")
        }
        Reply::StillRunning { run } => format!("{run} is still in progress. Stop it, or wait for it to end."),

        Reply::Cleaned { removed, bytes, days, unapplied } => {
            let age = format!("older than {days} {}", if *days == 1 { "day" } else { "days" });
            let kept = (*unapplied > 0).then(|| format!(" Kept {} with unapplied edits.", runs_of(*unapplied)));
            format!("Removed {} {age}, and freed {}.{}", runs_of(*removed), size(*bytes), kept.unwrap_or_default())
        }
    }
}

fn files_of(count: usize) -> String {
    format!("{count} {}", if count == 1 { "file" } else { "files" })
}

fn other_files(files: &[String], fate: &str) -> String {
    match files {
        [] => String::new(),
        _ => format!(
            "\nThese files changed during the run by other means than a worker's file tools, and {fate}: {}",
            listed(files)
        ),
    }
}

fn runs_of(count: usize) -> String {
    format!("{count} {}", if count == 1 { "run" } else { "runs" })
}

fn run_line(run: &RunLine, explain: Explain) -> String {
    let rest = [("failed", run.failed), ("aborted", run.aborted), ("open", run.open), ("not applied", run.not_applied)];
    let rest: String = rest.iter().filter(|(_, n)| *n > 0).map(|(name, n)| format!(", {name}: {n}")).collect();
    let reason = run.reason(explain);
    format!("{}  {}  {} (completed: {}{rest}){reason}", run.id, run.status.name(), run.description, run.completed)
}

fn duration(ms: Millis) -> String {
    match ms.div_ceil(1000).max(1) {
        seconds @ ..90 => format!("{seconds} s"),
        seconds @ ..5400 => format!("{} min", (seconds + 30) / 60),
        seconds => format!("{} h {} min", seconds / 3600, seconds % 3600 / 60),
    }
}
