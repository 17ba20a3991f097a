//! The entry for DSH's node process. Every export is synchronous, because only then can a trap be caught.

use js_sys::{Function, Object, Reflect, Uint8Array};
use serde::Serialize;
use tsify::{Ts, Tsify};
use wasm_bindgen::prelude::*;

use super::workers::text_in;
use super::{from_js, typed};
use crate::Millis;
use crate::batch::{Arguments, Call, Hindrance, Needs, Output, Place, Refusal};
use crate::engine::{self, DriveId, Effect, Engine, Event, Preflight, UserAnswer};
use crate::journal::{self, Entry, Fact, Run};
use crate::report::{self, Files, Format, Query};
use crate::settings::Settings;
use crate::tools::command::{self, Command};
use crate::tools::{self, Surface};

#[wasm_bindgen(typescript_custom_section)]
const TYPES: &str = r#"
type Names<T> = T extends unknown ? keyof T : never;
export type Payload<Name extends Names<Effect>> = Extract<Effect, Record<Name, unknown>>[Name];
export type Callbacks = { [Name in Names<Effect>]: (payload: Payload<Name>) => void };
export interface StoredRun { id: string; journal: Uint8Array; isAttended: boolean }
"#;

#[wasm_bindgen]
extern "C" {
    /// A run as the store has it. It is attended while some process holds its lock.
    #[wasm_bindgen(typescript_type = "StoredRun")]
    pub type StoredRun;
    #[wasm_bindgen(method, getter)]
    fn id(this: &StoredRun) -> String;
    #[wasm_bindgen(method, getter)]
    fn journal(this: &StoredRun) -> Vec<u8>;
    #[wasm_bindgen(method, getter, js_name = isAttended)]
    fn is_attended(this: &StoredRun) -> bool;
}

impl StoredRun {
    fn read(&self) -> report::Stored {
        (self.id(), journal::read(&self.journal()).map(|run| if self.is_attended() { run } else { run.unattended() }))
    }

    pub(super) fn run(&self) -> Result<Run, Refusal> {
        let (run, read) = self.read();
        read.map_err(|problem| Refusal::Unreadable { run, problem })
    }
}

/// Which stored runs a `swarm_results` call reads: one by its id, or else a slice of the list.
#[derive(Serialize, Tsify)]
pub struct Wanted {
    #[tsify(optional)]
    run: Option<String>,
    first: usize,
    count: usize,
}

/// Checks the settings, and says what to register under them.
#[wasm_bindgen]
pub fn surface(
    #[wasm_bindgen(unchecked_param_type = "unknown")] settings: JsValue,
) -> Result<Option<Ts<Surface>>, JsError> {
    tools::surface(&Settings::read(from_js(settings)?)?).as_ref().map(typed).transpose()
}

/// The error to throw at a model.
#[wasm_bindgen]
pub fn hindered(hindrance: Ts<Hindrance>) -> Result<js_sys::Error, JsError> {
    Ok(js_sys::Error::new(&hindrance.to_rust()?.to_string()))
}

#[wasm_bindgen]
pub struct Host {
    pub(super) engine: Engine,
    callbacks: Object,
}

/// The engine.
#[wasm_bindgen]
impl Host {
    #[wasm_bindgen(constructor)]
    pub fn new(
        #[wasm_bindgen(unchecked_param_type = "unknown")] settings: JsValue,
        cores: usize,
        #[wasm_bindgen(unchecked_param_type = "Callbacks")] callbacks: Object,
    ) -> Result<Host, JsError> {
        Ok(Self { engine: Engine::new(Settings::read(from_js(settings)?)?, cores), callbacks })
    }

    pub fn configure(
        &mut self,
        #[wasm_bindgen(unchecked_param_type = "unknown")] settings: JsValue,
    ) -> Result<(), JsError> {
        self.engine.configure(Settings::read(from_js(settings)?)?);
        Ok(())
    }

    pub fn needs(
        &self,
        #[wasm_bindgen(unchecked_param_type = "unknown")] arguments: JsValue,
    ) -> Result<Ts<Needs>, JsError> {
        typed(&Arguments::read(from_js(arguments)?, &mut Vec::new())?.needs(self.engine.settings()))
    }

    pub fn check(&self, call: Ts<Call>, journals: Vec<Uint8Array>) -> Result<Ts<Preflight>, JsError> {
        typed(&self.engine.check(&call.to_rust()?, &bytes(&journals))?)
    }

    #[wasm_bindgen(js_name = requireConsent)]
    pub fn require_consent(&self, tasks: usize, answer: Ts<UserAnswer>) -> Result<(), JsError> {
        Ok(engine::require_consent(tasks, answer.to_rust()?)?)
    }

    #[wasm_bindgen(js_name = outputRefusal)]
    pub fn output_refusal(&self, output: Ts<Output>, place: Ts<Place>) -> Result<Option<String>, JsError> {
        Ok(output.to_rust()?.refusal(&place.to_rust()?))
    }

    pub fn open(&mut self, now: f64, drive: DriveId, call: Ts<Call>, journals: Vec<Uint8Array>) -> Result<(), JsValue> {
        let call = call.to_rust().map_err(JsError::from)?;
        let effects = self.engine.open(now as Millis, drive, call, &bytes(&journals)).map_err(JsError::from)?;
        self.perform(&effects)
    }

    pub fn handle(&mut self, now: f64, event: Ts<Event>) -> Result<(), JsValue> {
        let effects = self.engine.handle(now as Millis, event.to_rust().map_err(JsError::from)?);
        self.perform(&effects)
    }

    /// Calls the injected callbacks, now that the state has changed.
    pub(super) fn perform(&self, effects: &[Effect]) -> Result<(), JsValue> {
        for effect in effects {
            let effect: Object = JsValue::from(typed(effect)?).unchecked_into();
            let name = Object::keys(&effect).get(0);
            let callback: Function = Reflect::get(&self.callbacks, &name)?.dyn_into()?;
            callback.call1(&self.callbacks, &Reflect::get(&effect, &name)?)?;
        }
        Ok(())
    }

    #[wasm_bindgen(js_name = isBackground)]
    pub fn is_background(
        &self,
        #[wasm_bindgen(unchecked_param_type = "unknown")] arguments: JsValue,
        caller: &str,
    ) -> Result<bool, JsError> {
        Ok(self.engine.is_background(from_js(arguments)?, caller))
    }

    #[wasm_bindgen(js_name = pulseMs)]
    pub fn pulse_ms(&self) -> u32 {
        engine::PULSE as u32
    }

    #[wasm_bindgen(js_name = isIdle)]
    pub fn is_idle(&self) -> bool {
        self.engine.is_idle()
    }

    #[wasm_bindgen(js_name = isMember)]
    pub fn is_member(&self, agent: &str) -> bool {
        self.engine.is_member(agent)
    }

    #[wasm_bindgen(js_name = isMetered)]
    pub fn is_metered(&self, agent: &str) -> bool {
        self.engine.is_metered(agent)
    }

    #[wasm_bindgen(js_name = checkDescendant)]
    pub fn check_descendant(&self, parent: &str) -> Result<(), JsError> {
        Ok(self.engine.check_descendant(parent)?)
    }
}

/// Reports, all made from journals.
#[wasm_bindgen]
impl Host {
    #[wasm_bindgen(js_name = resultsFile)]
    pub fn results_file(&self, run: &StoredRun) -> Result<Vec<u8>, JsError> {
        Ok(report::results(&run.run()?).into_bytes())
    }

    #[wasm_bindgen(js_name = outputFile)]
    pub fn output_file(&self, run: &StoredRun, path: &str) -> Result<String, JsError> {
        Ok(report::output(&run.run()?, Format::of(path).ok_or_else(|| Refusal::OutputFormat(path.into()))?))
    }

    /// The journal's line for an output file that is about to be written.
    #[wasm_bindgen(js_name = outputLine)]
    pub fn output_line(&self, now: f64, sha256: String) -> String {
        journal::entry_line(&Entry { at: now as Millis, fact: Fact::Output { sha256 } })
    }

    pub fn digest(&self, run: &StoredRun, files: Ts<Files>) -> Result<String, JsError> {
        Ok(report::digest(&run.run()?, &files.to_rust()?, self.engine.settings()))
    }

    pub fn receipt(&self, run: &str, job: Option<String>) -> String {
        report::receipt(run, job.as_deref())
    }

    pub fn wanted(
        &self,
        #[wasm_bindgen(unchecked_param_type = "unknown")] query: JsValue,
    ) -> Result<Ts<Wanted>, JsError> {
        let query = Query::read(from_js(query)?)?;
        typed(&Wanted { first: query.position()?.0, run: query.run_id, count: report::RUNS_PER_PAGE })
    }

    pub fn page(
        &self,
        #[wasm_bindgen(unchecked_param_type = "unknown")] query: JsValue,
        run: Option<StoredRun>,
    ) -> Result<String, JsError> {
        let query = Query::read(from_js(query)?)?;
        let run = run.ok_or_else(|| Refusal::UnknownRun(query.run_id.clone().unwrap_or_default()))?;
        Ok(report::page(&run.run()?, &query, self.engine.settings())?)
    }

    pub fn listing(&self, runs: Vec<StoredRun>, first: usize, total: usize, folder: &str) -> String {
        report::listing(&read_all(&runs), first, total, folder, self.engine.settings())
    }

    #[wasm_bindgen(js_name = runsInStatus)]
    pub fn runs_in_status(&self) -> usize {
        report::RUNS_IN_STATUS
    }

    pub fn status(&self, lines: Vec<String>, runs: Vec<StoredRun>, total: usize, folder: &str) -> String {
        report::status_text(command::is_on(&lines, self.engine.settings()), &read_all(&runs), total, folder)
    }

    #[wasm_bindgen(js_name = openedBy)]
    pub fn opened_by(&self, session: &str, call: &str) -> String {
        journal::opened_phrase(session, call)
    }

    #[wasm_bindgen(js_name = interruptionNotice)]
    pub fn interruption_notice(&self, run: &StoredRun) -> Result<String, JsError> {
        Ok(report::interruption_notice(&run.run()?, self.engine.settings()))
    }
}

/// The command, and the rules for tool calls.
#[wasm_bindgen]
impl Host {
    #[wasm_bindgen(js_name = parseCommand)]
    pub fn parse_command(&self, line: &str) -> Result<Option<Ts<Command>>, JsError> {
        command::parse(line, self.engine.settings()).as_ref().map(typed).transpose()
    }

    #[wasm_bindgen(js_name = commandReply)]
    pub fn command_reply(&self, line: &str) -> Option<String> {
        command::reply(&command::parse(line, self.engine.settings())?).map(Into::into)
    }

    pub fn relay(&self, reply: &str) -> String {
        command::relay(reply)
    }

    pub fn instruction(&self, lines: Vec<String>, told: Option<String>) -> Option<String> {
        command::instruction(&lines, told.as_deref(), self.engine.settings())
    }

    #[wasm_bindgen(js_name = responseRefusal)]
    pub fn response_refusal(&self, calls: Vec<String>) -> Option<String> {
        tools::response_refusal(&calls, self.engine.settings())
    }

    #[wasm_bindgen(js_name = changedFiles)]
    pub fn changed_files(
        &self,
        agent: &str,
        tool: &str,
        #[wasm_bindgen(unchecked_param_type = "unknown")] arguments: JsValue,
    ) -> Vec<String> {
        self.engine.changed_files(agent, tool, &|name| text_in(&arguments, name))
    }
}

fn bytes(journals: &[Uint8Array]) -> Vec<Vec<u8>> {
    journals.iter().map(Uint8Array::to_vec).collect()
}

fn read_all(runs: &[StoredRun]) -> Vec<report::Stored> {
    runs.iter().map(StoredRun::read).collect()
}
