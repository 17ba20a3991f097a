//! The elements that a digest and a page have in common.

use std::borrow::Cow;

use crate::journal::{Access, Counts, LostText, Outcome, Phase, Run, Status, Task, TaskPlan};
use crate::text::report::label;
use crate::text::xml::Tag;
use crate::types::model::Model;
use crate::types::price::Cost;
use crate::types::shorten;

pub struct Row<'a> {
    pub run: &'a Run,
    pub index: usize,
    pub plan: &'a TaskPlan,
    pub task: &'a Task,
}

pub fn rows(run: &Run) -> impl Iterator<Item = Row<'_>> {
    run.rows().map(move |(index, plan, task)| Row { run, index, plan, task })
}

/// The finished synthesis, or else the task that keeps it from finishing.
pub fn synthesis(run: &Run) -> Option<Row<'_>> {
    let unfinished =
        || run.rounds.tasks().iter().copied().find(|&index| run.tasks.get(index).is_some_and(|it| !it.is_completed()));
    Row::at(run, run.merged().or_else(unfinished)?)
}

impl<'a> Row<'a> {
    pub fn at(run: &'a Run, index: usize) -> Option<Self> {
        run.row(index).map(|(plan, task)| Self { run, index, plan, task })
    }

    pub fn outcome(&self) -> Option<Outcome> {
        self.run.outcome(self.task)
    }

    /// In a run in progress, a task without an outcome is `running` or `queued`.
    pub fn outcome_name(&self) -> &'static str {
        self.outcome()
            .map_or(if self.run.phase(self.task) == Phase::Running { "running" } else { "queued" }, Outcome::name)
    }

    pub fn agent(&self) -> Option<&'a str> {
        let named = self.plan.continues.as_ref().map(|earlier| &earlier.agent);
        self.task.assignee.as_ref().map(|assignee| &assignee.agent).or(named).map(String::as_str)
    }

    pub fn state(&self) -> Option<&'static str> {
        (!self.task.is_completed()).then_some(if self.task.assignee.is_some() || self.task.stage() > 0 {
            "started"
        } else {
            "not_started"
        })
    }

    pub fn model(&self) -> Option<&'a Model> {
        match &self.task.assignee {
            Some(assignee) => assignee.model.as_ref(),
            None => self.run.model_of(self.index),
        }
    }

    pub fn cause(&self) -> Option<String> {
        if let Some((needed, is_completed)) = self.run.blocker(self.index).filter(|_| self.task.ending.is_none()) {
            let why = if is_completed { "whose edits are not applied" } else { "which did not complete" };
            return Some(format!("It needs {:?}, {why}.", needed.name()));
        }
        self.task
            .ending
            .as_ref()
            .filter(|_| self.run.phase(self.task) == Phase::Ended)?
            .cause
            .as_ref()
            .map(ToString::to_string)
    }

    /// All of a short text, and the first part of a long one.
    pub fn start(&self) -> &'a str {
        self.task.ending.as_ref().map_or("", |ending| ending.text.start())
    }

    pub fn text(&self) -> Result<Cow<'a, str>, LostText> {
        self.task.ending.as_ref().map_or(Ok("".into()), |ending| self.run.load(&ending.text))
    }

    /// The answer of its last stage. An item that `for_each` found nothing in has none.
    pub fn last_answer(&self) -> Result<Option<Cow<'a, str>>, LostText> {
        let answer = self.task.answer().filter(|_| self.run.fan_out(self.index).is_none());
        answer.map(|answer| self.run.load(answer)).transpose()
    }

    pub fn body(&self) -> Cow<'a, str> {
        self.with_cause(self.text().unwrap_or_else(|lost| format!("{lost}\nIt began:\n{}", self.start()).into()))
    }

    /// The body as far as memory holds it.
    pub fn preview(&self) -> Cow<'a, str> {
        self.with_cause(self.start().into())
    }

    fn with_cause(&self, text: Cow<'a, str>) -> Cow<'a, str> {
        match self.cause() {
            Some(cause) if text.trim().is_empty() => cause.into(),
            Some(cause) => format!("{cause}\nPartial text:\n{text}").into(),
            None => text,
        }
    }

    /// For a worker that has tools, where they could be counted.
    pub fn tool_calls(&self) -> Option<u32> {
        let has_tools = self.run.kind(self.index).is_some_and(|kind| kind.access != Access::None);
        self.task.tool_calls.filter(|calls| has_tools || *calls > 0)
    }

    pub fn tag(&self) -> Tag {
        if !self.plan.merges.is_empty() {
            return Tag::new("synthesis").with("outcome", self.outcome_name()).maybe("left_out", left_out(self.run));
        }
        // A patch that is back in its worktree may be out of date.
        let edits = self.task.edits.as_ref().filter(|_| !self.task.has_worktree);
        let own_route = self.run.model.as_ref().map(Model::route);
        let other_route = self.model().map(Model::route).filter(|route| Some(route) != own_route.as_ref());
        let at_own_provider = |provider: &String| own_route.as_ref().is_some_and(|own| own.provider == *provider);
        Tag::new("subagent")
            .maybe("mode", self.plan.continues.as_ref().map(|_| "resume"))
            .maybe("agent_id", self.agent())
            .maybe("id", self.plan.id.as_ref().map(|id| shorten(id, 80)))
            .with("item", shorten(&label(&self.run.plan, self.plan), 160))
            .maybe("element", self.task.element.as_deref().map(|element| shorten(element, 160)))
            .maybe(
                "stage",
                (self.run.plan.stages.len() > 1 && !self.task.is_completed()).then_some(self.task.stage() + 1),
            )
            .maybe(
                "type",
                self.run.kind(self.index).filter(|kind| Some(*kind) != self.run.plan.kind()).map(|kind| &kind.name),
            )
            .maybe("model", other_route.map(|it| if at_own_provider(&it.provider) { it.model } else { it.to_string() }))
            .maybe("state", self.state())
            .with("outcome", self.outcome_name())
            .maybe("tool_calls", self.tool_calls())
            .maybe("files", some_of(self.task.files()))
            .maybe("edits", self.run.edit_state(self.task))
            .maybe("check", self.task.check_state())
            .maybe("conflicts", edits.and_then(|edits| some_of(&edits.conflicts)))
            .maybe("install_again", edits.and_then(|edits| some_of(&edits.lockfiles())))
            .maybe("patch", edits.and_then(|edits| edits.patch.as_ref()))
            .maybe("branch", edits.and_then(|edits| edits.branch.as_ref()))
            .maybe("git_error", edits.and_then(|edits| Some(shorten(edits.problem.as_ref()?, 200))))
            .maybe("ignored_files", edits.and_then(|edits| edits.ignored.as_ref()))
    }

    /// Whether it left changes in files that someone must look at, so that it must not vanish into a group.
    pub fn needs_attention(&self) -> bool {
        let is_unapplied = self.task.has_unapplied_edits() && (self.task.is_completed() || !self.task.has_worktree);
        is_unapplied
            || self.run.blocker(self.index).is_some()
            || (!self.task.is_completed() && !self.task.changed.is_empty())
    }
}

/// The items whose answers the synthesis lacks.
pub fn left_out(run: &Run) -> Option<String> {
    Some(shorten(&ranges(&run.rounds.left_out), 200)).filter(|indexes| !indexes.is_empty())
}

fn some_of(paths: &[String]) -> Option<String> {
    const SHOWN: usize = 8;
    let more = paths.len().checked_sub(SHOWN).filter(|more| *more > 0).map(|more| format!("and {more} more"));
    let shown: Vec<String> = paths.iter().take(SHOWN).map(|path| shorten(path, 120)).chain(more).collect();
    (!shown.is_empty()).then(|| shown.join(", "))
}

/// The files of the shared tree that several tasks may have written, each with those tasks.
pub fn overlaps(run: &Run) -> Vec<(&String, &Vec<usize>)> {
    run.changed.iter().filter(|(_, tasks)| tasks.len() > 1).collect()
}

pub fn summary(run: &Run) -> String {
    let Counts { completed, failed, aborted, open } = run.counts();
    let counts = [
        ("completed", completed),
        ("failed", failed),
        ("aborted", aborted),
        ("open", open),
        ("not_applied", run.not_applied()),
    ];
    let shown: Vec<String> = counts.iter().filter(|(_, n)| *n > 0).map(|(name, n)| format!("{name}: {n}")).collect();
    if shown.is_empty() { "completed: 0".into() } else { shown.join(", ") }
}

pub fn run_tag(run: &Run) -> Tag {
    let reason = if let Status::Paused(pause) = &run.status { Some(pause) } else { None };
    let projection = run.projection();
    Tag::new("run")
        .with("id", &run.plan.id)
        .with("status", run.status.name())
        .maybe("reason", reason.map(|pause| shorten(&pause.to_string(), 400)))
        .with("seconds", (run.elapsed + 500) / 1000)
        .with("input_tokens", run.usage.input)
        .with("cached_tokens", run.usage.cached)
        .with("output_tokens", run.usage.output)
        .maybe("cost", run.cost().map(Cost::figure))
        .maybe("projected_tokens", projection.as_ref().map(|all| all.tokens))
        .maybe("projected_cost", projection.and_then(|all| all.cost).as_ref().map(Cost::figure))
        .maybe("currency", run.cost().map(|cost| &cost.currency))
}

/// Indexes as `0-3,7`.
pub fn ranges(indexes: &[usize]) -> String {
    let mut indexes = indexes.to_vec();
    indexes.sort_unstable();
    let runs = indexes.chunk_by(|a, b| a + 1 == *b).filter_map(|run| Some((run.first()?, run.last()?)));
    let runs: Vec<String> = runs.map(|(a, b)| if a == b { a.to_string() } else { format!("{a}-{b}") }).collect();
    runs.join(",")
}
