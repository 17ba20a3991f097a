//! The model order: item, call, `modelMapping` by type, `agentOptions`, then what the lead is using now.

use super::{Call, CallError, ServedModel};
use crate::journal::Kind;
use crate::types::listed;
use crate::types::model::{Model, Route};
use crate::types::settings::Settings;

pub struct Models<'a> {
    /// The call's model and effort.
    pub named: Option<&'a str>,
    pub effort: Option<&'a str>,
    pub call: &'a Call,
    pub settings: &'a Settings,
}

impl Models<'_> {
    pub fn choose(&self, item_model: Option<&str>, kind: &Kind) -> Result<Model, CallError> {
        let route = self.chosen_route(item_model, kind)?;
        self.on(route.unwrap_or_else(|| self.lead().route()))
    }

    /// Whether nothing but the lead's present choice picks the model for this kind.
    pub fn follows_lead(&self, kind: &Kind) -> bool {
        self.effort.is_none() && matches!(self.chosen_route(None, kind), Ok(None))
    }

    /// The full configuration for a route: the call's effort, else the lead's if the model has it.
    pub fn on(&self, route: Route) -> Result<Model, CallError> {
        let lead = self.lead();
        let is_leads = route == lead.route();
        let efforts = self.served().find(|(served, _)| *served == route).map(|(_, model)| &model.efforts);
        let offered = |effort: &str| efforts?.iter().find(|known| known.eq_ignore_ascii_case(effort)).cloned();
        let reasoning_effort = match (self.effort, efforts) {
            (Some(effort), Some(known)) => Some(offered(effort).ok_or_else(|| CallError::UnknownEffort {
                model: route.to_string(),
                effort: effort.into(),
                known: listed(known),
            })?),
            (Some(effort), None) => Some(effort.into()),
            (None, _) if is_leads => lead.reasoning_effort.clone(),
            (None, _) => lead.reasoning_effort.as_deref().and_then(offered),
        };
        let configured = self.settings.agent_options.max_tokens.map(|tokens| tokens.0);
        let max_tokens = configured.or(lead.max_tokens.filter(|_| is_leads));
        Ok(Model { provider: route.provider, model: route.model, reasoning_effort, max_tokens })
    }

    /// The size of a model's context, in tokens.
    pub fn context(&self, model: &Model) -> Option<usize> {
        self.served().find(|(route, _)| *route == model.route())?.1.context
    }

    fn lead(&self) -> &Model {
        &self.call.caller.model
    }

    fn chosen_route(&self, item_model: Option<&str>, kind: &Kind) -> Result<Option<Route>, CallError> {
        let options = &self.settings.agent_options;
        let mapping = self.settings.mappings().iter().find(|row| row.r#type == kind.name);
        let route = if let Some(name) = item_model.or(self.named) {
            self.by_name(name.trim())
        } else if let Some(row) = mapping {
            self.find(row.provider.as_deref(), &row.model)
        } else if options.provider.is_some() || options.model.is_some() {
            self.find(options.provider.as_deref(), options.model.as_deref().unwrap_or(&self.lead().model))
        } else {
            return Ok(None);
        };
        route.map(Some)
    }

    fn by_name(&self, name: &str) -> Result<Route, CallError> {
        let settings = self.settings;
        match name.to_lowercase().as_str() {
            "primary" => Ok(self.lead().route()),
            "secondary" => {
                let provider = settings.secondary_provider.as_ref().or(settings.agent_options.provider.as_ref());
                self.find(
                    provider.map(String::as_str),
                    settings.secondary_model.as_ref().ok_or(CallError::NoSecondary)?,
                )
            }
            _ => self.find(None, name),
        }
    }

    fn served(&self) -> impl Iterator<Item = (Route, &ServedModel)> {
        self.call.catalog.iter().flat_map(|provider| {
            provider
                .models
                .iter()
                .map(|model| (Route { provider: provider.id.clone(), model: model.id.clone() }, model))
        })
    }

    /// Model ids may hold a slash themselves, so `a/b` is tried both as an id and as `provider/model`.
    fn find(&self, provider: Option<&str>, name: &str) -> Result<Route, CallError> {
        let lead = self.lead().route();
        let mut routes: Vec<Route> = self.served().map(|(route, _)| route).collect();
        if !routes.contains(&lead) {
            routes.push(lead.clone());
        }
        let full = provider.map_or(name.into(), |provider| format!("{provider}/{name}"));
        let by_id: Vec<&Route> =
            routes.iter().filter(|route| provider.is_none() && route.model.eq_ignore_ascii_case(name)).collect();
        let exact = routes.iter().find(|route| route.to_string().eq_ignore_ascii_case(&full));
        let at_leads_provider = by_id.iter().copied().find(|route| route.provider == lead.provider);
        match (exact.or(at_leads_provider), by_id.as_slice()) {
            (Some(route), _) | (None, &[route]) => Ok(route.clone()),
            (None, []) => {
                self.uncatalogued(&full).ok_or(CallError::UnknownModel { name: full, known: listed(&routes) })
            }
            (None, several) => Err(CallError::AmbiguousModel { name: full, known: listed(several) }),
        }
    }

    /// A provider that lists no models cannot be checked.
    fn uncatalogued(&self, full: &str) -> Option<Route> {
        let (provider, model) = full.split_once('/')?;
        let silent = self.call.catalog.iter().any(|known| known.id == provider && known.models.is_empty());
        silent.then(|| Route { provider: provider.into(), model: model.into() })
    }
}
