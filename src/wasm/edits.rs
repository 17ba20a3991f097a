//! The host's entry for edits.

use serde::Serialize;
use tsify::{Ts, Tsify};
use wasm_bindgen::prelude::*;

use super::engine::Engine;
use super::workers::text_in;
use super::{from_js, typed};
use crate::edits::shared::Writer;
use crate::edits::{self, MergeStep, StepResult};
use crate::engine::RunHandle;
use crate::text::access;

#[wasm_bindgen]
pub struct Merge(edits::Merge);

#[wasm_bindgen]
impl Merge {
    pub fn begin(
        #[wasm_bindgen(unchecked_param_type = "FileChange[]")] changes: JsValue,
        prefix: String,
    ) -> Result<Merge, JsError> {
        Ok(Self(edits::Merge::new(from_js(changes)?, prefix)))
    }

    pub fn recover(
        #[wasm_bindgen(unchecked_param_type = "FileChange[]")] plan: JsValue,
        is_committed: bool,
    ) -> Result<Merge, JsError> {
        Ok(Self(edits::Merge::recover(from_js(plan)?, is_committed)))
    }

    pub fn step(&self) -> Result<Ts<MergeStep>, JsError> {
        typed(&self.0.step())
    }

    pub fn advance(&mut self, result: Ts<StepResult>) -> Result<(), JsError> {
        self.0.advance(result.to_rust()?);
        Ok(())
    }
}

/// A tool call that can change files, with each run that it counts toward.
#[derive(Serialize, Tsify)]
pub struct Writing {
    writers: Vec<(RunHandle, Writer)>,
}

#[wasm_bindgen]
pub fn writing(
    engine: &Engine,
    agent: &str,
    tool: &str,
    #[wasm_bindgen(unchecked_param_type = "unknown")] arguments: JsValue,
) -> Result<Ts<Writing>, JsError> {
    let (argument, is_command) = (|name: &str| text_in(&arguments, name), access::is_shell(tool));
    let texts = if is_command { Vec::from_iter(argument("command")) } else { access::changed_files(tool, &argument) };
    let writers = |(run, task)| texts.iter().map(move |text| (run, Writer { task, text: text.clone(), is_command }));
    typed(&Writing { writers: engine.inner.tasks_of(agent).into_iter().flat_map(writers).collect() })
}

/// The files that this call of a tool changes, if it is by an agent of ours in the shared tree.
#[wasm_bindgen(js_name = changedFiles)]
pub fn changed_files(
    engine: &Engine,
    agent: &str,
    tool: &str,
    #[wasm_bindgen(unchecked_param_type = "unknown")] arguments: JsValue,
) -> Vec<String> {
    if !engine.inner.is_in_shared_tree(agent) {
        return Vec::new();
    }
    access::changed_files(tool, &|name| text_in(&arguments, name))
}
