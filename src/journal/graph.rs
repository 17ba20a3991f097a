//! A run's work as a graph. Each stage of an item, each part of a synthesis and each turn of a role is a node.
//!
//! A node is ready when all the nodes that it needs have ended. It is skipped if one that had to succeed did not.
//! Whatever is not done can run again, and what was skipped for its sake then waits for it once more.

pub type NodeId = usize;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Need {
    Success(NodeId),
    /// With any outcome.
    End(NodeId),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum State {
    Waiting,
    Ready,
    Running,
    Done,
    /// It failed or was stopped.
    Unfinished,
    Skipped,
}

impl State {
    pub fn has_ended(self) -> bool {
        matches!(self, Self::Done | Self::Unfinished | Self::Skipped)
    }

    fn has_failed(self) -> bool {
        matches!(self, Self::Unfinished | Self::Skipped)
    }

    /// Whether it follows from the node's needs, rather than from something that happened to the node.
    fn is_derived(self) -> bool {
        matches!(self, Self::Waiting | Self::Ready | Self::Skipped)
    }
}

#[derive(Clone, Debug, PartialEq)]
struct Node {
    /// `None` for a node that only joins others.
    task: Option<usize>,
    state: State,
    open_needs: usize,
    failed_needs: usize,
    /// Each with whether it needs this node to succeed.
    dependents: Vec<(NodeId, bool)>,
}

impl Node {
    fn readiness(&self) -> State {
        match (self.failed_needs, self.open_needs) {
            (0, 0) => State::Ready,
            (0, _) => State::Waiting,
            _ => State::Skipped,
        }
    }
}

/// A change costs as much as the nodes that it reaches, however large the graph is.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Graph {
    nodes: Vec<Node>,
}

impl Graph {
    pub fn add(&mut self, task: Option<usize>, needs: impl IntoIterator<Item = Need>) -> NodeId {
        let id = self.nodes.len();
        self.nodes.push(Node { task, state: State::Ready, open_needs: 0, failed_needs: 0, dependents: Vec::new() });
        for need in needs {
            self.require(id, need);
        }
        id
    }

    /// The caller must not close a cycle, whose nodes would wait for ever.
    pub fn require(&mut self, id: NodeId, need: Need) {
        let (Need::Success(needed) | Need::End(needed)) = need;
        let must_succeed = matches!(need, Need::Success(_));
        let Ok([node, needed]) = self.nodes.get_disjoint_mut([id, needed]) else {
            return impossible!("node {id} cannot have {need:?}");
        };
        needed.dependents.push((id, must_succeed));
        node.open_needs += usize::from(!needed.state.has_ended());
        node.failed_needs += usize::from(must_succeed && needed.state.has_failed());
        self.rerun(id);
    }

    pub fn state(&self, id: NodeId) -> State {
        self.nodes.get(id).map_or(State::Skipped, |node| node.state)
    }

    pub fn start(&mut self, id: NodeId) {
        self.set(id, State::Running);
    }

    /// Returns the tasks that this makes ready.
    pub fn end(&mut self, id: NodeId, is_done: bool) -> Vec<usize> {
        self.set(id, if is_done { State::Done } else { State::Unfinished })
    }

    /// Returns the tasks that this makes ready. A node that is done stays so.
    pub fn rerun(&mut self, id: NodeId) -> Vec<usize> {
        match self.nodes.get(id) {
            Some(node) if node.state != State::Done => self.set(id, node.readiness()),
            _ => Vec::new(),
        }
    }

    /// As [`Self::rerun`], but also for a node that is done.
    pub fn reopen(&mut self, id: NodeId) -> Vec<usize> {
        self.nodes.get(id).map(Node::readiness).map(|state| self.set(id, state)).unwrap_or_default()
    }

    fn set(&mut self, id: NodeId, state: State) -> Vec<usize> {
        let mut ready = Vec::new();
        let mut changes = vec![(id, Some(state))];
        while let Some((id, state)) = changes.pop() {
            let Some(node) = self.nodes.get_mut(id) else { continue };
            let old = node.state;
            let new = state.unwrap_or(if old.is_derived() { node.readiness() } else { old });
            node.state = new;
            if new == State::Ready && (old != State::Ready || state.is_some()) {
                ready.extend(node.task);
            }
            if (old.has_ended(), old.has_failed()) == (new.has_ended(), new.has_failed()) {
                continue;
            }
            for (dependent, must_succeed) in node.dependents.clone() {
                let Some(node) = self.nodes.get_mut(dependent) else { continue };
                node.open_needs = node.open_needs + usize::from(old.has_ended()) - usize::from(new.has_ended());
                if must_succeed {
                    node.failed_needs =
                        node.failed_needs + usize::from(new.has_failed()) - usize::from(old.has_failed());
                }
                changes.push((dependent, None));
            }
        }
        ready
    }
}
