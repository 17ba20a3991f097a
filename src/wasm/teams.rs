//! The host's entry for teams.

use tsify::Ts;
use wasm_bindgen::prelude::*;

use super::host::Host;
use super::{from_js, typed};
use crate::Millis;
use crate::batch::Call;
use crate::engine::{self, Addressed, DriveId, LeadRecord};
use crate::team::mail::Mail;
use crate::team::{Code, Error};

#[wasm_bindgen]
impl Host {
    pub fn addressed(
        &self,
        tool: &str,
        #[wasm_bindgen(unchecked_param_type = "unknown")] arguments: JsValue,
    ) -> Result<Option<Ts<Addressed>>, JsError> {
        engine::addressed(tool, from_js(arguments)?).as_ref().map(typed).transpose()
    }

    #[wasm_bindgen(js_name = openTeam)]
    pub fn open_team(
        &mut self,
        now: f64,
        drive: DriveId,
        swarm_id: &str,
        call: Ts<Call>,
        journal: &[u8],
        lead: Ts<LeadRecord>,
    ) -> Result<(), JsValue> {
        let (call, lead) = (call.to_rust().map_err(JsError::from)?, lead.to_rust().map_err(JsError::from)?);
        let effects =
            self.engine.open_team(now as Millis, drive, swarm_id, call, journal, lead).map_err(JsError::from)?;
        self.perform(&effects)
    }

    pub fn mail(&self, drive: DriveId) -> Result<Option<Ts<Mail>>, JsError> {
        self.engine.mail(drive).as_ref().map(typed).transpose()
    }

    /// The result of a team tool that failed outside the core.
    #[wasm_bindgen(js_name = teamError)]
    pub fn team_error(&self, message: String, is_internal: bool) -> String {
        Error::new(if is_internal { Code::InternalError } else { Code::Unavailable }, message).text()
    }
}
