//! The rules for a worker's tools and for what DSH lacks. None of them needs an engine.

use js_sys::Reflect;
use tsify::Ts;
use wasm_bindgen::prelude::*;

use super::typed;
use crate::engine::{History, LogEntry};
use crate::journal::Access;
use crate::text::access;
use crate::text::features::{self, Missing};
use crate::text::reopening::{self, Limit};

#[wasm_bindgen(js_name = isShell)]
pub fn is_shell(tool: &str) -> bool {
    access::is_shell(tool)
}

#[wasm_bindgen(js_name = isOffered)]
pub fn is_offered(access: Ts<Access>, tool: &str) -> Result<bool, JsError> {
    Ok(access::is_offered(access.to_rust()?, tool))
}

#[wasm_bindgen(js_name = allowedTools)]
pub fn allowed_tools(access: Ts<Access>) -> Result<Option<Vec<String>>, JsError> {
    Ok(access::allowed(access.to_rust()?).map(|tools| tools.iter().map(ToString::to_string).collect()))
}

#[wasm_bindgen(js_name = toolRefusal)]
pub fn tool_refusal(
    access: Ts<Access>,
    tool: &str,
    #[wasm_bindgen(unchecked_param_type = "unknown")] arguments: JsValue,
    parent: Vec<String>,
) -> Result<Option<String>, JsError> {
    Ok(access::refusal(access.to_rust()?, tool, &|name| text_in(&arguments, name), &parent).map(Into::into))
}

#[wasm_bindgen(js_name = plainSystemPrompt)]
pub fn plain_system_prompt() -> String {
    access::PLAIN_SYSTEM_PROMPT.into()
}

#[wasm_bindgen(js_name = steeringNote)]
pub fn steering_note() -> String {
    crate::text::prompts::STEERING_NOTE.into()
}

#[wasm_bindgen(js_name = taggedLabel)]
pub fn tagged_label(label: &str, access: Ts<Access>, is_isolated: bool) -> Result<String, JsError> {
    Ok(reopening::tagged(label, access.to_rust()?, is_isolated))
}

#[wasm_bindgen(js_name = limitOf)]
pub fn limit_of(label: &str) -> Result<Option<Ts<Limit>>, JsError> {
    reopening::limit_of(label).as_ref().map(typed).transpose()
}

#[wasm_bindgen(js_name = withCrashNote)]
pub fn with_crash_note(prompt: &str, last_command: &str, has_ended: bool) -> String {
    reopening::with_crash_note(prompt, last_command, has_ended)
}

#[wasm_bindgen(js_name = reportMissing)]
pub fn report_missing(
    missing: Vec<Ts<Missing>>,
    language: Ts<crate::types::Language>,
) -> Result<Option<String>, JsError> {
    Ok(features::report(&missing.iter().map(Ts::to_rust).collect::<Result<Vec<_>, _>>()?, language.to_rust()?))
}

#[wasm_bindgen(js_name = historyOf)]
pub fn history_of(log: Vec<Ts<LogEntry>>, task: Option<String>) -> Result<Ts<History>, JsError> {
    typed(&History::of(&log.iter().map(Ts::to_rust).collect::<Result<Vec<_>, _>>()?, task.as_deref()))
}

pub(super) fn text_in(object: &JsValue, name: &str) -> Option<String> {
    Reflect::get(object, &name.into()).ok()?.as_string()
}
