//! What the host half asks of the core for the web GUI.

use serde::Serialize;
use tsify::{Ts, Tsify};
use wasm_bindgen::prelude::*;

use super::host::{Host, StoredRun};
use super::{from_js, typed};
use crate::engine::DriveId;
use crate::view::{self, Action, Bound, Holder, Key, Present};
use crate::{Millis, journal, report, tools};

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

/// How a run or a team is named in a list.
#[derive(Serialize, Tsify)]
pub struct Title {
    title: String,
    created: String,
}

#[wasm_bindgen]
impl Host {
    #[wasm_bindgen(js_name = readKey, unchecked_return_type = "Key")]
    pub fn read_key(&self, text: &str) -> Result<JsValue, JsError> {
        Ok(typed(&Key::read(text))?.into())
    }

    /// `header` is a journal's first line.
    pub fn title(&self, header: &[u8]) -> Result<Option<Ts<Title>>, JsError> {
        let plan = journal::read(header).ok().map(|run| run.plan);
        plan.map(|plan| typed(&Title { title: plan.description, created: plan.created })).transpose()
    }

    pub fn action(
        &self,
        run: &str,
        is_driven: bool,
        #[wasm_bindgen(unchecked_param_type = "unknown")] button: JsValue,
    ) -> Result<Ts<Action>, JsError> {
        typed(&view::action(run, is_driven, from_js(button).unwrap_or_default()))
    }

    #[wasm_bindgen(js_name = cardCall)]
    pub fn card_call(&self, unique: &str) -> String {
        format!("{}{unique}", view::CARD_CALL)
    }

    #[wasm_bindgen(js_name = cardNotice)]
    pub fn card_notice(&self, run: &str, result: &str) -> String {
        report::card_notice(run, result)
    }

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
