//! What a worker is told about answers, and the guard on values that a model wrote.

use js_sys::Object;
use wasm_bindgen::prelude::*;

/// For the system prompt of a batch's worker that has tools.
#[wasm_bindgen(js_name = failureInstruction)]
pub fn failure_instruction() -> String {
    crate::text::prompts::FAILURE_INSTRUCTION.trim_end().into()
}

/// Converting a value recurses, and running out of stack would end every run.
pub(super) fn is_deeper_than(levels: usize, value: &JsValue) -> bool {
    let inside = || Object::values(value.unchecked_ref::<Object>());
    value.is_object() && (levels == 0 || inside().iter().any(|inner| is_deeper_than(levels - 1, &inner)))
}
