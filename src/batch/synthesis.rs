//! Merges a run's answers into one, in as many rounds as their size needs. Every byte of every answer is passed on.

use std::fmt::Write;

use crate::journal::{Piece, Run, Synthesis};
use crate::report::xml::Tag;
use crate::report::{label, shorten};

/// The markup around a piece, in characters.
const FRAME: usize = 120;

pub enum Next {
    Round(Vec<Vec<Piece>>),
    /// The partial reports are no shorter than what they were made from.
    Stuck,
}

/// Call it when no task is open. `None` when there is nothing, or nothing more, to merge.
pub fn next(run: &Run) -> Option<Next> {
    let synthesis = run.plan.synthesis.as_ref()?;
    let answers: Vec<(usize, &str)> = match run.rounds.last() {
        None => run.rows().filter_map(|(index, _, task)| Some((index, task.answer()?))).collect(),
        Some(round) if round.len() == 1 => return None,
        Some(round) => {
            round.clone().map(|index| Some((index, run.tasks.get(index)?.answer()?))).collect::<Option<_>>()?
        }
    };
    let groups = pack(&answers, synthesis);
    match run.rounds.last() {
        Some(round) if groups.len() >= round.len() => Some(Next::Stuck),
        _ => (!groups.is_empty()).then_some(Next::Round(groups)),
    }
}

fn pack(answers: &[(usize, &str)], &Synthesis { piece, load, .. }: &Synthesis) -> Vec<Vec<Piece>> {
    let mut groups: Vec<Vec<Piece>> = Vec::new();
    let mut room = 0;
    for &(task, text) in answers {
        let starts: Vec<usize> = text.char_indices().step_by(piece.max(1)).map(|(at, _)| at).collect();
        for (&from, to) in starts.iter().zip(starts.iter().skip(1).copied().chain([text.len()])) {
            let size = text.get(from..to).map_or(0, |text| text.chars().count()) + FRAME;
            if size > room {
                groups.push(Vec::new());
                room = load;
            }
            room = room.saturating_sub(size);
            groups.last_mut().into_iter().for_each(|group| group.push(Piece { task, from, to }));
        }
    }
    groups
}

pub fn prompt(run: &Run, index: usize) -> Option<String> {
    let (plan, synthesis) = (&run.plan, run.plan.synthesis.as_ref()?);
    let is_last = run.rounds.iter().any(|round| *round == (index..index + 1));
    let goal = plan.objective.as_ref().unwrap_or(&plan.description);
    let mut prompt = format!("{}\nThe job: {goal}\n", include_str!("../tools/text/synthesis.md"));
    _ = writeln!(prompt, "Each worker was asked: {}", shorten(&plan.stages.last()?.template, 600));
    let unanswered = run.rows().filter(|(_, _, task)| !task.is_completed()).count();
    if !is_last {
        _ = writeln!(
            prompt,
            "Yours is one of several partial reports, to be merged in turn. Keep it under {} characters.",
            synthesis.piece
        );
    } else if unanswered > 0 {
        _ = writeln!(prompt, "{unanswered} of the tasks gave no answer. Say that the report leaves them out.");
    }
    for piece in &plan.tasks.get(index)?.merges {
        let (source, task) = run.row(piece.task)?;
        let answer = task.answer()?;
        let item = if source.merges.is_empty() { shorten(&label(plan, source), 60) } else { "partial report".into() };
        let part = (piece.to - piece.from < answer.len())
            .then(|| format!("bytes {}-{} of {}", piece.from, piece.to, answer.len()));
        prompt +=
            &Tag::new("swarm_answer").with("item", item).maybe("part", part).around(answer.get(piece.from..piece.to)?);
    }
    Some(prompt)
}
