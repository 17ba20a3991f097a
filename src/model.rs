//! Models, where their requests go, and what they cost.

use std::fmt;
use std::ops::AddAssign;

use serde::{Deserialize, Serialize};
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

/// Token counts. `input` includes `cached`.
#[derive(Clone, Copy, Debug, Default, Deserialize, PartialEq, Serialize, Tsify)]
pub struct Usage {
    pub input: u64,
    pub cached: u64,
    pub output: u64,
}

impl Usage {
    pub fn total(self) -> u64 {
        self.input + self.output
    }
}

impl AddAssign for Usage {
    fn add_assign(&mut self, other: Self) {
        self.input += other.input;
        self.cached += other.cached;
        self.output += other.output;
    }
}
