//! Groups failures into rounds, and compares each round with those before it.

use std::collections::VecDeque;

use crate::gate::ledger::{Failure, Ledger, Stamp};
use crate::types::Millis;

const KEPT: usize = 8;

/// A rate is measured over at least so many requests and so long, where the rounds reach that far.
const SAMPLE: usize = 12;
const SAMPLE_TIME: Millis = 1_500;

/// We hear late that a request has ended, so a shorter overlap may not have been one at all.
const OVERLAP: Millis = 60;

/// In a wide window requests end all the time, which blurs the level by about one part in this.
const BLUR: usize = 12;

/// A window is worth trying where a pace keeps less than this share of it in use.
const WELL_USED: f64 = 0.9;

/// The failures of all requests that were sent before we heard of the first of them.
#[derive(Clone, Copy, Debug)]
pub(super) struct Round {
    /// The first that we heard of.
    pub first: Failure,
    pub earliest: Stamp,
    pub latest: Stamp,
    /// Requests in flight when the provider refused.
    pub level: usize,
}

impl Round {
    /// A level counts requests that may yet fail, so it falls as they do.
    fn settled_level(&self, ledger: &Ledger) -> usize {
        self.level.min(ledger.level(&self.first))
    }
}

/// What the newest round shows beside the earlier ones.
#[derive(Clone, Copy, Debug)]
pub(super) struct Finding {
    pub round: Round,
    /// The end of the round before.
    pub previous: Stamp,
    /// The end of the round from which to measure the rate.
    pub sample: Stamp,
    /// Nothing was taken since the round before, so this one is no new test.
    pub barren: bool,
    /// It refused at the same level as the round before, and took no more in between.
    pub agrees: bool,
    /// The provider takes at most so many requests at once.
    pub burst: usize,
}

impl Finding {
    pub fn favours_window(&self, ledger: &Ledger) -> bool {
        let Round { first, level, .. } = self.round;
        let load = ledger.load(self.previous.at, first.sent.at);
        load <= WELL_USED * level as f64 && (!first.probe || level <= self.burst)
    }
}

#[derive(Debug, Default)]
pub(super) struct Rounds {
    rounds: VecDeque<Round>,
    /// The last request before this search for the limit.
    origin: Stamp,
    /// Requests taken from then to the first refusal.
    burst: usize,
    /// An earlier search may have begun with a fuller allowance. Without this, a burst would pass for a high rate.
    earlier_burst: usize,
    /// The level of this search's first round.
    first_level: usize,
}

impl Rounds {
    pub fn anew(&self, origin: Stamp) -> Self {
        Self { origin, earlier_burst: self.burst, ..Self::default() }
    }

    pub fn first_level(&self) -> usize {
        self.first_level
    }

    pub fn newest(&self) -> Option<&Round> {
        self.rounds.back()
    }

    pub fn begins_one(&self, failure: &Failure) -> bool {
        self.newest().is_none_or(|round| failure.sent > round.first.heard)
    }

    pub fn record(&mut self, failure: &Failure, ledger: &Ledger) -> Round {
        let level = ledger.level(failure);
        let mut round = Round { first: *failure, earliest: failure.sent, latest: failure.sent, level };
        if !self.begins_one(failure)
            && let Some(open) = self.rounds.pop_back()
        {
            round = Round {
                first: open.first,
                earliest: failure.sent.min(open.earliest),
                latest: failure.sent.max(open.latest),
                level: level.min(open.settled_level(ledger)),
            };
        }
        match self.rounds.len() {
            0 => {
                self.burst = ledger.taken(self.origin, round.earliest).max(self.earlier_burst).max(1);
                self.first_level = round.level;
            }
            KEPT => drop(self.rounds.pop_front()),
            _ => {}
        }
        self.rounds.push_back(round);
        round
    }

    /// `None` until there are two rounds.
    pub fn finding(&self, now: Millis, ledger: &Ledger) -> Option<Finding> {
        let mut earlier = self.rounds.iter().rev();
        let round = *earlier.next()?;
        let previous = earlier.clone().next()?;

        let held = ledger.peak(previous.first.heard.at, round.first.sent.at, OVERLAP);
        let blur = round.level / BLUR;
        let same = previous.settled_level(ledger).abs_diff(round.level) <= blur;
        let sample = earlier.find(|from| {
            from.latest.at + SAMPLE_TIME <= round.latest.at && ledger.taken(from.latest, round.latest) >= SAMPLE
        });
        Some(Finding {
            round,
            previous: previous.latest,
            sample: sample.or(self.rounds.front())?.latest,
            barren: !ledger.surely_taken(now, previous.latest, round.first.sent),
            agrees: same && held.max(1) <= round.level + blur,
            burst: self.burst,
        })
    }
}
