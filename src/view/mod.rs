//! What the web GUI shows. On the host a [`Cursor`] turns a journal into frames; in the browser a [`Board`] folds them.

mod amount;
mod answer;
mod board;
mod control;
mod cursor;
mod flow;
mod key;
mod meter;
mod needle;
mod progress;
mod rows;
mod search;
mod summary;

pub use amount::read_amount;
pub use answer::{Answer, Form, answer};
pub use board::{Board, CardId, Need};
pub use control::{Action, Button, Changes, action, has_work, next_name, unheard_since};
pub use cursor::{Bound, Cursor, Frame, HEARTBEAT, HEARTBEAT_MS, Holder, Present};
pub use flow::{EventView, Filter, Flow, Notes, Overview, Path};
pub use key::{ANY_TIME, Key, Lookup, Outline};
pub use meter::Meter;
pub use progress::{Progress, State};
pub use rows::{Column, RowView};
pub use search::Search;
pub use summary::{RunStatus, Summary};
