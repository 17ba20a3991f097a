//! A `swarm_batch` call on its way in. It is parsed once and planned once.

use js_sys::Uint8Array;
use tsify::Ts;
use wasm_bindgen::prelude::*;

use super::engine::Engine;
use super::stored::StoredRun;
use super::{from_js, refusal, typed, with_data};
use crate::edits::CheckResult;
use crate::journal::Run;
use crate::plan::table::{self, ItemFile, Table, Wanted};
use crate::plan::{self, Arguments, Call, CallError, HostError, Needs, Output, Place, Preflight, Prepared, Stored};
use crate::text::{prompts, report};
use crate::types::UserAnswer;

/// About what a task takes in memory, beside its item.
const TASK_BYTES: usize = 1_200;

#[wasm_bindgen]
pub struct BatchCall {
    arguments: Arguments,
    notes: Vec<String>,
    stored: Vec<Run>,
    table: Option<Table>,
    plan: Option<(Call, Prepared)>,
}

#[wasm_bindgen]
impl BatchCall {
    #[wasm_bindgen(constructor)]
    pub fn new(#[wasm_bindgen(unchecked_param_type = "unknown")] arguments: JsValue) -> Result<BatchCall, JsError> {
        let mut notes = Vec::new();
        Ok(Self {
            arguments: Arguments::read(from_js(arguments)?, &mut notes).map_err(refusal)?,
            notes,
            stored: Vec::new(),
            table: None,
            plan: None,
        })
    }

    pub fn needs(&self, engine: &Engine) -> Result<Ts<Needs>, JsError> {
        typed(&self.arguments.needs(engine.settings()))
    }

    /// Hands over a run that `needs` asked for. That may change what else it needs.
    pub fn add(&mut self, run: &StoredRun) -> Result<(), JsError> {
        super::make_room(
            run.with(|run| run.plan.tasks.iter().map(|task| task.item.len() + TASK_BYTES).sum()).map_err(refusal)?,
        );
        let run = run.with(Run::clone).map_err(refusal)?;
        self.arguments.inherit(&run).map_err(refusal)?;
        self.stored.push(run);
        Ok(())
    }

    /// Hands over a piece that `readTable` gave.
    #[wasm_bindgen(js_name = addRows)]
    pub fn add_rows(&mut self, piece: &[u8]) -> Result<(), JsError> {
        super::make_room(16 * piece.len());
        Table::append(&mut self.table, serde_json::from_slice(piece)?);
        Ok(())
    }

    pub fn plan(&mut self, engine: &Engine, call: Ts<Call>) -> Result<Ts<Preflight>, JsError> {
        let (notes, stored) = (std::mem::take(&mut self.notes), std::mem::take(&mut self.stored));
        let call = call.to_rust()?;
        super::make_room(self.table.as_ref().map_or(0, |table| table.items.len() * TASK_BYTES));
        let prepared = plan::prepare(
            &self.arguments,
            notes,
            &call,
            Stored { runs: stored, table: self.table.take(), prompt_of: prompts::initial },
            engine.settings(),
        )
        .map_err(refusal)?;
        engine.inner.check_call(&call, &prepared).map_err(refusal)?;
        let preflight = plan::preflight(&prepared, &call, engine.settings());
        self.plan = Some((call, prepared));
        typed(&preflight)
    }

    #[wasm_bindgen(js_name = judgeBaseline)]
    pub fn judge_baseline(&mut self, result: Ts<CheckResult>) -> Result<(), JsError> {
        let (_, prepared) = self.plan.as_mut().ok_or_else(|| JsError::new("The call was not planned."))?;
        plan::judge_baseline(prepared, result.to_rust()?).map_err(refusal)
    }

    /// Throws unless the user agreed, to the run or to a sample of it.
    #[wasm_bindgen(js_name = requireConsent)]
    pub fn require_consent(&mut self, answer: Ts<UserAnswer>) -> Result<(), JsError> {
        let answer = answer.to_rust()?;
        self.plan.as_mut().map_or(Ok(()), |(_, prepared)| plan::require_consent(prepared, answer)).map_err(refusal)
    }

    /// For the journal, before the run is opened. Nothing after the last.
    #[wasm_bindgen(js_name = nextPlanLine)]
    pub fn next_plan_line(&mut self) -> Option<String> {
        self.plan.as_mut()?.1.run.next_plan_line()
    }

    pub(super) fn into_plan(self) -> Result<(Call, Prepared), JsError> {
        self.plan.ok_or_else(|| JsError::new("The call was not planned."))
    }
}

/// The items of a file, in pieces. `sheet` names the sheet of a workbook that the file was made from.
#[wasm_bindgen(js_name = readTable)]
pub fn read_table(
    name: String,
    file: Ts<ItemFile>,
    sheet: Option<String>,
    columns: Vec<String>,
    max_items: usize,
) -> Result<Vec<Uint8Array>, JsError> {
    let table = table::read(&name, &file.to_rust()?, Wanted { columns: &columns, max_items });
    let table = Table { sheet, ..table.map_err(|problem| refusal(CallError::File { name, problem }))? };
    Ok(table.pieces().into_iter().map(|piece| crate::journal::line(&piece).as_bytes().into()).collect())
}

#[wasm_bindgen(js_name = outputRefusal, unchecked_return_type = "Error | undefined")]
pub fn output_refusal(output: Ts<Output>, place: Ts<Place>) -> Result<JsValue, JsError> {
    Ok(output.to_rust()?.refusal(&place.to_rust()?).map(refusal).map_or(JsValue::UNDEFINED, Into::into))
}

/// The error to throw.
#[wasm_bindgen(js_name = hostError, unchecked_return_type = "Error")]
pub fn host_error(error: Ts<HostError>) -> Result<JsValue, JsError> {
    let message = error.to_rust()?.to_string();
    Ok(with_data(&message, &js_sys::JSON::stringify(&error.into()).map(JsValue::from).unwrap_or_default()).into())
}

#[wasm_bindgen]
pub fn receipt(run: &str, job: Option<String>) -> String {
    report::receipt(run, job.as_deref())
}
