//! From a `subagent_type` to a kind of worker.

use indexmap::IndexSet;

use super::{Call, CallError, SubagentProvider};
use crate::journal::{Access, Kind};
use crate::types::listed;
use crate::types::settings::Settings;

const BUILT_IN: [(&str, Access); 3] = [("coder", Access::Full), ("explore", Access::ReadOnly), ("plain", Access::None)];

pub fn resolve(name: Option<&str>, call: &Call, settings: &Settings) -> Result<Kind, CallError> {
    let name = name.map_or("coder".into(), |name| name.trim().to_lowercase());
    let mapped = || settings.mappings().iter().map(|row| row.r#type.clone());
    let (provider, access) = if let Some(&(_, access)) = BUILT_IN.iter().find(|(known, _)| *known == name) {
        (&settings.provider, access)
    } else if let Some(provider) = call.subagent_provider(&name) {
        (&provider.name, Access::Full)
    } else if mapped().any(|known| known == name) {
        (&settings.provider, Access::Full)
    } else {
        let providers = call.subagent_providers.iter().map(|provider| provider.name.clone());
        let known: IndexSet<_> =
            BUILT_IN.map(|(name, _)| name.into()).into_iter().chain(providers).chain(mapped()).collect();
        return Err(CallError::UnknownType { name, known: listed(known) });
    };
    Ok(Kind { name, provider: provider_named(provider, call)?.name.clone(), access })
}

pub fn provider_named<'a>(name: &str, call: &'a Call) -> Result<&'a SubagentProvider, CallError> {
    call.subagent_provider(name).ok_or_else(|| CallError::NoSubagentProvider {
        name: name.into(),
        known: listed(call.subagent_providers.iter().map(|provider| &provider.name)),
    })
}
