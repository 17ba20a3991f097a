//! A call's way in: the checks that depend on what else is running, and the opening of its drive.

use indexmap::IndexMap;
use serde::Serialize;
use serde_json::Value;
use tsify::Tsify;

use super::budget::Budget;
use super::drive::Drive;
use super::{DriveId, Effect, Engine, UserAnswer};
use crate::Millis;
use crate::batch::{self, Arguments, Call, Output, Prepared, Refusal};
use crate::edits::Queue;
use crate::journal::{self, Fact, Run};
use crate::team::Question;

#[derive(Debug, Serialize, Tsify)]
pub struct Preflight {
    #[tsify(optional)]
    pub confirmation: Option<Confirmation>,
    #[tsify(optional)]
    pub output: Option<Output>,
    /// Whether the run needs a git repository that it may write to.
    pub isolated: bool,
}

/// Put to the user before a large run.
#[derive(Debug, Serialize, Tsify)]
pub struct Confirmation {
    pub question: Question,
    pub tasks: usize,
}

const YES: &str = "Start";
const NO: &str = "Do not start";

/// A large run starts only on the user's yes, or where there is no user to ask.
pub fn require_consent(tasks: usize, answer: UserAnswer) -> Result<(), Refusal> {
    let words = match answer {
        UserAnswer::Nobody => return Ok(()),
        UserAnswer::Given(choice) if choice == YES => return Ok(()),
        UserAnswer::Given(words) if words != NO => format!(" They wrote: {words}"),
        UserAnswer::Given(_) | UserAnswer::Cancelled => String::new(),
    };
    Err(Refusal::Declined { tasks, words })
}

impl Engine {
    /// Refuses a call, or says what the host must see to before it opens.
    pub fn check(&self, call: &Call, journals: &[Vec<u8>]) -> Result<Preflight, Refusal> {
        let prepared = self.prepare(call, journals)?;
        let tasks = prepared.open_tasks().count();
        let asks = prepared.is_new && call.caller.depth == 0 && tasks > self.settings.confirm_above.count();
        let confirmation = asks.then(|| {
            let text = format!(
                "Start {tasks} workers for “{}”? Each is a subagent that spends tokens of its own. {}",
                prepared.run.plan.description,
                prepared.budget.map_or("The run has no budget.".into(), |n| format!("The run pauses at {n} tokens.")),
            );
            Confirmation { question: Question::with_labels(text, [YES, NO]), tasks }
        });
        Ok(Preflight {
            confirmation,
            isolated: has_worktrees(&prepared.run),
            output: prepared.output_file.map(|path| Output { path, own: prepared.run.outputs }),
        })
    }

    pub fn open(&mut self, now: Millis, id: DriveId, call: Call, journals: &[Vec<u8>]) -> Result<Vec<Effect>, Refusal> {
        let prepared = self.prepare(&call, journals)?;
        self.open_drive(now, id, call, prepared);
        Ok(self.settle())
    }

    pub(super) fn open_drive(&mut self, now: Millis, id: DriveId, call: Call, prepared: Prepared) {
        self.advance(now);
        self.adopt_pacing();
        let Prepared { run, is_new, model, budget, output_file, notes, only } = prepared;
        // A batch's budget is for one call, and a team's for its whole life.
        let (tasks, spent) = match run.team {
            Some(_) => (0, run.usage.total()),
            None => (run.tasks.len() - run.counts().completed, 0),
        };
        if is_new {
            self.effects.push(Effect::Append { drive: id, line: journal::header_line(&run.plan), sync: false });
        }
        let parent = self.members.get(&call.caller.session).map(|member| member.worker);
        let outer = parent.and_then(|worker| self.drive_of(worker));
        let mut drive = Drive {
            edits: Queue::new(&run),
            run,
            opened: self.now,
            desk: Default::default(),
            parent,
            lineage: [id].into_iter().chain(outer.iter().flat_map(|outer| outer.lineage.clone())).collect(),
            root_session: call.caller.root,
            worker_depth: call.caller.depth + 1,
            limits: call.limits,
            providers: call.subagent_providers,
            queues: IndexMap::new(),
            agents: tasks,
            budget: budget.map(|limit| Budget::new(limit, spent)),
            halt: outer.and_then(|outer| outer.halt.clone()),
            barred: outer.map(|outer| outer.barred.clone()).unwrap_or_default(),
            shortfall: None,
            host_full: None,
        };
        if let Some(parent) = parent {
            self.count_agents(parent, tasks);
            if self.workers.get(&parent).is_none_or(|worker| worker.is_stopping()) {
                drive.halt = Some(journal::Status::Cancelled);
            }
        }
        self.drives.insert(id, drive);
        self.record(
            id,
            Fact::Opened { session: call.caller.session, call: call.caller.call_id, model, budget, only, output_file },
        );
        notes.into_iter().for_each(|text| self.note(id, text));
    }

    /// A worker's batch must end within the worker's life, so only a lead's can go to the background.
    pub fn is_background(&self, arguments: Value, caller: &str) -> bool {
        !self.is_member(caller) && Arguments::read(arguments, &mut Vec::new()).is_ok_and(|it| it.run_in_background)
    }

    fn adopt_pacing(&mut self) {
        if self.pacing != self.settings.pacing && self.is_idle() {
            self.pacing = self.settings.pacing;
            self.gates.clear();
        }
    }

    fn prepare(&self, call: &Call, journals: &[Vec<u8>]) -> Result<Prepared, Refusal> {
        let prepared = batch::prepare(call, journals, &self.settings)?;
        self.check_depth(call.caller.depth + 1, call.limits)?;
        for earlier in prepared.open_tasks().filter_map(|task| task.continues.as_ref()) {
            if self.workers.values().any(|worker| worker.agent.as_ref() == Some(&earlier.agent)) {
                return Err(Refusal::AgentBusy(earlier.agent.clone()));
            }
        }
        let Some(member) = self.members.get(&call.caller.session) else { return Ok(prepared) };
        self.check_room(member.worker, prepared.open_tasks().count())?;
        let in_budget = self.is_metered(&call.caller.session);
        for kind in prepared.kinds().filter(|_| in_budget) {
            batch::require_countable(kind, call)?;
        }
        // DSH counts a worker that waits for its batch as live. One slot must stay with an agent that can finish.
        let nested =
            self.drives.values().filter(|drive| drive.parent.is_some() && drive.root_session == call.caller.root);
        match call.limits.children {
            Some(slots) if nested.count() + call.caller.depth as usize >= slots => Err(Refusal::NoSlot(slots)),
            _ => Ok(prepared),
        }
    }
}

fn has_worktrees(run: &Run) -> bool {
    run.rows().any(|(index, ..)| run.worktree(index).is_some())
}
