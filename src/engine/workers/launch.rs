//! How a worker gets its agent and prompt: new, or going on from an earlier one.

use super::worker::State;
use super::{Worker, Workers};
use crate::answer::{Expected, Judgement, Problem, judge};
use crate::engine::context::{Context, Signal};
use crate::engine::runs::{ActiveRun, Runs};
use crate::engine::{Effect, History, Start, WorkerId};
use crate::journal::{Assignee, Cause, Fact, LostText, Pause, Run, Status};
use crate::text::prompts::{self, CONTINUE_PROMPT};
use crate::text::report::label;
use crate::types::settings::Settings;
use crate::types::{Millis, shorten};

/// DSH reports a passing failure to read a child just as it does a lost one, so we ask again after these delays.
const REOPEN_DELAYS: [Millis; 2] = [250, 750];

pub(super) enum Launch {
    New,
    /// An existing agent gets the task.
    Continue(String),
    /// An existing agent already has the task.
    Nudge(String),
    /// Its answer had this problem.
    Correct(Problem),
}

impl Workers {
    pub(super) fn begin(&mut self, cx: &mut Context, runs: &mut Runs, id: WorkerId) {
        let Some((worker, run)) = self.with_run(runs, id) else { return };
        if let Some(Assignee { agent, message, .. }) = continuable(run, worker.task).cloned() {
            cx.emit(Effect::Inspect { worker: id, agent: agent.clone(), message });
            self.change(cx, id, |worker| (worker.state, worker.agent) = (State::Inspecting, Some(agent)));
        } else {
            let how = predecessor(run.state(), worker.task).cloned().map_or(Launch::New, Launch::Continue);
            self.launch(cx, runs, id, how);
        }
    }

    pub fn inspected(&mut self, cx: &mut Context, runs: &mut Runs, id: WorkerId, history: History) {
        if self.get(id).is_some_and(Worker::is_stopping) {
            self.change(cx, id, |worker| worker.has_heard = !matches!(history, History::Gone | History::WithoutTask));
            return self.end_unfinished(cx, runs, id, None);
        }
        let inspecting = self.get(id).filter(|worker| matches!(worker.state, State::Inspecting));
        let Some(agent) = inspecting.and_then(|worker| worker.agent.clone()) else { return };
        match history {
            // The host saved the answer and died before we heard of it. It is paid for.
            History::Answered(text) if self.may_be_answer(runs, id, &text) => self.answered(cx, runs, id, text),
            History::Answered(_) | History::Unfinished => self.launch(cx, runs, id, Launch::Nudge(agent)),
            History::WithoutTask => self.launch(cx, runs, id, Launch::Continue(agent)),
            History::Gone if self.reopen_later(cx, id) => {}
            History::Gone => self.launch(cx, runs, id, Launch::New),
        }
    }

    pub fn started(&mut self, cx: &mut Context, runs: &mut Runs, id: WorkerId, agent: String, message: Option<String>) {
        let Some((worker, active)) = self.with_run(runs, id) else { return };
        let (run, task) = (worker.run, worker.task);
        let earlier = || active.state().tasks.get(task)?.assignee.as_ref()?.message.clone();
        let message = if matches!(worker.state, State::Starting { nudged: true }) { earlier() } else { message };
        let fact = Fact::Started { task, agent: agent.clone(), model: active.model(task).cloned(), message };
        if worker.route.is_none() {
            self.starting.swap_remove(&id);
        }
        self.change(cx, id, |worker| {
            worker.agent = Some(agent);
            if !worker.is_stopping() {
                worker.state = State::Working;
            }
        });
        cx.signal(Signal::SlotGranted(run));
        runs.record(cx, run, fact);
    }

    pub fn start_failed(&mut self, cx: &mut Context, runs: &mut Runs, id: WorkerId, code: Option<&str>, why: &str) {
        let Some(worker) = self.get(id) else { return };
        let (run, task, is_reopening) = (worker.run, worker.task, worker.agent.is_some());
        match code {
            _ if worker.is_stopping() => self.end_unfinished(cx, runs, id, None),
            // Subagents that are not ours hold the host's slots.
            Some("ACTIVATION_LIMIT_REACHED") => {
                self.remove(cx, runs, id, false);
                runs.return_task(run, task);
                cx.signal(Signal::SlotDenied(run));
            }
            Some("DRAINING") => {
                let status = Status::Paused(Pause::Unloaded);
                runs.stop(cx, run, &status);
                self.stop_run(cx, runs, run, &status);
                self.end_unfinished(cx, runs, id, None);
            }
            _ if is_reopening && self.reopen_later(cx, id) => {}
            Some("NOT_RESUMABLE") if is_reopening => {
                runs.note(cx, run, "DSH had lost the history of some workers, so they started afresh.".into());
                self.launch(cx, runs, id, Launch::New);
            }
            _ => self.end_unfinished(cx, runs, id, Some(Cause::Unstartable(shorten(why, 600)))),
        }
    }

    pub(super) fn launch(&mut self, cx: &mut Context, runs: &mut Runs, id: WorkerId, how: Launch) {
        let Some((worker, active)) = self.with_run(runs, id) else { return };
        let (state, task) = (active.state(), worker.task);
        let Some((plan, kind)) = state.plan.tasks.get(task).zip(state.kind(task)) else {
            return impossible!("worker {id} has task {task}, which is not in its plan");
        };
        let is_resumable = active.is_resumable(task);
        let nudged = matches!(how, Launch::Nudge(_)) || (matches!(how, Launch::Correct(_)) && is_resumable);
        let (prompt, agent) = match prompt_and_agent(worker, state, how, is_resumable, &cx.settings) {
            Ok(both) => both,
            Err(lost) => {
                cx.request_poll();
                return self.end_unfinished(cx, runs, id, Some(Cause::Unstartable(lost.to_string())));
            }
        };
        let start = Start {
            worker: id,
            run: worker.run,
            task,
            provider: kind.provider.clone(),
            label: format!("{}: {}", shorten(&state.plan.description, 40), shorten(&label(&state.plan, plan), 60)),
            prompt,
            agent: agent.clone(),
            model: active.model(task).cloned(),
            access: kind.access,
            worktree: state.worktree(task),
            follows: !state.needs(task).is_empty(),
            role: state.team.as_ref().and_then(|team| team.role_of(task)).map(prompts::team::instructions),
        };
        if start.worktree.is_some() {
            runs.record(cx, start.run, Fact::CheckedOut { task });
        }
        self.change(cx, id, |it| (it.state, it.has_heard, it.agent) = (State::Starting { nudged }, nudged, agent));
        cx.emit(Effect::Start(start));
    }

    pub(super) fn with_run<'a>(&'a self, runs: &'a Runs, id: WorkerId) -> Option<(&'a Worker, &'a ActiveRun)> {
        let worker = self.get(id)?;
        let Some(run) = runs.get(worker.run) else {
            impossible!("worker {id} has outlived its run");
            return None;
        };
        Some((worker, run))
    }

    /// A worker that gave up, said nothing or was cut short has its task still to do.
    fn may_be_answer(&self, runs: &Runs, id: WorkerId, last_words: &str) -> bool {
        let Some((&Worker { task, .. }, run)) = self.with_run(runs, id) else { return false };
        let cause = run.state().tasks.get(task).and_then(|task| task.ending.as_ref()?.cause.as_ref());
        !matches!(cause, Some(Cause::Loop(_) | Cause::RequestLimit(_)))
            && !matches!(judge(last_words, Expected::of(run.state(), task)), Judgement::Failed(_))
    }

    /// Returns false once it has been tried often enough.
    fn reopen_later(&mut self, cx: &Context, id: WorkerId) -> bool {
        let Some(delay) = self.get(id).and_then(|worker| REOPEN_DELAYS.get(worker.reopenings)) else { return false };
        self.change(cx, id, |worker| {
            worker.reopenings += 1;
            worker.state = State::Reopening { at: cx.now + delay };
        });
        true
    }
}

/// There is no prompt for the turn that only creates a role's agent, and no agent where a new one is wanted.
fn prompt_and_agent(
    worker: &Worker,
    run: &Run,
    how: Launch,
    is_resumable: bool,
    settings: &Settings,
) -> Result<(Option<String>, Option<String>), LostText> {
    let task_for = |agent: Option<&str>| match (&run.team, agent) {
        (Some(team), _) => Ok(prompts::team::turn(team, worker.task, agent.is_some(), settings)),
        (None, Some(agent)) => prompts::continued(run, worker.task, agent).map(Some),
        (None, None) => prompts::initial(run, worker.task).map(Some),
    };
    Ok(match how {
        Launch::New => (task_for(None)?, None),
        Launch::Continue(agent) => (task_for(Some(&agent))?, Some(agent)),
        Launch::Nudge(agent) => (Some(CONTINUE_PROMPT.into()), Some(agent)),
        Launch::Correct(problem) if is_resumable => {
            (Some(prompts::correction(&problem, run.schema(worker.task))), worker.agent.clone())
        }
        Launch::Correct(problem) => {
            (task_for(None)?.map(|task| prompts::again(&task, &worker.said, &problem, run.schema(worker.task))), None)
        }
    })
}

/// The task's earlier worker, if this session can and should go on with it.
fn continuable(run: &ActiveRun, index: usize) -> Option<&Assignee> {
    let task = run.state().tasks.get(index)?;
    let is_ours = |earlier: &&Assignee| earlier.session == run.state().session();
    task.assignee.as_ref().filter(is_ours).filter(|_| run.is_resumable(index) && !task.was_rejected())
}

/// The agent that a task which has had no worker yet is meant for: its role's, or one of `resume_agent_ids`.
fn predecessor(run: &Run, index: usize) -> Option<&String> {
    if let Some(team) = &run.team {
        return team.role_of(index)?.agent.as_ref();
    }
    let (plan, task) = run.row(index)?;
    let is_first = task.stage() == 0 && task.assignee.is_none() && run.openings.first()?.session == run.session();
    plan.continues.as_ref().filter(|_| is_first).map(|earlier| &earlier.agent)
}
