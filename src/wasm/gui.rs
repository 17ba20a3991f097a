//! What the host half asks of the core for the web GUI.

use tsify::Ts;
use wasm_bindgen::prelude::*;

use super::engine::Engine;
use super::stored::StoredRun;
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
                cap: None,
            },
            None if is_attended => Present { holder: Holder::Elsewhere, ..Present::default() },
            None => Present::default(),
        };
        let cap = engine.settings().budget_tokens.map(|tokens| tokens.0);
        self.0.next(unread, has_more, Present { cap, ..present }, now as Millis)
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
pub struct Search(view::Search);

#[wasm_bindgen]
impl Search {
    #[wasm_bindgen(constructor)]
    pub fn new(text: &str) -> Self {
        Self(view::Search::new(text))
    }

    /// Returns whether rows are left.
    pub fn step(&mut self, run: &StoredRun) -> Result<bool, JsError> {
        Ok(run.with(|run| self.0.step(run))??)
    }

    pub fn found(self) -> Vec<u32> {
        self.0.found
    }
}

#[wasm_bindgen(js_name = hasWork)]
pub fn has_work(run: &StoredRun, only: Option<Vec<usize>>) -> Result<bool, JsError> {
    run.with(|run| view::has_work(run, only.as_deref())).map_err(super::refusal)
}

/// The file that holds a task's unapplied change.
#[wasm_bindgen(js_name = patchOf)]
pub fn patch_of(run: &StoredRun, task: usize) -> Result<Option<String>, JsError> {
    Ok(run.with(|run| run.tasks.get(task)?.edits.as_ref()?.patch.clone())?)
}

#[wasm_bindgen(js_name = nextName)]
pub fn next_name(path: &str) -> String {
    view::next_name(path)
}

#[wasm_bindgen(js_name = readAmount)]
pub fn read_amount(text: &str) -> Option<f64> {
    view::read_amount(text).map(|amount| amount as f64)
}

#[wasm_bindgen(js_name = budgetCap)]
pub fn budget_cap(engine: &Engine) -> Option<f64> {
    engine.settings().budget_tokens.map(|tokens| tokens.0 as f64)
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
