//! One run in the browser: the journal's own fold, with the times and activities that only a viewer needs.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;
use tsify::Tsify;

use super::flow::History;
use super::{Bound, Frame, Holder};
use crate::engine::Activity;
use crate::journal::{self, Entry, Fact, Outcome, Pause, Phase, Run, Status, Task};
use crate::types::Millis;

/// In the order of the progress bar.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Tsify)]
#[serde(rename_all = "snake_case")]
pub enum State {
    Completed,
    Failed,
    Aborted,
    Running,
    Waiting,
    Queued,
}

/// A stretch of a task's life, on the run's own clock, which stands still while the run does.
#[derive(Clone, Copy)]
pub(super) struct Stretch {
    pub from: Millis,
    pub to: Millis,
    /// `Waiting` for the provider, or else how that worker ended.
    pub state: State,
}

#[derive(Clone, Default)]
pub(super) struct Track {
    pub past: Vec<Stretch>,
    /// When its present worker started.
    pub started: Option<Millis>,
    /// What that worker is doing, and since when.
    pub doing: Option<(Activity, Millis)>,
}

pub struct Progress {
    pub(super) run: Run,
    pub(super) tracks: Vec<Track>,
    /// The tasks whose tracks say what a worker is doing.
    busy: BTreeSet<usize>,
    pub(super) history: History,
    pub(super) holder: Holder,
    pub(super) bounds: Vec<Bound>,
    pub(super) cap: Option<u64>,
    /// The tokens that were spent before the latest call.
    pub(super) spent_before: u64,
    /// The output file of the call before, where the latest has another.
    pub(super) former_output: Option<String>,
    /// Why the latest call did not write it, as data.
    pub(super) output_refusal: Option<String>,
    pub(super) cursor: u64,
    /// When the latest call opened, and the requests and endings since: the run's pace.
    pub(super) pace: (Millis, u64),
    /// The host's clock and the browser's, read together.
    clocks: (Millis, Millis),
}

impl Progress {
    pub(super) fn new(header: &str) -> Result<Self, String> {
        let run = journal::read(header.as_bytes()).map_err(|problem| problem.to_string())?;
        let (tracks, bounds) = (Vec::new(), Vec::new());
        let (busy, history) = (BTreeSet::new(), History::default());
        Ok(Self {
            run,
            tracks,
            busy,
            history,
            holder: Holder::Nobody,
            bounds,
            cap: None,
            spent_before: 0,
            former_output: None,
            output_refusal: None,
            cursor: 0,
            pace: (0, 0),
            clocks: (0, 0),
        })
    }

    pub(super) fn take(&mut self, frame: Frame, now: Millis) -> Result<(), String> {
        for line in frame.lines.split_inclusive('\n').skip(usize::from(frame.from == 0)) {
            self.apply(serde_json::from_slice(line.as_bytes()).map_err(|error| error.to_string())?);
        }
        (self.cursor, self.holder, self.bounds, self.clocks) = (frame.to, frame.holder, frame.bounds, (frame.now, now));
        self.cap = frame.cap;
        if self.holder == Holder::Nobody && !frame.is_behind && self.run.status == Status::Running {
            self.apply(Entry { at: self.run.updated, fact: Fact::Closed { status: Status::Paused(Pause::Crashed) } });
        }
        let elapsed = self.elapsed(now);
        let news: BTreeMap<usize, Option<Activity>> = frame.doing.into_iter().collect();
        let gone = self.busy.iter().filter(|task| frame.is_snapshot && !news.contains_key(task));
        for (index, activity) in gone.map(|&task| (task, None)).collect::<Vec<_>>().into_iter().chain(news) {
            let Some(track) = self.tracks.get_mut(index) else { continue };
            if track.doing.as_ref().map(|(old, _)| old) != activity.as_ref() {
                track.doing = activity.map(|activity| (activity, elapsed));
            }
            _ = if track.doing.is_some() { self.busy.insert(index) } else { self.busy.remove(&index) };
        }
        Ok(())
    }

    fn apply(&mut self, entry: Entry) {
        if self.run.team.is_some() {
            self.history.apply(&mut self.run, entry);
            return self.tracks.resize_with(self.run.tasks.len(), Track::default);
        }
        // These are most of a large journal, and mean nothing to a viewer.
        if matches!(entry.fact, Fact::Tasks(_)) {
            return self.run.apply(entry);
        }
        let fact = entry.fact.clone();
        let before = self.run.elapsed;
        if let Fact::Opened { output_file, .. } = &fact {
            self.spent_before = self.run.usage.total();
            self.former_output = self.run.output_file.clone().filter(|former| Some(former) != output_file.as_ref());
        }
        self.run.apply(entry);
        self.tracks.resize_with(self.run.tasks.len(), Track::default);
        let at = self.run.elapsed;
        match fact {
            Fact::Opened { .. } => {
                self.tracks.iter_mut().for_each(|track| track.end(before, State::Aborted));
                self.pace = (at, 0);
            }
            Fact::OutputFailed { refusal, .. } => self.output_refusal = refusal,
            Fact::Planned => self.tracks.fill(Track::default()),
            Fact::Closed { .. } => self.tracks.iter_mut().for_each(|track| track.end(at, State::Aborted)),
            Fact::Started { task, .. } => self.edit(task, |track| _ = track.started.get_or_insert(at)),
            Fact::Asked(tasks) => {
                tasks.into_iter().for_each(|task| self.edit(task, |track| _ = track.started.get_or_insert(at)))
            }
            Fact::Spent { task, waited, took, .. } => {
                self.pace.1 += 1;
                self.edit(task, |track| track.wait(at.saturating_sub(took + waited), at.saturating_sub(took)));
            }
            Fact::Ended { task, ending, .. } => {
                self.pace.1 += u64::from(ending.outcome != Outcome::Aborted);
                self.edit(task, |track| track.end(at, ending.outcome.into()));
            }
            _ => {}
        }
    }

    fn edit(&mut self, task: usize, change: impl FnOnce(&mut Track)) {
        _ = self.tracks.get_mut(task).map(change);
    }

    /// A team stays open while idle, but is live only while a role takes a turn.
    pub fn is_live(&self) -> bool {
        self.run.status == Status::Running && self.run.team.as_ref().is_none_or(|team| !team.is_quiet())
    }

    /// A batch that has closed still has news while its host writes its files.
    pub(super) fn has_news_coming(&self) -> bool {
        self.is_live() || (self.run.team.is_none() && self.holder != Holder::Nobody)
    }

    pub(super) fn host_time(&self, now: Millis) -> Millis {
        self.clocks.0 + now.saturating_sub(self.clocks.1)
    }

    pub(super) fn elapsed(&self, now: Millis) -> Millis {
        let is_ticking = self.is_live() && !self.run.is_suspended;
        self.run.elapsed + if is_ticking { self.host_time(now).saturating_sub(self.run.updated) } else { 0 }
    }

    pub(super) fn state(&self, index: usize, task: &Task) -> State {
        let doing = self.tracks.get(index).and_then(|track| track.doing.as_ref());
        match (self.run.outcome(task), doing) {
            // A pause gives up no task: each waits for the resume.
            (Some(Outcome::Aborted), _) if matches!(self.run.status, Status::Paused(_)) => State::Queued,
            (Some(outcome), _) => outcome.into(),
            (None, Some((Activity::WaitingForProvider | Activity::Held, _))) => State::Waiting,
            (None, None) if self.run.phase(task) == Phase::Queued => State::Queued,
            _ => State::Running,
        }
    }
}

impl Track {
    fn wait(&mut self, from: Millis, to: Millis) {
        let from = from.max(self.started.unwrap_or(from));
        if to > from {
            self.past.push(Stretch { from, to, state: State::Waiting });
        }
    }

    fn end(&mut self, to: Millis, state: State) {
        if let Some(from) = self.started.take() {
            self.past.push(Stretch { from, to, state });
        }
    }
}

impl From<Outcome> for State {
    fn from(outcome: Outcome) -> Self {
        match outcome {
            Outcome::Completed => Self::Completed,
            Outcome::Failed => Self::Failed,
            Outcome::Aborted => Self::Aborted,
        }
    }
}
