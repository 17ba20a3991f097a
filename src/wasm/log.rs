//! Passes the core's log to DSH's.

use std::cell::OnceCell;

use js_sys::Function;
use log::{LevelFilter, Log, Metadata, Record};
use wasm_bindgen::prelude::*;

thread_local!(static LISTENER: OnceCell<Function> = const { OnceCell::new() });

struct Forwarder;

impl Log for Forwarder {
    fn enabled(&self, _: &Metadata) -> bool {
        true
    }

    fn log(&self, record: &Record) {
        let (is_error, message) = (record.level() == log::Level::Error, record.args().to_string());
        LISTENER.with(|cell| _ = cell.get().map(|it| it.call2(&JsValue::NULL, &message.into(), &is_error.into())));
    }

    fn flush(&self) {}
}

/// The listener must not call the core.
#[wasm_bindgen(js_name = onLog)]
pub fn on_log(
    #[wasm_bindgen(unchecked_param_type = "(message: string, isError: boolean) => void")] listener: Function,
) {
    LISTENER.with(|cell| _ = cell.set(listener));
    if log::set_logger(&Forwarder).is_ok() {
        log::set_max_level(LevelFilter::Debug);
    }
}
