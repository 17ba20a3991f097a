use crate::engine::runs::Size;
use crate::engine::{RunHandle, WorkerId};
use crate::journal::Cause;
use crate::types::Millis;
use crate::types::model::Route;

/// One attempt at a model request. Until it is sent, it is either held by `Requests` or queued at its gate.
pub(in crate::engine) struct Request {
    /// `None` for an agent that is not ours. Its requests count at the gate, but do not wait there unless refused.
    pub owner: Option<Owner>,
    pub agent: String,
    pub route: Route,
    pub attempt: u32,
    /// Measured only under a budget, and for a run's first request.
    pub bytes: u64,
    pub is_auxiliary: bool,
    /// Set if it is the agent's last, with the reason.
    pub last_turn: Option<Cause>,
}

#[derive(Clone, Copy)]
pub(in crate::engine) struct Owner {
    pub worker: WorkerId,
    pub run: RunHandle,
    pub task: usize,
}

pub(super) struct Attempt {
    pub request: Request,
    pub made: Millis,
    pub sent: Option<Millis>,
    /// The requests that were in flight when it was sent.
    pub ahead: usize,
    pub stream: Option<Stream>,
    /// We took it back out of the provider's queue, to let a lead's go first.
    pub is_recalled: bool,
}

#[derive(Clone, Copy)]
pub(super) struct Stream {
    pub heard: Millis,
    pub chars: u64,
}

impl Attempt {
    pub fn worker(&self) -> Option<WorkerId> {
        self.request.owner.map(|owner| owner.worker)
    }

    pub fn run(&self) -> Option<RunHandle> {
        self.request.owner.map(|owner| owner.run)
    }

    pub fn size(&self) -> Size {
        Size { bytes: self.request.bytes, streamed: self.stream.map(|stream| stream.chars) }
    }
}
