//! Merges a run's answers into one, in as many rounds as their size needs. Every byte of every answer is passed on.

use crate::journal::{Piece, Run, Synthesis, Text};

/// The markup around a piece, in characters.
const FRAME: usize = 120;

pub enum Next {
    Round(Vec<Vec<Piece>>),
    /// The partial reports are no shorter than what they were made from.
    Stuck,
}

/// Call it when [`Run::is_round_ready`]. `None` when there is nothing to merge.
pub fn next(run: &Run) -> Option<Next> {
    let synthesis = run.plan.synthesis.as_ref()?;
    let sources = run.rounds.last().cloned().unwrap_or(0..run.rows().count());
    let answers = sources.filter_map(|index| Some((index, run.tasks.get(index)?.answer()?)));
    let groups = pack(answers, synthesis);
    match run.rounds.last() {
        Some(round) if groups.len() >= round.len() => Some(Next::Stuck),
        _ => (!groups.is_empty()).then_some(Next::Round(groups)),
    }
}

/// Cuts by size alone, so that no answer need be read. The prompt moves each cut to the start of a character.
fn pack<'a>(answers: impl Iterator<Item = (usize, &'a Text)>, synthesis: &Synthesis) -> Vec<Vec<Piece>> {
    let (mut groups, mut group, mut used) = (Vec::new(), Vec::new(), 0);
    for (task, text) in answers {
        let count = text.chars().div_ceil(synthesis.piece.max(1));
        let cut = |part: usize| (text.bytes() as u64 * part as u64 / count as u64) as usize;
        for part in 0..count {
            let size = text.chars().div_ceil(count) + FRAME;
            if used + size > synthesis.load && !group.is_empty() {
                groups.push(std::mem::take(&mut group));
                used = 0;
            }
            used += size;
            group.push(Piece { task, from: cut(part), to: cut(part + 1) });
        }
    }
    groups.extend((!group.is_empty()).then_some(group));
    groups
}
