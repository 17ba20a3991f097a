//! How a worker gets its agent and prompt: new, or going on from an earlier one.

use super::drive::Drive;
use super::worker::{State, Worker};
use super::{Effect, Engine, History, Start, WorkerId};
use crate::Millis;
use crate::batch::answer::{Expected, Judgement, Problem, judge};
use crate::batch::prompts;
use crate::journal::{Assignee, Cause, Fact, Pause, Run, Status};
use crate::report::{label, shorten};
use crate::team;
use crate::tools::CONTINUE_PROMPT;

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

impl Engine {
    pub(super) fn begin(&mut self, id: WorkerId) {
        let Some(worker) = self.workers.get_mut(&id) else { return };
        let Some(drive) = self.drives.get(&worker.drive) else { return };
        worker.state = State::Inspecting;
        if let Some(Assignee { agent, message, .. }) = continuable(drive, worker.task) {
            worker.agent = Some(agent.clone());
            self.effects.push(Effect::Inspect { worker: id, agent: agent.clone(), message: message.clone() });
        } else {
            let how = predecessor(&drive.run, worker.task).map_or(Launch::New, |agent| Launch::Continue(agent.clone()));
            self.launch(id, how);
        }
    }

    pub(super) fn inspected(&mut self, id: WorkerId, history: History) {
        let inspecting = self.workers.get(&id).filter(|worker| matches!(worker.state, State::Inspecting));
        let Some(agent) = inspecting.and_then(|worker| worker.agent.clone()) else { return };
        // A worker that gave up, or said nothing, has its task still to do.
        let expected = inspecting.and_then(|worker| Some(Expected::of(self.run(worker.drive)?, worker.task)));
        let has_failed = |text: &str| matches!(judge(text, expected.unwrap_or_default()), Judgement::Failed(_));
        match history {
            // The host saved the answer and died before we heard of it. It is paid for.
            History::Answered(text) if !has_failed(&text) => self.answered(id, text),
            History::Answered(_) | History::Unfinished => self.launch(id, Launch::Nudge(agent)),
            History::WithoutTask => self.launch(id, Launch::Continue(agent)),
            History::Gone if self.reopen_later(id) => {}
            History::Gone => self.launch(id, Launch::New),
        }
    }

    /// Returns false once it has been tried often enough.
    fn reopen_later(&mut self, id: WorkerId) -> bool {
        let Some(worker) = self.workers.get_mut(&id) else { return false };
        let Some(delay) = REOPEN_DELAYS.get(worker.reopenings) else { return false };
        worker.reopenings += 1;
        worker.state = State::Reopening { at: self.now + delay };
        true
    }

    pub(super) fn launch(&mut self, id: WorkerId, how: Launch) {
        if let Some(&Worker { drive, task, .. }) = self.workers.get(&id)
            && self.run(drive).is_some_and(|run| run.worktree(task).is_some())
        {
            self.record(drive, Fact::CheckedOut { task });
        }
        let Some(worker) = self.workers.get_mut(&id) else { return };
        let Some(drive) = self.drives.get(&worker.drive) else { return };
        let (run, task) = (&drive.run, worker.task);
        let Some((plan, kind)) = run.plan.tasks.get(task).zip(run.kind(task)) else { return };
        let is_resumable = drive.provider(kind).is_some_and(|provider| provider.resumable);
        let task_for = |agent: Option<&str>| match (&run.team, agent) {
            (Some(team), _) => team::prompts::turn(team, task, agent.is_some(), &self.settings),
            (None, Some(agent)) => prompts::continued(run, task, agent),
            (None, None) => prompts::whole(run, task),
        };
        let nudged = matches!(how, Launch::Nudge(_)) || (matches!(how, Launch::Correct(_)) && is_resumable);
        let (prompt, agent) = match how {
            Launch::New => (task_for(None), None),
            Launch::Continue(agent) => (task_for(Some(&agent)), Some(agent)),
            Launch::Nudge(agent) => (Some(CONTINUE_PROMPT.into()), Some(agent)),
            Launch::Correct(problem) if is_resumable => (Some(problem.correction()), worker.agent.clone()),
            Launch::Correct(problem) => {
                let again = |task| format!("{task}\n\nYou answered:\n{}\n\n{}", worker.said, problem.correction());
                (task_for(None).map(again), None)
            }
        };
        (worker.state, worker.has_heard) = (State::Starting { nudged }, nudged);
        worker.agent.clone_from(&agent);
        self.effects.push(Effect::Start(Start {
            worker: id,
            drive: worker.drive,
            task,
            provider: kind.provider.clone(),
            label: format!("{}: {}", shorten(&run.plan.description, 40), shorten(&label(&run.plan, plan), 60)),
            prompt,
            agent,
            model: drive.model(task).cloned(),
            access: kind.access,
            worktree: run.worktree(task),
            role: run.team.as_ref().and_then(|team| team.role_of(task)).map(team::prompts::instructions),
        }));
    }

    pub(super) fn start_failed(&mut self, id: WorkerId, code: Option<&str>, message: String) {
        let Some(worker) = self.workers.get(&id) else { return };
        let (drive, is_reopening) = (worker.drive, worker.agent.is_some());
        match code {
            _ if worker.is_stopping() => self.end_unfinished(id, None),
            Some("ACTIVATION_LIMIT_REACHED") => self.await_host_slot(id),
            Some("DRAINING") => {
                self.halt(drive, &Status::Paused(Pause::Unloaded));
                self.end_unfinished(id, None);
            }
            _ if is_reopening && self.reopen_later(id) => {}
            Some("NOT_RESUMABLE") if is_reopening => {
                self.note(drive, "DSH had lost the history of some workers, so they started afresh.".into());
                self.launch(id, Launch::New);
            }
            _ => self.end_unfinished(id, Some(Cause::Unstartable(shorten(&message, 600)))),
        }
    }
}

/// The task's earlier worker, if this session can and should go on with it.
fn continuable(drive: &Drive, index: usize) -> Option<&Assignee> {
    let task = drive.run.tasks.get(index)?;
    let was_rejected = task.ending.as_ref().is_some_and(|ending| matches!(ending.cause, Some(Cause::Rejected(_))));
    let is_resumable = drive.provider(drive.run.kind(index)?)?.resumable;
    task.assignee.as_ref().filter(|earlier| earlier.session == drive.run.session() && is_resumable && !was_rejected)
}

/// The agent that a task which has had no worker yet is meant for: its role's, or one of `resume_agent_ids`.
fn predecessor(run: &Run, index: usize) -> Option<&String> {
    if let Some(team) = &run.team {
        return team.role_of(index)?.agent.as_ref();
    }
    let (plan, task) = run.row(index)?;
    let is_first = task.stage == 0 && task.assignee.is_none() && run.sessions.first()? == run.session();
    plan.continues.as_ref().filter(|_| is_first).map(|earlier| &earlier.agent)
}
