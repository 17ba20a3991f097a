//! What the web GUI shows. On the host a [`Feed`] turns a journal into frames; in the browser a [`Board`] folds them.

mod answer;
mod board;
mod feed;
mod flow;
mod key;
mod order;
mod progress;
mod rows;
mod summary;

pub use answer::{Answer, answer};
pub use board::{Board, CardId, Need};
pub use feed::{Bound, Feed, Frame, HEARTBEAT, HEARTBEAT_MS, Holder, Present};
pub use flow::{EventView, Filter, Flow, Notes, Overview, Path};
pub use key::Key;
pub use order::{Action, Button, CARD_CALL, action};
pub use progress::{Progress, State};
pub use rows::RowView;
pub use summary::{Mood, Summary};
