//! What a worker of the synthesis is told.

use std::fmt::Write;

use crate::journal::{LostText, Piece, Run, Synthesis};
use crate::text::report::label;
use crate::text::xml::Tag;
use crate::types::shorten;

pub fn prompt(run: &Run, index: usize, merges: &[Piece], synthesis: &Synthesis) -> Result<String, LostText> {
    let plan = &run.plan;
    let is_last = run.rounds.tasks() == [index];
    let goal = plan.objective.as_ref().unwrap_or(&plan.description);
    let mut prompt = format!("{}\nThe job: {goal}\n", include_str!("../messages/synthesis.md"));
    _ = writeln!(
        prompt,
        "Each worker was asked: {}",
        shorten(plan.stages.last().map_or("", |last| &last.template), 600)
    );
    let unanswered = run.rows().filter(|(_, _, task)| !task.is_completed()).count() + run.rounds.left_out.len();
    if !is_last {
        _ = writeln!(
            prompt,
            "Yours is one of several partial reports, to be merged in turn. Keep it under {} characters.",
            synthesis.piece
        );
    } else if unanswered > 0 {
        _ = writeln!(prompt, "{unanswered} of the tasks gave no answer. Say that the report leaves them out.");
    }
    for pieces in merges.chunk_by(|a, b| a.task == b.task) {
        let source = pieces.first().and_then(|piece| run.row(piece.task));
        let Some((source, task, answer)) = source.and_then(|(source, task)| Some((source, task, task.answer()?)))
        else {
            impossible!("task {index} merges an answer that does not exist");
            continue;
        };
        let item = if source.merges.is_empty() { shorten(&label(plan, source), 60) } else { "partial report".into() };
        let answer = run.load(answer)?;
        for piece in pieces {
            let (from, to) = (answer.floor_char_boundary(piece.from), answer.floor_char_boundary(piece.to));
            let part = (to - from < answer.len()).then(|| format!("bytes {from}-{to} of {}", answer.len()));
            let tag = Tag::new("swarm_answer")
                .with("item", &item)
                .maybe("element", task.element.as_deref().map(|it| shorten(it, 200)))
                .maybe("part", part);
            prompt += &tag.around(answer.get(from..to).unwrap_or_default());
        }
    }
    Ok(prompt)
}
