//! Job files, and what the commands ask about a stored run.

use tsify::Ts;
use wasm_bindgen::prelude::*;

use super::engine::Engine;
use super::stored::StoredRun;
use super::{from_js, refusal, typed};
use crate::engine::RunHandle;
use crate::journal::{self, Retention};
use crate::plan::job::{self, Spot, Syntax};
use crate::plan::table::{self, ItemFile};
use crate::plan::{CallError, Output};
use crate::text::reply::{Reply, RunEntry, RunLine};
use crate::text::report::{self, Files, JobOutcome};
use crate::types::Millis;
use crate::view;

#[wasm_bindgen(js_name = maxJobBytes)]
pub fn max_job_bytes() -> usize {
    job::MAX_BYTES
}

#[wasm_bindgen(js_name = isJsonJob)]
pub fn is_json_job(file: &str) -> bool {
    Syntax::of(file) == Some(Syntax::Json)
}

#[wasm_bindgen(js_name = jobFileText)]
pub fn job_file_text(file: Ts<ItemFile>) -> Result<String, JsError> {
    Ok(table::decode(&file.to_rust()?).map_err(refusal)?.0.into_owned())
}

#[wasm_bindgen(js_name = lineOfRefusal)]
pub fn line_of_refusal(
    refusal: &str,
    #[wasm_bindgen(unchecked_param_type = "Spot[]")] spots: JsValue,
) -> Result<Option<usize>, JsError> {
    Ok(job::line_of(refusal, &from_js::<Vec<Spot>>(spots)?))
}

#[wasm_bindgen]
impl StoredRun {
    pub fn entry(&self) -> Result<Ts<RunEntry>, JsError> {
        typed(&match self.with(RunLine::of) {
            Ok(line) => RunEntry::Run(line),
            Err(CallError::Unreadable { run, problem }) => {
                RunEntry::Unreadable { id: run, problem: problem.to_string() }
            }
            Err(error) => return Err(error.into()),
        })
    }

    pub fn outcome(&self, files: Ts<Files>) -> Result<Ts<JobOutcome>, JsError> {
        let files = files.to_rust()?;
        typed(&self.with(|run| report::outcome(run, &files))?)
    }

    /// As JSON. Nothing if the run cannot be a job.
    #[wasm_bindgen(js_name = jobArguments)]
    pub fn job_arguments(&self) -> Result<Option<String>, JsError> {
        Ok(self.with(job::arguments_of).map_err(refusal)?.as_ref().map(journal::line))
    }

    #[wasm_bindgen(js_name = jobFileName)]
    pub fn job_file_name(&self, attempt: usize) -> Result<String, JsError> {
        Ok(self.with(|run| job::file_name(&run.plan.description, attempt))?)
    }

    /// Nothing if it cannot be read.
    pub fn retention(&self, now: f64, days: u32) -> Result<Option<Ts<Retention>>, JsError> {
        self.with(|run| journal::retention(run, now as Millis, days)).ok().as_ref().map(typed).transpose()
    }

    pub fn workspace(&self) -> Option<String> {
        self.with(|run| run.plan.workspace.clone()).ok()
    }

    /// The name of its output file, if it wrote this content and `output` may replace that.
    #[wasm_bindgen(js_name = leftFor)]
    pub fn left_for(&self, output: Ts<Output>, sha256: String) -> Result<Option<String>, JsError> {
        let output = output.to_rust()?;
        Ok(self.with(|run| output.left_by(run, &sha256)).ok().flatten())
    }
}

#[wasm_bindgen]
#[derive(Default)]
pub struct Meter(Option<view::Meter>);

#[wasm_bindgen]
impl Meter {
    #[wasm_bindgen(constructor)]
    pub fn new() -> Self {
        Self::default()
    }

    /// The first reading marks the start. Nothing once the run has closed.
    pub fn read(&mut self, engine: &Engine, handle: RunHandle, now: f64) -> Result<Option<Ts<Reply>>, JsError> {
        let Some(run) = engine.inner.run(handle) else { return Ok(None) };
        let meter = self.0.get_or_insert_with(|| view::Meter::new(run, now as Millis));
        typed(&meter.read(run, &engine.inner.activities(handle), now as Millis)).map(Some)
    }
}
