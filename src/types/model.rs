//! Models, where their requests go, and what they cost.

use std::fmt;
use std::ops::AddAssign;

use serde::{Deserialize, Deserializer, Serialize};
use tsify::Tsify;

/// One model at one provider: the unit that providers limit.
#[derive(Clone, Debug, Deserialize, Eq, Hash, PartialEq, Serialize, Tsify)]
pub struct Route {
    pub provider: String,
    pub model: String,
}

impl fmt::Display for Route {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.provider, self.model)
    }
}

/// A route and how to call it. The fields are named as in DSH's request configuration.
#[derive(Clone, Debug, Deserialize, PartialEq, Serialize, Tsify)]
#[serde(rename_all = "camelCase")]
pub struct Model {
    pub provider: String,
    pub model: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reasoning_effort: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub max_tokens: Option<u64>,
}

impl Model {
    pub fn route(&self) -> Route {
        Route { provider: self.provider.clone(), model: self.model.clone() }
    }
}

/// The most that one report of usage counts for, whatever a provider claims.
const MAX_REPORTED: f64 = 1e12;
/// Sums stop here, so that input plus output is still a number that JavaScript holds exactly.
const MAX_SUM: u64 = (1 << 52) - 1;

/// Token counts. `input` includes `cached`, and `output` includes `thinking`.
#[derive(Clone, Copy, Debug, Default, Deserialize, PartialEq, Serialize, Tsify)]
pub struct Usage {
    #[serde(deserialize_with = "tokens")]
    pub input: u64,
    #[serde(deserialize_with = "tokens")]
    pub cached: u64,
    #[serde(deserialize_with = "tokens")]
    pub output: u64,
    #[serde(default, deserialize_with = "tokens", skip_serializing_if = "is_zero")]
    #[tsify(optional)]
    pub thinking: u64,
}

fn is_zero(tokens: &u64) -> bool {
    *tokens == 0
}

fn tokens<'de, D: Deserializer<'de>>(deserializer: D) -> Result<u64, D::Error> {
    Ok(f64::deserialize(deserializer)?.clamp(0.0, MAX_REPORTED) as u64)
}

impl Usage {
    pub fn total(self) -> u64 {
        self.input + self.output
    }

    /// One of `parts` even shares, which add up to the whole.
    pub fn share(self, place: usize, parts: usize) -> Self {
        let (place, parts) = (place as u64, parts.max(1) as u64);
        let of = |tokens: u64| tokens / parts + u64::from(place < tokens % parts);
        Self { input: of(self.input), cached: of(self.cached), output: of(self.output), thinking: of(self.thinking) }
    }
}

impl AddAssign for Usage {
    fn add_assign(&mut self, other: Self) {
        self.input = (self.input + other.input).min(MAX_SUM);
        self.cached = (self.cached + other.cached).min(MAX_SUM);
        self.output = (self.output + other.output).min(MAX_SUM);
        self.thinking = (self.thinking + other.thinking).min(MAX_SUM);
    }
}
