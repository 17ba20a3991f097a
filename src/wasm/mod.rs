//! The only place with JavaScript types. Nothing here decides anything.

mod batch;
mod browser;
mod edits;
mod engine;
mod flow;
mod gui;
mod inputs;
mod jobs;
mod log;
mod stored;
mod surface;
mod teams;
mod workers;

use js_sys::Function;
use serde::Serialize;
use serde::de::DeserializeOwned;
use tsify::{Ts, Tsify};
use wasm_bindgen::prelude::*;

/// A trap says only "unreachable". This hands over the message first.
#[wasm_bindgen(js_name = onPanic)]
pub fn on_panic(#[wasm_bindgen(unchecked_param_type = "(message: string) => void")] listener: Function) {
    thread_local!(static LISTENER: std::cell::OnceCell<Function> = const { std::cell::OnceCell::new() });
    LISTENER.with(|cell| _ = cell.set(listener));
    std::panic::set_hook(Box::new(|info| {
        LISTENER.with(|cell| _ = cell.get().map(|listener| listener.call1(&JsValue::NULL, &info.to_string().into())));
    }));
}

/// The allocator grows the memory 64 kB at a time, and V8 answers each step with garbage collection. This takes one step.
fn make_room(bytes: usize) {
    drop(std::hint::black_box(Vec::<u8>::with_capacity(bytes)));
}

fn from_js<T: DeserializeOwned>(value: JsValue) -> Result<T, JsError> {
    if inputs::is_deeper_than(crate::types::nesting::MAX_DEPTH, &value) {
        return Err(refusal(crate::plan::repair::BadArguments::TooDeep));
    }
    Ok(serde_wasm_bindgen::from_value(value)?)
}

/// An error that also carries its data, from which the GUI words it for the user.
fn refusal(error: impl Serialize + std::fmt::Display) -> JsError {
    with_data(&error.to_string(), &crate::journal::line(&error).trim_end().into())
}

fn with_data(message: &str, json: &JsValue) -> JsError {
    let error = JsError::new(message);
    _ = js_sys::Reflect::set(&error.clone().into(), &"coded".into(), json);
    error
}

fn typed<T: Tsify + Serialize>(value: &T) -> Result<Ts<T>, JsError> {
    Ok(value.into_ts()?)
}
