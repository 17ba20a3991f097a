//! Stored runs, one line each.

use super::page::next_page;
use crate::journal::{Run, Status, Unreadable};
use crate::text::report::row;
use crate::text::room::Scale;
use crate::text::xml::{self, Tag};
use crate::types::RESULTS_TOOL;
use crate::types::settings::Settings;

pub const RUNS_PER_PAGE: usize = 20;
pub const RUNS_IN_STATUS: usize = 10;

/// A run's id, and what its journal says.
pub type Stored<'a> = (&'a str, Result<&'a Run, Unreadable>);

/// `runs` start at position `first` among the workspace's `total`.
pub fn listing(runs: &[Stored], first: usize, total: usize, folder: &str, settings: &Settings) -> String {
    let scale = Scale::new(settings.max_result_chars.0);
    let mut text = Tag::new("summary").with("stored_in", folder).around(&format!("runs in this workspace: {total}"));
    let mut next = first;
    for (id, run) in runs {
        let line = match run {
            Ok(run) => row::run_tag(run)
                .with("description", &run.plan.description)
                .with("created", &run.plan.created)
                .around(&row::summary(run)),
            Err(problem) => Tag::new("run").with("id", id).with("status", "unreadable").around(&problem.to_string()),
        };
        if next > first && scale.weigh(&text) + scale.weigh(&line) + scale.ascii(200) > scale.capacity() {
            break;
        }
        text += &line;
        next += 1;
    }
    text.extend((next < total).then(|| next_page(&next.to_string())));
    xml::envelope("agent_swarm_runs", &text)
}

/// For a lead whose run the user has reopened without it.
pub fn card_notice(run: &str, result: &str) -> String {
    format!("The user ran more of {run} from its card.\n{result}")
}

/// For a lead whose call was cut off by a crash, and who therefore never saw the run's id.
pub fn interruption_notice(run: &Run, settings: &Settings) -> String {
    let (id, tool, counts) = (&run.plan.id, &settings.tool_name, run.counts());
    let next = match counts.failed + counts.aborted {
        _ if run.status == Status::Running => "Another session is finishing it now.".into(),
        0 => format!("All its tasks are done: {tool} with resume_run=\"{id}\" reports them at no cost."),
        rest => format!(
            "If the user wants it finished, call {tool} with resume_run=\"{id}\", which runs only the other {rest}. Do \
             not send its items again."
        ),
    };
    format!(
        "DSH stopped during your {tool} call, but the run was saved as {id} ({:?}; {}). {next} {RESULTS_TOOL} with \
         run_id=\"{id}\" reads the answers so far.",
        run.plan.description,
        row::summary(run),
    )
}
