//! A team's run, and the model of each of its roles, by the same rules as a batch's.

use super::models::Models;
use super::{Call, Prepared, Refusal, kinds, plan};
use crate::journal::{self, Kind, Plan, Run, Stage};
use crate::model::Model;
use crate::settings::Settings;
use crate::team::RoleModel;

/// With an empty journal the team is new.
pub fn prepare_team(swarm_id: &str, call: &Call, journal: &[u8], settings: &Settings) -> Result<Prepared, Refusal> {
    let run = if journal.is_empty() {
        let kind = kinds::resolve(None, call, settings)?;
        if !kinds::provider_named(&kind.provider, call)?.resumable {
            return Err(Refusal::OutOfProcess { provider: kind.provider, what: "they cannot be roles" });
        }
        let stage = Stage { template: String::new(), kind, model: None, schema: None };
        Run::new(Plan { is_team: true, ..plan::blank(swarm_id, stage, call) })
    } else {
        journal::read(journal).map_err(|problem| Refusal::Unreadable { run: call.new_run.clone(), problem })?
    };
    Ok(Prepared {
        run,
        is_new: journal.is_empty(),
        model: call.caller.model.clone(),
        budget: settings.budget_tokens.map(|tokens| tokens.0),
        output_file: None,
        notes: Vec::new(),
        only: None,
    })
}

/// A role's name counts as its type in `modelMapping`.
pub fn role_model(asked: Option<RoleModel>, name: &str, call: &Call, settings: &Settings) -> Result<Model, Refusal> {
    let RoleModel { provider, model } = asked.unwrap_or(RoleModel { provider: None, model: None });
    let named = match provider.filter(|provider| !provider.is_empty()) {
        Some(provider) => Some(format!("{provider}/{}", model.as_ref().unwrap_or(&call.caller.model.model))),
        None => model.filter(|model| !model.is_empty()),
    };
    let kind = Kind { name: name.to_lowercase(), ..kinds::resolve(None, call, settings)? };
    Models { named: named.as_deref(), effort: None, call, settings }.choose(None, &kind)
}
