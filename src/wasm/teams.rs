//! A team tool's call, before it reaches the engine.

use tsify::Ts;
use wasm_bindgen::prelude::*;

use super::{from_js, typed};
use crate::engine::{self, Addressed};
use crate::plan::team::{Code, Error};

#[wasm_bindgen(js_name = addressedTeam)]
pub fn addressed_team(
    tool: &str,
    #[wasm_bindgen(unchecked_param_type = "unknown")] arguments: JsValue,
) -> Result<Option<Ts<Addressed>>, JsError> {
    engine::addressed(tool, from_js(arguments)?).as_ref().map(typed).transpose()
}

/// The result of a team tool that failed outside the core.
#[wasm_bindgen(js_name = teamError)]
pub fn team_error(message: String, is_internal: bool) -> String {
    Error::new(if is_internal { Code::InternalError } else { Code::Unavailable }, message).text()
}
