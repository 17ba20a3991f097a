//! Merges a run's answers into one, in as many rounds as their size needs. Every byte of every answer is passed on,
//! unless the provider rejects it.

use crate::journal::{Cause, Ending, Piece, Run, Synthesis, Task};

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
    let sources = run.rounds.latest.clone().unwrap_or_else(|| run.rows().map(|(index, ..)| index).collect());
    let answers = sources.into_iter().filter_map(|index| Some((index, run.tasks.get(index)?)));
    let groups = pack(answers, synthesis);
    match &run.rounds.latest {
        Some(round) if groups.len() >= round.len() => Some(Next::Stuck),
        _ => (!groups.is_empty()).then_some(Next::Round(groups)),
    }
}

/// What takes the place of a task of the synthesis that the provider has rejected. One flagged or oversized answer is
/// enough for that, so its group is halved until the piece at fault stands alone, and is left out.
pub fn split(run: &Run, task: usize, ending: &Ending) -> Option<Vec<Vec<Piece>>> {
    let is_rejected = matches!(ending.cause, Some(Cause::Rejected(_))) && run.rounds.tasks().contains(&task);
    let pieces = &run.plan.tasks.get(task).filter(|_| is_rejected)?.merges;
    match pieces.len() {
        // With nothing else to merge, the synthesis has failed.
        0 | 1 => (run.rounds.tasks().len() > 1).then(Vec::new),
        count => Some(pieces.chunks(count.div_ceil(2)).map(Vec::from).collect()),
    }
}

/// Cuts by size alone, so that no answer need be read. The prompt moves each cut to the start of a character.
fn pack<'a>(answers: impl Iterator<Item = (usize, &'a Task)>, synthesis: &Synthesis) -> Vec<Vec<Piece>> {
    let (mut groups, mut group, mut used) = (Vec::new(), Vec::new(), 0);
    for (task, source) in answers {
        let Some(text) = source.answer() else { continue };
        let frame = FRAME + source.element.as_ref().map_or(0, |element| element.len().min(FRAME * 2));
        let count = text.chars().div_ceil(synthesis.piece.max(1));
        let cut = |part: usize| (text.bytes() as u64 * part as u64 / count as u64) as usize;
        for part in 0..count {
            let size = text.chars().div_ceil(count) + frame;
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
