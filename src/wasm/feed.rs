//! What the host half asks of the core for the web GUI.

use wasm_bindgen::prelude::*;

use super::host::{Host, StoredRun};
use crate::engine::DriveId;
use crate::view::{self, Bound, Holder, Present};
use crate::{Millis, journal, tools};

#[wasm_bindgen]
pub struct Feed(view::Feed);

#[wasm_bindgen]
impl Feed {
    /// An empty `run` tells the browser that there is none for this key.
    #[wasm_bindgen(constructor)]
    pub fn new(key: String, run: String, cursor: usize) -> Self {
        Self(view::Feed::new(key, run, cursor))
    }

    #[wasm_bindgen(getter)]
    pub fn cursor(&self) -> usize {
        self.0.cursor()
    }

    pub fn next(
        &mut self,
        host: &Host,
        unread: &[u8],
        drive: Option<DriveId>,
        is_attended: bool,
        now: f64,
    ) -> Option<String> {
        let present = match drive {
            Some(drive) => Present {
                holder: Holder::Here,
                doing: host.engine.activities(drive),
                bounds: host.engine.limits(drive).iter().map(|(route, limit)| Bound::new(route, *limit)).collect(),
            },
            None if is_attended => Present { holder: Holder::Elsewhere, ..Present::default() },
            None => Present::default(),
        };
        self.0.next(unread, present, now as Millis)
    }

    pub fn heartbeat() -> String {
        view::HEARTBEAT.into()
    }

    #[wasm_bindgen(js_name = heartbeatMs)]
    pub fn heartbeat_ms() -> u32 {
        view::HEARTBEAT_MS
    }
}

#[wasm_bindgen]
impl Host {
    #[wasm_bindgen(js_name = isRunId)]
    pub fn is_run_id(&self, id: &str) -> bool {
        tools::is_run_id(id) || tools::is_team_id(id)
    }

    /// Text that is in a journal exactly if this session has driven the run.
    #[wasm_bindgen(js_name = openedIn)]
    pub fn opened_in(&self, session: &str) -> String {
        let mut phrase = journal::opened_phrase(session, "");
        phrase.pop();
        phrase
    }

    /// An `Answer`, as JSON.
    pub fn answer(&self, run: &StoredRun, index: usize) -> Result<Option<String>, JsError> {
        Ok(view::answer(&run.run()?, index).as_ref().map(journal::line))
    }
}
