//! Which parts hear of each event and signal.

use super::agents::Agents;
use super::context::Signal;
use super::requests::{Owner, Request, Requests};
use super::runaways::{Allowance, Runaways};
use super::workers::Stop;
use super::{Activity, Control, Effect, Engine, Event, RequestEnd, RequestStart, RunHandle, TicketId, WorkerId};
use crate::edits::shared;
use crate::journal::{Fact, Pause, Status};

impl Engine {
    pub(super) fn route(&mut self, event: Event) {
        let Self { cx, runs, workers, agents, runaways, requests, commands, edits, teams, .. } = self;
        match event {
            Event::Timer {} => self.clock.fired(),
            Event::Controlled { run, control } => self.control(run, control),
            Event::JournalFailed { run, message } => runs.stop(cx, run, &Status::Paused(Pause::Storage(message))),
            Event::Unloading {} => runs.stop_all(cx, &Status::Paused(Pause::Unloaded)),

            Event::Inspected { worker, history } => workers.inspected(cx, runs, worker, history),
            Event::WorkerCreated { worker, agent } => {
                let run = workers.get(worker).and_then(|worker| runs.get(worker.run));
                agents.add_worker(agent.clone(), worker, run.map_or(0, |run| run.place().worker_depth));
                workers.created(cx, worker, agent);
            }
            Event::WorkerStarted { worker, agent, message } => workers.started(cx, runs, worker, agent, message),
            Event::StartFailed { worker, code, message } => {
                workers.start_failed(cx, runs, worker, code.as_deref(), &message)
            }
            Event::WorkerHeard { worker } => workers.heard(cx, worker),
            Event::WorkerSaid { worker, text } => workers.said(cx, worker, &text),
            Event::WorkerEnded { worker, end } => workers.ended(cx, runs, worker, end),
            Event::Checked { worker, problem } => workers.checked(cx, runs, worker, problem),
            Event::RowsChecked { worker, fits } => workers.end_rows(cx, runs, worker, &fits),

            Event::DescendantCreated { agent, parent } => {
                if let Some(worker) = agents.add_descendant(agent, &parent).and_then(|worker| workers.get(worker)) {
                    runs.count_agents(worker.run, 1);
                }
            }
            Event::AgentDisposed { agent } => forget(&agent, agents, runaways, requests),
            Event::ToolCalled { agent, name, arguments } => {
                if let Some((id, worker)) = agents.worker_of(&agent).and_then(|id| Some((id, workers.get(id)?))) {
                    runaways.tool_called(&agent, &name, &arguments, worker.own_time(cx.now));
                    workers.called_tool(cx, id, &agent, Activity::of_tool(&name, &arguments));
                }
            }
            Event::ToolReturned { agent, result } => {
                if let Some(worker) = agents.worker_of(&agent).and_then(|id| workers.get(id)) {
                    runaways.tool_returned(&agent, &result, worker.own_time(cx.now));
                }
            }

            Event::RequestMade { ticket, request } => self.request_made(ticket, request),
            Event::RequestStreaming { ticket, chars } => requests.streaming(cx, ticket, chars),
            Event::RequestEnded { ticket, response } => {
                if let (RequestEnd::Served, Some(request)) = (&response.end, requests.get(ticket))
                    && let Some(owner) = request.owner.filter(|owner| workers.get(owner.worker).is_some())
                {
                    runaways.served(&request.agent, owner.worker, request.last_turn.is_some());
                }
                requests.ended(cx, runs, workers, ticket, response);
            }

            Event::CommandMade { ticket, agent } => match agents.worker_of(&agent) {
                None => cx.emit(Effect::Admit { ticket, last_turn: None }),
                Some(worker) if workers.active(worker).is_some() => commands.made(cx, ticket, Some(worker)),
                Some(_) => cx.emit(Effect::Cancel { agent }),
            },
            Event::CheckQueued { ticket, worker } => commands.made(cx, ticket, worker),
            Event::CommandEnded { ticket } => commands.ended(cx, ticket),

            Event::FileChanged { agent, path } => self.file_changed(&agent, &path),
            Event::TreeChanged { run, paths, writers } => {
                for fact in shared::attribute(paths, &writers) {
                    runs.record_late(cx, run, fact);
                }
            }
            Event::Collected { run, task, edits: collected } => {
                edits.answer(runs, run, |queue, run| queue.collected(run, task, collected))
            }
            Event::Merged { run, task, conflicts, problem } => {
                edits.answer(runs, run, |queue, run| queue.merged(run, task, conflicts, problem))
            }
            Event::Tried { run, trial } => edits.answer(runs, run, |queue, run| queue.tried(run, trial)),
            Event::Rebased { run, task, rebased } => {
                edits.answer(runs, run, |queue, run| queue.rebased(run, task, rebased))
            }
            Event::Verified { worker, result } => workers.verified(cx, runs, worker, result),

            Event::TeamCalled { ticket, run, tool, call } => {
                let turn = self.role_turn(&call.caller.session);
                let team = turn.map(|(run, _)| run).or(run);
                let activities = team.map(|run| self.activities(run)).unwrap_or_default();
                let Self { cx, runs, workers, teams, .. } = self;
                let call = super::teams::ToolCall { ticket, tool, call: *call, turn: turn.map(|it| it.1), activities };
                teams.called(cx, runs, workers, team, call);
            }
            Event::TeamCallStopped { run, ticket } => teams.with(cx, runs, workers, run, |it| it.abandon(Some(ticket))),
            Event::UserAnswered { run, ticket, answer } => {
                teams.with(cx, runs, workers, run, |team| team.user_answered(ticket, answer))
            }
            Event::UserActed { run, call, act } => {
                teams.with(cx, runs, workers, run, |team| team.user_acted(*call, act))
            }
            Event::LeadStepped { run, through } => teams.with(cx, runs, workers, run, |it| it.lead_stepped(through)),
        }
    }

    pub(super) fn route_signals(&mut self) {
        let Self { cx, runs, workers, agents, runaways, requests, commands, edits, scheduler, .. } = self;
        while let Some(signal) = cx.next_signal() {
            match signal {
                Signal::RunAborted { run, status } => workers.stop_run(cx, runs, run, &status),
                Signal::WorkerReleased(worker) => {
                    requests.withdraw(cx, worker);
                    commands.withdraw(worker);
                    agents.cancel_descendants(cx, worker);
                    runs.stop_nested(cx, worker);
                }
                Signal::WorkerEnded(worker) => {
                    runaways.forget_worker(worker);
                    scheduler.slot_freed(cx.now);
                }
                Signal::DirectBegan(worker, agent) => agents.add_worker(agent, worker, 0),
                Signal::DirectEnded(agent) => forget(&agent, agents, runaways, requests),
                Signal::WaitChanged(worker) => {
                    let is_queued = requests.has_waiting(worker) || commands.is_waiting(worker);
                    let is_at_work = requests.has_streaming(worker) || commands.is_running(worker);
                    let is_delegating = runs.delegating().any(|parent| parent == worker);
                    workers.set_waiting(cx, worker, is_delegating || (is_queued && !is_at_work));
                }
                Signal::PauseLifted => requests.start_over(),
                Signal::SlotGranted(run) => scheduler.slot_granted(run),
                Signal::SlotDenied(run) => scheduler.slot_denied(cx, runs, workers, run),
                Signal::TaskChanged { run, fact } => edits.observe(runs, run, &fact),
            }
        }
    }

    fn control(&mut self, run: RunHandle, control: Control) {
        let Self { cx, runs, workers, requests, teams, .. } = self;
        match control {
            Control::Cancel if runs.team(run).is_some() => teams.with(cx, runs, workers, run, |team| team.stop()),
            Control::Cancel => runs.stop(cx, run, &Status::Cancelled),
            Control::CutOff => runs.stop(cx, run, &Status::Paused(Pause::CutOff)),
            Control::Unload => runs.stop(cx, run, &Status::Paused(Pause::Unloaded)),
            Control::Suspend => {
                runs.suspend(cx, run, true);
                requests.hold_suspended(cx, runs);
            }
            Control::Unsuspend => runs.suspend(cx, run, false),
            Control::StopTask(task) if runs.team(run).is_some() => {
                teams.with(cx, runs, workers, run, |team| team.user_stopped(task))
            }
            Control::StopTask(task) => workers.stop_task(cx, runs, run, task),
            Control::Retry(tasks) => {
                for task in tasks {
                    runs.retry(cx, run, task);
                }
            }
        }
    }

    fn request_made(&mut self, ticket: TicketId, start: RequestStart) {
        let Self { cx, runs, workers, agents, runaways, requests, .. } = self;
        let RequestStart { agent, route, attempt, bytes, is_auxiliary } = start;
        let mut request = Request { owner: None, agent, route, attempt, bytes, is_auxiliary, last_turn: None };
        let Some(id) = agents.worker_of(&request.agent) else { return requests.made(cx, runs, ticket, request) };
        let Some(worker) = workers.active(id) else { return cx.emit(Effect::Cancel { agent: request.agent }) };
        let is_own = worker.agent() == Some(&request.agent);
        request.owner = Some(Owner { worker: id, run: worker.run, task: worker.task });
        match if is_auxiliary { Allowance::Ordinary } else { runaways.allowance(&request.agent, id, &cx.settings) } {
            Allowance::Ordinary => {}
            Allowance::Last(cause) => {
                if is_own {
                    workers.cut_short(cx, id, cause.clone());
                }
                request.last_turn = Some(cause);
            }
            Allowance::None(cause) if is_own => return workers.stop(cx, runs, id, Stop::Failed(cause)),
            Allowance::None(_) => return cx.emit(Effect::Cancel { agent: request.agent }),
        }
        workers.made_request(cx, id, &request.agent);
        requests.made(cx, runs, ticket, request);
    }

    fn file_changed(&mut self, agent: &str, path: &str) {
        for (run, task) in self.tasks_of(agent) {
            let known = self.runs.state(run).and_then(|run| run.tasks.get(task)).map(|task| &task.touched);
            if known.is_some_and(|known| !known.iter().any(|it| it == path)) {
                self.runs.record(&mut self.cx, run, Fact::Touched { task, path: path.into() });
            }
        }
    }

    /// The role that this agent is, as its team and its turn.
    fn role_turn(&self, agent: &str) -> Option<(RunHandle, usize)> {
        let id: WorkerId = self.agents.worker_of(agent)?;
        let worker = self.workers.active(id).filter(|worker| worker.agent() == Some(agent))?;
        self.runs.team(worker.run).map(|_| (worker.run, worker.task))
    }
}

fn forget(agent: &str, agents: &mut Agents, runaways: &mut Runaways, requests: &mut Requests) {
    agents.remove(agent);
    runaways.forget_agent(agent);
    requests.forget_agent(agent);
}
