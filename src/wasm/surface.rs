//! What the plugin registers with DSH: its tools and its command.

use tsify::Ts;
use wasm_bindgen::prelude::*;

use super::engine::Engine;
use super::{from_js, typed};
use crate::text::command::{self, Command};
use crate::text::reply::Reply;
use crate::text::surface::{self, Surface};
use crate::types::Language;
use crate::types::settings::Settings;

/// Checks the settings, and says what to register under them.
#[wasm_bindgen]
pub fn surface(
    #[wasm_bindgen(unchecked_param_type = "unknown")] settings: JsValue,
) -> Result<Option<Ts<Surface>>, JsError> {
    surface::surface(&Settings::read(from_js(settings)?)?).as_ref().map(typed).transpose()
}

#[wasm_bindgen(js_name = parseCommand)]
pub fn parse_command(engine: &Engine, line: &str) -> Result<Option<Ts<Command>>, JsError> {
    command::parse(line, engine.settings()).as_ref().map(typed).transpose()
}

/// The words for the user.
#[wasm_bindgen(js_name = replyText)]
pub fn reply_text(
    engine: &Engine,
    reply: Ts<Reply>,
    language: Ts<Language>,
    #[wasm_bindgen(unchecked_param_type = "(json: string) => string | undefined")] explain: js_sys::Function,
) -> Result<String, JsError> {
    let explain = |json: &str| explain.call1(&JsValue::NULL, &json.into()).ok()?.as_string();
    Ok(reply.to_rust()?.text(engine.settings(), language.to_rust()?, &explain))
}

/// `lines` are the commands that the user has typed in the session.
#[wasm_bindgen(js_name = isModeOn)]
pub fn is_mode_on(engine: &Engine, lines: Vec<String>) -> bool {
    command::is_on(&lines, engine.settings())
}

#[wasm_bindgen(js_name = modeInstruction)]
pub fn mode_instruction(engine: &Engine, lines: Vec<String>, told: Option<String>) -> Option<String> {
    command::instruction(&lines, told.as_deref(), engine.settings())
}

#[wasm_bindgen(js_name = responseRefusal)]
pub fn response_refusal(engine: &Engine, calls: Vec<String>) -> Option<String> {
    surface::response_refusal(&calls, engine.settings())
}
