//! What the host half asks of the core for the web GUI.

use tsify::Ts;
use wasm_bindgen::prelude::*;

use super::engine::Engine;
use super::{from_js, typed};
use crate::engine::RunHandle;
use crate::text::report;
use crate::types::Millis;
use crate::view::{self, Action, Bound, Holder, Key, Outline, Present};

#[wasm_bindgen]
pub struct Cursor(view::Cursor);

#[wasm_bindgen]
impl Cursor {
    /// An empty `run` tells the browser that there is none for this key.
    #[wasm_bindgen(constructor)]
    pub fn new(key: String, run: String, position: usize, last_byte: Option<u8>) -> Self {
        Self(view::Cursor::new(key, run, position, last_byte))
    }

    #[wasm_bindgen(getter)]
    pub fn position(&self) -> usize {
        self.0.position()
    }

    pub fn next(
        &mut self,
        engine: &Engine,
        unread: &[u8],
        has_more: bool,
        active: Option<RunHandle>,
        is_attended: bool,
        now: f64,
    ) -> Option<String> {
        let present = match active {
            Some(run) => Present {
                holder: Holder::Here,
                doing: engine.inner.activities(run),
                bounds: engine
                    .inner
                    .provider_limits(run)
                    .iter()
                    .map(|(route, limit)| Bound::new(route, *limit))
                    .collect(),
            },
            None if is_attended => Present { holder: Holder::Elsewhere, ..Present::default() },
            None => Present::default(),
        };
        self.0.next(unread, has_more, present, now as Millis)
    }

    pub fn heartbeat() -> String {
        view::HEARTBEAT.into()
    }

    #[wasm_bindgen(js_name = heartbeatMs)]
    pub fn heartbeat_ms() -> u32 {
        view::HEARTBEAT_MS
    }
}

#[wasm_bindgen(js_name = lookUp, unchecked_return_type = "Lookup")]
pub fn look_up(engine: &Engine, key: &str, session: &str, is_awake: bool) -> Result<JsValue, JsError> {
    Ok(typed(&Key::read(key).look_up(session, engine.inner.open_runs().rev(), is_awake))?.into())
}

#[wasm_bindgen(js_name = openedAt)]
pub fn opened_at(outline: Ts<Outline>, session: &str, call: &str, before: f64) -> Result<Option<f64>, JsError> {
    Ok(outline.to_rust()?.opened_at(session, call, before as Millis).map(|at| at as f64))
}

#[wasm_bindgen(js_name = actionOf)]
pub fn action_of(
    run: &str,
    is_active: bool,
    #[wasm_bindgen(unchecked_param_type = "unknown")] button: JsValue,
) -> Result<Ts<Action>, JsError> {
    typed(&view::action(run, is_active, from_js(button).unwrap_or_default()))
}

#[wasm_bindgen(js_name = cardCall)]
pub fn card_call(unique: &str) -> String {
    format!("{}{unique}", crate::types::CARD_CALL)
}

#[wasm_bindgen(js_name = cardNotice)]
pub fn card_notice(run: &str, result: &str) -> String {
    report::card_notice(run, result)
}

#[wasm_bindgen(js_name = isRunId)]
pub fn is_run_id(id: &str) -> bool {
    crate::types::is_run_id(id) || crate::types::is_team_id(id)
}
