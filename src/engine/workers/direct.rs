//! A worker without tools is a direct request to the model, with no subagent. Several rows may share one.

use super::worker::{Direct, Row, State};
use super::{Stop, Workers};
use crate::answer::{Expected, Problem, pack};
use crate::engine::context::{Context, Signal};
use crate::engine::runs::Runs;
use crate::engine::{Effect, WorkerId};
use crate::journal::{Cause, Ending, Fact, Outcome};
use crate::text::prompts;

impl Workers {
    pub(super) fn begin_direct(&mut self, cx: &mut Context, runs: &mut Runs, id: WorkerId, tasks: Vec<usize>) {
        let Some((run, task)) = self.get(id).map(|worker| (worker.run, worker.task)) else { return };
        let shared = tasks.iter().filter(|_| tasks.len() > 1);
        let rows = shared.map(|&task| Row { task, is_dropped: false, answer: None }).collect();
        runs.record(cx, run, Fact::Asked(tasks));
        let agent = runs.state(run).and_then(|run| Some(run.tasks.get(task)?.assignee.as_ref()?.agent.clone()));
        cx.signal(Signal::DirectBegan(id, agent.clone().unwrap_or_default()));
        self.change(cx, id, |worker| {
            (worker.agent, worker.has_heard, worker.direct) = (agent, true, Some(Direct { turns: Vec::new(), rows }));
        });
        self.request(cx, runs, id);
    }

    pub(super) fn correct_direct(&mut self, cx: &mut Context, runs: &mut Runs, id: WorkerId, problem: &Problem) {
        let schema = self.with_run(runs, id).and_then(|(worker, run)| run.state().schema(worker.task));
        let correction = prompts::direct_correction(problem, schema);
        self.change(cx, id, |worker| {
            let said = if worker.said.trim().is_empty() { "(no text)".into() } else { worker.said.clone() };
            worker.direct.get_or_insert_default().turns.extend([said, correction]);
        });
        self.request(cx, runs, id);
    }

    fn request(&mut self, cx: &mut Context, runs: &mut Runs, id: WorkerId) {
        let Some((worker, run)) = self.with_run(runs, id) else { return };
        let (Some(direct), Some(agent), Some(model)) = (&worker.direct, worker.agent.clone(), run.model(worker.task))
        else {
            return impossible!("worker {id} lacks something that a direct request needs");
        };
        let opening = match direct.rows.is_empty() {
            true => prompts::conversation(run.state(), worker.task),
            false => prompts::packed(run.state(), &worker.tasks().collect::<Vec<_>>()).map(|prompt| vec![prompt]),
        };
        match opening {
            Ok(mut turns) => {
                turns.extend(direct.turns.iter().cloned());
                cx.emit(Effect::Request { worker: id, agent, model: model.clone(), turns });
                self.change(cx, id, |worker| worker.state = State::Working);
            }
            Err(lost) => {
                cx.request_poll();
                self.end_unfinished(cx, runs, id, Some(Cause::Unstartable(lost.to_string())));
            }
        }
    }

    pub(super) fn rows_answered(&mut self, cx: &mut Context, runs: &mut Runs, id: WorkerId, message: &str) {
        let Some((worker, run)) = self.with_run(runs, id) else { return };
        let expected = Expected::of(run.state(), worker.tasks().next().unwrap_or(worker.task));
        let answers = pack::answers(message, worker.rows().len(), expected);
        let schema = expected.schema.map(ToString::to_string);
        self.change(cx, id, |worker| {
            let rows = worker.direct.iter_mut().flat_map(|direct| &mut direct.rows);
            rows.zip(&answers).for_each(|(row, answer)| row.answer.clone_from(answer));
            if !worker.is_stopping() {
                worker.state = State::Checking;
            }
        });
        let answers: Vec<String> = answers.into_iter().flatten().collect();
        match schema {
            Some(schema) => cx.emit(Effect::CheckRows { worker: id, schema, answers }),
            None => self.end_rows(cx, runs, id, &vec![true; answers.len()]),
        }
    }

    /// `fits` tells of each row that has an answer whether it stands. The other rows are queued again, to go alone.
    pub fn end_rows(&mut self, cx: &mut Context, runs: &mut Runs, id: WorkerId, fits: &[bool]) {
        let Some(worker) = self.remove(cx, runs, id, fits.contains(&true)) else { return };
        let (run, mut fits) = (worker.run, fits.iter());
        for Row { task, is_dropped, answer } in worker.direct.unwrap_or_default().rows {
            match (answer.filter(|_| fits.next() == Some(&true)), &worker.state) {
                _ if is_dropped => {}
                (Some(text), _) => {
                    runs.end_task(cx, run, task, Ending { outcome: Outcome::Completed, text, cause: None }, true)
                }
                (None, State::Stopping { why: Stop::Interrupted(status), .. }) => {
                    runs.interrupted(run, status.clone());
                    runs.end_task(cx, run, task, Ending::ABORTED, true);
                }
                (None, State::Stopping { why: Stop::Asked, .. }) => runs.end_task(cx, run, task, Ending::ABORTED, true),
                (None, _) => runs.record(cx, run, Fact::Requeued { task }),
            }
        }
    }

    /// Stops one task of a shared request, which goes on for the others.
    pub(super) fn drop_row(&mut self, cx: &mut Context, runs: &mut Runs, id: WorkerId, task: usize) {
        let Some(run) = self.get(id).map(|worker| worker.run) else { return };
        self.change(cx, id, |worker| {
            let rows = worker.direct.iter_mut().flat_map(|direct| &mut direct.rows);
            rows.filter(|row| row.task == task).for_each(|row| row.is_dropped = true);
        });
        runs.end_task(cx, run, task, Ending::ABORTED, true);
    }
}
