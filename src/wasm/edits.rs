//! The host's entry for edits.

use serde::Serialize;
use tsify::{Ts, Tsify};
use wasm_bindgen::prelude::*;

use super::host::{Host, StoredRun};
use super::workers::text_in;
use super::{from_js, typed};
use crate::Millis;
use crate::edits::shared::{self, Writer};
use crate::edits::{self, MergeStep, StepResult};
use crate::engine::DriveId;
use crate::journal::{self, Edits, Entry};
use crate::tools::access;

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
    writers: Vec<(DriveId, Writer)>,
}

#[wasm_bindgen]
impl Host {
    /// The journal's line for edits that were saved or merged outside the run, if its row lacks them.
    #[wasm_bindgen(js_name = amendmentLine)]
    pub fn amendment_line(&self, run: &StoredRun, task: usize, edits: Ts<Edits>) -> Result<Option<String>, JsError> {
        Ok(edits::amendment(&run.run()?, task, edits.to_rust()?).as_ref().map(journal::entry_line))
    }

    pub fn writing(
        &self,
        agent: &str,
        tool: &str,
        #[wasm_bindgen(unchecked_param_type = "unknown")] arguments: JsValue,
    ) -> Result<Ts<Writing>, JsError> {
        let (argument, is_command) = (|name: &str| text_in(&arguments, name), access::is_shell(tool));
        let texts =
            if is_command { Vec::from_iter(argument("command")) } else { access::changed_files(tool, &argument) };
        let writers =
            |(drive, task)| texts.iter().map(move |text| (drive, Writer { task, text: text.clone(), is_command }));
        typed(&Writing { writers: self.engine.tasks_of(agent).into_iter().flat_map(writers).collect() })
    }

    /// The journal's lines for files of the shared tree that changed while `writers` were under way.
    #[wasm_bindgen(js_name = changedLines)]
    pub fn changed_lines(
        &self,
        now: f64,
        paths: Vec<String>,
        #[wasm_bindgen(unchecked_param_type = "Writer[]")] writers: JsValue,
    ) -> Result<String, JsError> {
        let facts = shared::attribute(paths, &from_js::<Vec<Writer>>(writers)?);
        Ok(facts.into_iter().map(|fact| journal::entry_line(&Entry { at: now as Millis, fact })).collect())
    }

    /// Every file of the shared tree that changed during the run, one a line.
    #[wasm_bindgen(js_name = changedList)]
    pub fn changed_list(&self, run: &StoredRun) -> Result<String, JsError> {
        Ok(run.run()?.changed.keys().flat_map(|path| [path, "\n"]).collect())
    }
}
