//! A synthesis in the fold: its rounds of tasks, and the answers that it had to leave out.

use super::graph::NodeId;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Rounds {
    /// The tasks of the latest round, in the order of what they merge. There is none before the first.
    pub latest: Option<Vec<usize>>,
    /// The items whose answers the provider would not take, in full or in part.
    pub left_out: Vec<usize>,
    /// The node that joins the tasks of the latest round.
    pub(super) join: Option<NodeId>,
}

impl Rounds {
    pub fn tasks(&self) -> &[usize] {
        self.latest.as_deref().unwrap_or_default()
    }
}
