//! A `swarm_batch` call on its way in. It is parsed once and planned once.

use tsify::Ts;
use wasm_bindgen::prelude::*;

use super::engine::Engine;
use super::stored::StoredRun;
use super::{from_js, typed};
use crate::edits::CheckResult;
use crate::journal::Run;
use crate::plan::{self, Arguments, Call, HostError, Needs, Output, Place, Preflight, Prepared, Stored};
use crate::text::{prompts, report};
use crate::types::UserAnswer;

#[wasm_bindgen]
pub struct BatchCall {
    arguments: Arguments,
    notes: Vec<String>,
    stored: Vec<Run>,
    plan: Option<(Call, Prepared)>,
}

#[wasm_bindgen]
impl BatchCall {
    #[wasm_bindgen(constructor)]
    pub fn new(#[wasm_bindgen(unchecked_param_type = "unknown")] arguments: JsValue) -> Result<BatchCall, JsError> {
        let mut notes = Vec::new();
        Ok(Self { arguments: Arguments::read(from_js(arguments)?, &mut notes)?, notes, stored: Vec::new(), plan: None })
    }

    pub fn needs(&self, engine: &Engine) -> Result<Ts<Needs>, JsError> {
        typed(&self.arguments.needs(engine.settings()))
    }

    /// Hands over a run that `needs` asked for.
    pub fn add(&mut self, run: &StoredRun) -> Result<(), JsError> {
        self.stored.push(run.with(Run::clone)?);
        Ok(())
    }

    pub fn plan(&mut self, engine: &Engine, call: Ts<Call>) -> Result<Ts<Preflight>, JsError> {
        let (notes, stored) = (std::mem::take(&mut self.notes), std::mem::take(&mut self.stored));
        let call = call.to_rust()?;
        let prepared = plan::prepare(
            &self.arguments,
            notes,
            &call,
            Stored { runs: stored, prompt_of: prompts::initial },
            engine.settings(),
        )?;
        engine.inner.check_call(&call, &prepared)?;
        let preflight = plan::preflight(&prepared, &call, engine.settings());
        self.plan = Some((call, prepared));
        typed(&preflight)
    }

    #[wasm_bindgen(js_name = judgeBaseline)]
    pub fn judge_baseline(&mut self, result: Ts<CheckResult>) -> Result<(), JsError> {
        let (_, prepared) = self.plan.as_mut().ok_or_else(|| JsError::new("The call was not planned."))?;
        Ok(plan::judge_baseline(prepared, result.to_rust()?)?)
    }

    pub(super) fn into_plan(self) -> Result<(Call, Prepared), JsError> {
        self.plan.ok_or_else(|| JsError::new("The call was not planned."))
    }
}

#[wasm_bindgen(js_name = requireConsent)]
pub fn require_consent(tasks: usize, answer: Ts<UserAnswer>) -> Result<(), JsError> {
    Ok(plan::require_consent(tasks, answer.to_rust()?)?)
}

#[wasm_bindgen(js_name = outputRefusal)]
pub fn output_refusal(output: Ts<Output>, place: Ts<Place>) -> Result<Option<String>, JsError> {
    Ok(output.to_rust()?.refusal(&place.to_rust()?))
}

/// The error to throw at a model.
#[wasm_bindgen(js_name = hostError)]
pub fn host_error(error: Ts<HostError>) -> Result<js_sys::Error, JsError> {
    Ok(js_sys::Error::new(&error.to_rust()?.to_string()))
}

#[wasm_bindgen]
pub fn receipt(run: &str, job: Option<String>) -> String {
    report::receipt(run, job.as_deref())
}
