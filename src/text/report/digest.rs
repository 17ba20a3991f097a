//! The result of a `swarm_batch` call. However large the run, it fits its limits and says what it left out.

use indexmap::IndexMap;
use serde::Deserialize;
use tsify::Tsify;

use super::row::{self, Row};
use crate::journal::{Edits, Outcome, Pause, Run, Status};
use crate::text::room::Scale;
use crate::text::xml::{self, Tag};
use crate::types::settings::Settings;
use crate::types::{RESULTS_TOOL, listed, shorten};

/// More failures than this with one cause become one line.
const MANY: usize = 16;
/// A row is shown with at least this many characters of its text, or not at all.
const EXCERPT: u64 = 160;
/// Kept free for the envelope and the line that counts the omitted rows.
const FRAME: u64 = 380;
/// With an output file and more rows than this, the digest is brief: so long at most, with so many answers.
const BRIEF_ABOVE: usize = 50;
const BRIEF_CHARS: u64 = 5_900;
const BRIEF_ANSWERS: usize = 5;
/// No row is shorter, so this bounds the number that are worth making.
const SHORTEST_ROW: u64 = 40;
const CLIPPED: &str = "… [clipped]";

/// The files that the host wrote for a run that has closed.
#[derive(Clone, Debug, Deserialize, Tsify)]
pub struct Files {
    pub results: Saved,
    #[serde(default)]
    pub output: Option<Saved>,
    /// What [`super::Export::counts`] gave for the results.
    #[serde(default)]
    pub counts: Vec<String>,
}

#[derive(Clone, Debug, Deserialize, Tsify)]
#[serde(rename_all = "camelCase")]
pub enum Saved {
    At(String),
    /// Why not.
    Failed(String),
}

impl Saved {
    pub(super) fn split(&self) -> (Option<&str>, Option<String>) {
        match self {
            Self::At(path) => (Some(path), None),
            Self::Failed(why) => (None, Some(shorten(why, 200))),
        }
    }
}

/// A row, or a group of unfinished rows with one cause.
struct Line {
    indexes: Vec<usize>,
    /// Set while `body` is only a preview of this row.
    row: Option<usize>,
    is_completed: bool,
    tag: Tag,
    body: String,
    /// Its weight in full, and at its shortest.
    full: u64,
    least: u64,
}

pub fn digest(run: &Run, files: &Files, settings: &Settings) -> String {
    let is_large = run.rows().nth(BRIEF_ABOVE).is_some();
    let is_brief = is_large && matches!(files.output, Some(Saved::At(_)));
    let scale = Scale::new(settings.max_result_chars.0.min(if is_brief { BRIEF_CHARS } else { u64::MAX }));
    let mut text = head(run, files, settings, scale);
    for line in files.counts.iter().filter(|_| is_large) {
        if scale.weigh(&text) + scale.weigh(line) <= scale.capacity() * 2 / 3 {
            text += line;
        }
    }
    let room_after = |text: &str| scale.capacity().saturating_sub(scale.weigh(text) + scale.ascii(FRAME));
    let mut is_clipped = false;
    if let Some(line) = row::synthesis(run).map(|row| Line::of_row(&row, scale).filled(run, scale)) {
        let weight = line.full.min(room_after(&text) * 2 / 3);
        is_clipped = weight < line.full;
        text += &line.render(scale, weight);
    }
    let room = room_after(&text);
    let most = (room / scale.ascii(SHORTEST_ROW)) as usize;
    let answers = if is_brief && !run.is_sample() { BRIEF_ANSWERS } else { most };
    let mut shown = choose(lines(run, scale, room, (most, answers)), room);
    shown.sort_by_key(|line| line.indexes.first().map(|&index| run.place(index)));
    let mut is_shown = vec![false; run.tasks.len()];
    for &index in shown.iter().flat_map(|line| &line.indexes) {
        is_shown.get_mut(index).into_iter().for_each(|it| *it = true);
    }
    let omitted: Vec<usize> = run.rows().map(|row| row.0).filter(|&at| is_shown.get(at) == Some(&false)).collect();
    let shown: Vec<Line> = shown.into_iter().map(|line| line.filled(run, scale)).collect();
    let share = fair_share(&shown, room);
    for line in &shown {
        let weight = line.full.min(line.least.max(share));
        is_clipped |= weight < line.full;
        text += &line.render(scale, weight);
    }
    if is_clipped || !omitted.is_empty() {
        let counted = (!omitted.is_empty()).then_some(omitted.len());
        let tag = Tag::new("omitted").maybe("count", counted);
        let tag = tag.maybe("indexes", counted.map(|_| shorten(&row::ranges(&omitted), 60)));
        let what = if omitted.is_empty() { "The rest of the clipped rows" } else { "These rows, and clipped ones," };
        let how =
            format!("{what} can be read whole with {RESULTS_TOOL}(run_id=\"{}\"), by indexes or outcome.", run.plan.id);
        text += &tag.around(&how);
    }
    xml::envelope("agent_swarm_result", &text)
}

/// What a call with `run_in_background` returns.
pub fn receipt(run: &str, job: Option<&str>) -> String {
    let stop = if job.is_some() { ", and job_kill stops it" } else { "" };
    let note = format!(
        "The run goes on in the background, and its result will reach you by itself, so do not wait or poll. \
         {RESULTS_TOOL} shows the answers so far{stop}."
    );
    let tag = Tag::new("run").with("id", run).with("status", Status::Running.name()).maybe("job_id", job);
    xml::envelope("agent_swarm_result", &(tag.empty() + &Tag::new("note").around(&note)))
}

/// The summary and the run come first, since DSH keeps the start of a result when it prunes old ones.
fn head(run: &Run, files: &Files, settings: &Settings, scale: Scale) -> String {
    let ((results, unsaved), (output, unwritten)) =
        (files.results.split(), files.output.as_ref().map(Saved::split).unwrap_or_default());
    let run_tag = row::run_tag(run).maybe("results_file", results).maybe("output_file", output);
    let mut head = Tag::new("summary").around(&row::summary(run)) + &run_tag.empty();
    head.extend(projection(run, settings));
    head.extend(resume_hint(run, &settings.tool_name).map(|hint| Tag::new("resume_hint").around(&hint)));
    let is_kept = run.is_sample() && run.output_file.is_some() && files.output.is_none();
    let problems = [
        is_kept.then(|| "output_file exists, and stays as it is until the rest has run.".into()),
        unsaved.map(|why| {
            format!(
                "This run could not be saved ({why}). Tell the user. {RESULTS_TOOL} has its answers until DSH exits."
            )
        }),
        row::left_out(run).map(|indexes| {
            let items = run.rounds.left_out.iter().filter_map(|&index| run.plan.tasks.get(index));
            let items = listed(items.map(|task| shorten(&super::label(&run.plan, task), 40)));
            format!("The provider rejected the answers of tasks {indexes}, so the synthesis leaves them out: {items}.")
        }),
        unwritten.map(|why| {
            format!("output_file was not written: {why} resume_run with another output_file writes it at no cost.")
        }),
    ];
    for note in problems.iter().chain(&edit_notes(run)).flatten().chain(&run.notes) {
        let line = Tag::new("note").around(&shorten(note, 400));
        if scale.weigh(&head) + scale.weigh(&line) + scale.ascii(FRAME) <= scale.capacity() {
            head += &line;
        }
    }
    head
}

fn projection(run: &Run, settings: &Settings) -> Option<String> {
    let (all, width) = (run.projection()?, settings.live_limit(run.plan.is_all_direct()));
    let seconds = all.time(width).div_ceil(1_000);
    let cost = all.cost.as_ref().map(|cost| format!(", {cost} at list price")).unwrap_or_default();
    let mut text = format!(
        "From a sample of {} items, with {} more to run: the whole run takes about {} tokens{cost}, and {seconds} s if \
         the provider admits {width} requests at once. Thinking was {}% of the tokens",
        all.items, all.rest, all.tokens, all.thinking
    );
    text.extend(all.thinking_cost.map(|share| format!(" and {share}% of the cost")));
    text += if all.thinking >= 25 { ". A lower reasoning_effort would save most of that." } else { "." };
    Some(Tag::new("projection").with("seconds", seconds).around(&text))
}

fn edit_notes(run: &Run) -> [Option<String>; 5] {
    let overlaps = row::overlaps(run).into_iter().map(|(path, tasks)| format!("{path} (tasks {})", row::ranges(tasks)));
    let overlaps: Vec<String> = overlaps.collect();
    // A resume merges the patch of a completed task that has not had its turn.
    let is_patch = |row: &Row| {
        let is_left = |edits: &Edits| edits.patch.is_some() && !(row.task.is_completed() && edits.is_unmerged());
        !row.task.has_worktree && row.task.edits.as_ref().is_some_and(is_left)
    };
    let patches = row::rows(run).filter(is_patch).count();
    let warning = if run.plan.check.is_some() { " Run the check afterwards, since a patch may fail it." } else { "" };
    let in_worktrees = row::rows(run).filter(|row| row.task.has_worktree).count();
    let is_installed = |edits: &Edits| !edits.is_held_back() && !edits.lockfiles().is_empty();
    let must_install = row::rows(run).any(|row| row.task.edits.as_ref().is_some_and(is_installed));
    let changed = listed(run.changed.keys());
    let is_clipped = run.changed.len() > 40 || changed.chars().count() > 300;
    let whole_list = if is_clipped { " (changed.txt, beside results_file, lists them all)" } else { "" };
    [
        (!overlaps.is_empty()).then(|| {
            format!("Several workers may have written each of {} files, so check that no edit was lost: {}.", overlaps.len(), overlaps.join(", "))
        }),
        must_install.then(|| "A lockfile changed, and what workers installed was not merged. The user must install the dependencies again.".into()),
        (patches > 0).then(|| {
            format!("The edits of {patches} tasks were not applied. Each row names its patch. To put one in, run git --git-dir=/dev/null apply --reject PATCH at the top of the repository, then make by hand the changes that it leaves in .rej files.{warning}")
        }),
        (in_worktrees > 0).then(|| format!("The edits of {in_worktrees} tasks are still in their worktrees, and resume_run goes on with them.")),
        (!run.changed.is_empty()).then(|| format!("{} files changed during the run{whole_list}: {changed}", run.changed.len())),
    ]
}

fn resume_hint(run: &Run, tool: &str) -> Option<String> {
    let counts = run.counts();
    let rest = counts.failed + counts.aborted + usize::from(row::synthesis(run).is_some() && run.merged().is_none());
    let when = match &run.status {
        Status::Cancelled => "The user stopped this run. Only if they ask to go on",
        Status::Paused(Pause::Account { .. }) => {
            "Tell the user the reason. Once they have mended the account or switched model"
        }
        Status::Paused(Pause::Route { .. }) => {
            "Tell the user the reason. Once they have checked the model's name, the key and the account, or switched model"
        }
        Status::Paused(Pause::RetryAfter { .. }) => {
            "Tell the user the time. After it, or once they have switched model"
        }
        Status::Paused(Pause::FailingAlike { .. }) => {
            "Read the failures, and send a corrected call. To go on as it is, or with another model"
        }
        Status::Paused(Pause::Budget(_)) => "Ask the user before you spend more. If they agree",
        Status::Paused(Pause::Sample) => "Show the user the sample's answers and the projection. If they want the rest",
        Status::Paused(Pause::Agents(_)) => "Ask the user before you start more. If they agree",
        Status::Paused(Pause::CutOff) => "To go on",
        Status::Paused(_) => "Tell the user the reason. Once it has passed",
        Status::Running | Status::Finished => "To try again",
    };
    if rest == 0 && run.status != Status::Finished && run.not_applied() > 0 {
        return Some(format!("{when}, call {tool} with resume_run=\"{}\": it merges the other edits.", run.plan.id));
    }
    (rest > 0).then(|| {
        format!(
            "{when}, call {tool} with resume_run=\"{}\": it keeps the completed tasks and runs the other {rest}. To give \
             a started worker new instructions instead, use resume_agent_ids.",
            run.plan.id
        )
    })
}

/// At most `most` of each sort, and `answers` completed rows.
fn lines(run: &Run, scale: Scale, room: u64, (most, answers): (usize, usize)) -> Vec<Line> {
    let mut unfinished: IndexMap<_, Vec<Row>> = IndexMap::new();
    let (mut urgent, mut completed) = (Vec::new(), Vec::new());
    for row in row::rows(run) {
        match row.outcome() {
            _ if row.needs_attention() => urgent.push(Line { is_completed: false, ..Line::of_row(&row, scale) }),
            Some(Outcome::Completed) => {
                completed.extend((completed.len() < answers).then(|| Line::of_row(&row, scale)))
            }
            _ => unfinished.entry((row.outcome(), row.state(), row.cause())).or_default().push(row),
        }
    }
    let arrange = |is_grouped: &dyn Fn(&[Row]) -> bool| -> Vec<Line> {
        let (groups, rows): (Vec<_>, Vec<_>) = unfinished.values().partition(|rows| is_grouped(rows));
        let groups = groups.into_iter().filter_map(|rows| Line::of_group(rows, scale));
        groups.chain(rows.into_iter().flatten().map(|row| Line::of_row(row, scale))).take(most).collect()
    };
    let mut lines = arrange(&|rows| {
        rows.first().is_some_and(|row| if row.cause().is_some() { rows.len() > MANY } else { run.is_sample() })
    });
    if lines.iter().map(|line| line.least).sum::<u64>() > room / 3 {
        lines = arrange(&|rows| rows.len() > 1);
    }
    lines.extend(urgent.into_iter().chain(completed));
    lines
}

/// Takes lines in order of importance while they fit. Unfinished ones leave half the room to any answers.
fn choose(lines: Vec<Line>, room: u64) -> Vec<Line> {
    let answers: u64 = lines.iter().filter(|line| line.is_completed).map(|line| line.least).sum();
    let (mut shown, mut used) = (Vec::new(), 0);
    let mut is_full = false;
    for line in lines {
        let limit = if line.is_completed { room } else { room - answers.min(room / 2) };
        if is_full || used + line.least > limit {
            is_full = line.is_completed;
        } else {
            used += line.least;
            shown.push(line);
        }
    }
    shown
}

/// The largest weight that every line may take, where the short ones take only what they need.
fn fair_share(lines: &[Line], room: u64) -> u64 {
    let total = |share: u64| lines.iter().map(|line| line.full.min(line.least.max(share))).sum::<u64>();
    let (mut fits, mut too_much) = (0, room + 1);
    while too_much - fits > 1 {
        let share = fits.midpoint(too_much);
        if total(share) <= room { fits = share } else { too_much = share }
    }
    fits
}

impl Line {
    fn new(indexes: Vec<usize>, is_completed: bool, tag: Tag, body: &str, scale: Scale) -> Self {
        let body = xml::text(body);
        let body = scale.take(&body, scale.capacity()).to_owned();
        let full = scale.weigh(&tag.around_escaped("")) + scale.weigh(&body);
        let mut line = Self { indexes, row: None, is_completed, tag, body, full, least: 0 };
        line.least = full.min(scale.weigh(&line.clipped("")) + scale.ascii(EXCERPT));
        line
    }

    /// The start of its text is enough to tell whether it gets a place.
    fn of_row(row: &Row, scale: Scale) -> Self {
        Self {
            row: Some(row.index),
            ..Self::new(vec![row.index], row.task.is_completed(), row.tag(), &row.preview(), scale)
        }
    }

    /// With all of its row's text.
    fn filled(self, run: &Run, scale: Scale) -> Self {
        match self.row.and_then(|index| Row::at(run, index)) {
            Some(row) => Self::new(self.indexes, self.is_completed, self.tag, &row.body(), scale),
            None => self,
        }
    }

    fn of_group(rows: &[Row], scale: Scale) -> Option<Self> {
        let (first, indexes) = (rows.first()?, rows.iter().map(|row| row.index).collect::<Vec<_>>());
        let tag = Tag::new("subagents")
            .with("count", rows.len())
            .with("indexes", shorten(&row::ranges(&indexes), 200))
            .maybe("state", first.state())
            .with("outcome", first.outcome_name());
        Some(Self::new(indexes, false, tag, &first.cause().unwrap_or_default(), scale))
    }

    fn clipped(&self, start: &str) -> String {
        let index = self.indexes.first().filter(|_| self.indexes.len() == 1);
        self.tag.clone().maybe("index", index).around_escaped(&format!("{start}{CLIPPED}"))
    }

    fn render(&self, scale: Scale, weight: u64) -> String {
        if weight >= self.full {
            return self.tag.around_escaped(&self.body);
        }
        self.clipped(scale.take(&self.body, weight.saturating_sub(scale.weigh(&self.clipped("")))))
    }
}
