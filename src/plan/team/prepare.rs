//! A team's run, and the model of each of its roles, by the same rules as a batch's.

use crate::journal::{Kind, Plan, Run, Stage};
use crate::plan::models::Models;
use crate::plan::team::RoleModel;
use crate::plan::{Call, CallError, Prepared, kinds, prepare};
use crate::types::model::Model;
use crate::types::settings::Settings;

/// Without a stored run the team is new.
pub fn prepare_team(
    swarm_id: &str,
    call: &Call,
    stored: Option<Run>,
    settings: &Settings,
) -> Result<Prepared, CallError> {
    let is_new = stored.is_none();
    let run = if let Some(run) = stored {
        run
    } else {
        let kind = kinds::resolve(None, call, settings)?;
        if !kinds::provider_named(&kind.provider, call)?.resumable {
            return Err(CallError::OutOfProcess { provider: kind.provider, what: "they cannot be roles" });
        }
        let stage = Stage { template: String::new(), kind, model: None, schema: None, for_each: None };
        Run::new(Plan { is_team: true, ..prepare::blank(swarm_id, stage, call) })
    };
    Ok(Prepared {
        asked_budget: None,
        run,
        is_new,
        model: call.caller.model.clone(),
        budget: settings.budget_tokens.map(|tokens| tokens.0),
        output_file: None,
        notes: Vec::new(),
        only: None,
        rest: None,
        source: None,
        in_background: false,
    })
}

/// A role's name counts as its type in `modelMapping`.
pub fn role_model(asked: Option<RoleModel>, name: &str, call: &Call, settings: &Settings) -> Result<Model, CallError> {
    let RoleModel { provider, model } = asked.unwrap_or(RoleModel { provider: None, model: None });
    let named = match provider.filter(|provider| !provider.is_empty()) {
        Some(provider) => Some(format!("{provider}/{}", model.as_ref().unwrap_or(&call.caller.model.model))),
        None => model.filter(|model| !model.is_empty()),
    };
    let kind = Kind { name: name.to_lowercase(), ..kinds::resolve(None, call, settings)? };
    Models { named: named.as_deref(), effort: None, call, settings }.choose(None, &kind)
}
