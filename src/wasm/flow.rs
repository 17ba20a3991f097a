//! A team's views for the browser. Each gives nothing until the team has arrived.

use wasm_bindgen::prelude::*;

use super::browser::Viewer;
use crate::journal::line;
use crate::view::{CardId, Filter};

#[wasm_bindgen]
impl Viewer {
    /// An `Overview`. The filter holds for the views below.
    pub fn overview(&self, card: CardId, lane: String, path: String, text: String) -> Option<String> {
        let board = self.board();
        let flow = board.flow(card)?;
        flow.arrange(Filter { lane, path, text });
        Some(line(&flow.overview()))
    }

    /// A list of `EventView`.
    pub fn events(&self, card: CardId, from: u32, to: u32) -> Option<String> {
        Some(line(&self.board().flow(card)?.window(from, to)))
    }

    pub fn event(&self, card: CardId, index: usize) -> Option<String> {
        Some(line(&self.board().flow(card)?.detail(index)?))
    }

    pub fn neighbour(&self, card: CardId, of: Option<usize>, is_back: bool) -> Option<usize> {
        self.board().flow(card)?.neighbour(of, is_back)
    }

    pub fn notes(&self, card: CardId) -> Option<String> {
        Some(line(&self.board().flow(card)?.notes()))
    }

    /// A list of `EventView`, with whole texts.
    pub fn transcript(&self, card: CardId) -> Option<String> {
        Some(line(&self.board().flow(card)?.events()))
    }
}
