//! The engine's handle, for DSH's node process. Every export is synchronous, because only then can a trap be caught.

use js_sys::{Function, Object, Reflect};
use tsify::Ts;
use wasm_bindgen::prelude::*;

use super::batch::BatchCall;
use super::stored::{JournalFile, StoredRun};
use super::{from_js, typed};
use crate::engine::{self, Effect, Event, LeadRecord, RunHandle};
use crate::plan::Call;
use crate::plan::team::prepare_team;
use crate::text::mail::{self, Mail};
use crate::types::Millis;
use crate::types::settings::Settings;

#[wasm_bindgen(typescript_custom_section)]
const TYPES: &str = r#"
type Names<T> = T extends unknown ? keyof T : never;
export type Payload<Name extends Names<Effect>> = Extract<Effect, Record<Name, unknown>>[Name];
export type Callbacks = { [Name in Names<Effect>]: (payload: Payload<Name>) => void };
"#;

#[wasm_bindgen(js_name = pulseMs)]
pub fn pulse_ms() -> u32 {
    engine::PULSE as u32
}

#[wasm_bindgen]
pub struct Engine {
    pub(super) inner: engine::Engine,
    callbacks: Object,
}

#[wasm_bindgen]
impl Engine {
    #[wasm_bindgen(constructor)]
    pub fn new(
        #[wasm_bindgen(unchecked_param_type = "unknown")] settings: JsValue,
        cores: usize,
        #[wasm_bindgen(unchecked_param_type = "Callbacks")] callbacks: Object,
    ) -> Result<Engine, JsError> {
        Ok(Self { inner: engine::Engine::new(Settings::read(from_js(settings)?)?, cores), callbacks })
    }

    pub fn configure(
        &mut self,
        #[wasm_bindgen(unchecked_param_type = "unknown")] settings: JsValue,
    ) -> Result<(), JsError> {
        self.inner.configure(Settings::read(from_js(settings)?)?);
        Ok(())
    }

    pub fn handle(&mut self, now: f64, event: Ts<Event>) -> Result<(), JsValue> {
        let effects = self.inner.handle(now as Millis, event.to_rust().map_err(JsError::from)?);
        self.perform(&effects)
    }

    pub fn open(&mut self, now: f64, run: RunHandle, call: BatchCall, file: JournalFile) -> Result<(), JsValue> {
        let (call, mut prepared) = call.into_plan()?;
        prepared.run.attach(file.into());
        let effects = self.inner.open(now as Millis, run, call, prepared).map_err(JsError::from)?;
        self.perform(&effects)
    }

    /// Where `stored` is empty, the team is new.
    #[wasm_bindgen(js_name = openTeam)]
    pub fn open_team(
        &mut self,
        now: f64,
        run: RunHandle,
        swarm_id: &str,
        call: Ts<Call>,
        stored: &StoredRun,
        lead: Ts<LeadRecord>,
    ) -> Result<(), JsValue> {
        let open = || -> Result<_, JsError> {
            let call = call.to_rust()?;
            let mut prepared = prepare_team(swarm_id, &call, stored.copy()?, self.settings())?;
            prepared.run.attach(stored.file());
            Ok((call, prepared, lead.to_rust()?))
        };
        let (call, prepared, lead) = open()?;
        let effects = self.inner.open_team(now as Millis, run, call, prepared, lead);
        self.perform(&effects)
    }

    /// The fold of a run that has just closed. There is none after a crash of the core.
    #[wasm_bindgen(js_name = takeClosed)]
    pub fn take_closed(&mut self, run: RunHandle, file: JournalFile) -> Option<StoredRun> {
        self.inner.take_closed(run).map(|run| StoredRun::of(run, file))
    }

    pub fn mail(&self, run: RunHandle) -> Result<Option<Ts<Mail>>, JsError> {
        self.inner.run(run).and_then(|run| mail::collect(run, self.settings())).as_ref().map(typed).transpose()
    }

    /// Whether this is a team that waits for the user's answer.
    #[wasm_bindgen(js_name = isAsking)]
    pub fn is_asking(&self, run: RunHandle) -> bool {
        self.inner.run(run).and_then(|run| run.team.as_ref()?.open_question()).is_some()
    }

    #[wasm_bindgen(js_name = isIdle)]
    pub fn is_idle(&self) -> bool {
        self.inner.is_idle()
    }

    pub fn owns(&self, agent: &str) -> bool {
        self.inner.owns(agent)
    }

    #[wasm_bindgen(js_name = needsSize)]
    pub fn needs_size(&self, agent: &str) -> bool {
        self.inner.needs_size(agent)
    }

    #[wasm_bindgen(js_name = checkDescendant)]
    pub fn check_descendant(&self, parent: &str) -> Result<(), JsError> {
        Ok(self.inner.check_descendant(parent)?)
    }

    pub(super) fn settings(&self) -> &Settings {
        self.inner.settings()
    }

    /// Calls the injected callbacks, now that the state has changed.
    fn perform(&self, effects: &[Effect]) -> Result<(), JsValue> {
        for effect in effects {
            let effect: Object = JsValue::from(typed(effect)?).unchecked_into();
            let name = Object::keys(&effect).get(0);
            let callback: Function = Reflect::get(&self.callbacks, &name)?.dyn_into()?;
            callback.call1(&self.callbacks, &Reflect::get(&effect, &name)?)?;
        }
        Ok(())
    }
}
