//! What tokens cost.

use std::fmt;

use serde::{Deserialize, Serialize};
use tsify::Tsify;

use super::model::{Model, Usage};

/// Of a million tokens.
#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
#[cfg_attr(feature = "schemars", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct Price {
    pub provider: String,
    pub model: String,
    pub input: f64,
    /// As `input`, where it is left out.
    pub cached: Option<f64>,
    pub output: f64,
    pub currency: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Tsify)]
pub struct Cost {
    pub amount: f64,
    pub currency: String,
}

/// DeepSeek's list of October 2026, at peak. DSH's releases have two names for the flash model.
pub fn deepseek_list() -> Vec<Price> {
    let (flash, pro) = ((0.30, 0.006, 1.20), (1.32, 0.044, 3.96));
    let price = |(model, (input, cached, output)): (&str, _)| Price {
        provider: "deepseek-official".into(),
        model: model.into(),
        input,
        cached: Some(cached),
        output,
        currency: Some("USD".into()),
    };
    [("deepseek-flash", flash), ("deepseek-v4-flash", flash), ("deepseek-v4-pro", pro)].map(price).into()
}

impl Price {
    pub fn of<'a>(prices: &'a [Self], model: &Model) -> Option<&'a Self> {
        prices.iter().find(|it| it.provider == model.provider && it.model.eq_ignore_ascii_case(&model.model))
    }

    pub fn is_valid(&self) -> bool {
        [self.input, self.cached.unwrap_or(0.0), self.output].iter().all(|price| (0.0..=1e12).contains(price))
    }

    pub fn cost(&self, usage: Usage) -> Cost {
        let fresh = usage.input.saturating_sub(usage.cached) as f64 * self.input;
        let rest = usage.cached as f64 * self.cached.unwrap_or(self.input) + usage.output as f64 * self.output;
        Cost { amount: (fresh + rest) / 1e6, currency: self.currency.clone().unwrap_or_else(|| "USD".into()) }
    }
}

impl Cost {
    /// Nothing where the currencies differ.
    pub fn plus(self, other: &Self) -> Option<Self> {
        (self.currency == other.currency).then_some(Self { amount: self.amount + other.amount, ..self })
    }

    /// With at least two decimals and three significant digits.
    pub fn figure(&self) -> String {
        let decimals = (2..9).find(|decimals| self.amount * 10_f64.powi(*decimals) >= 100.0).unwrap_or(2);
        format!("{:.*}", decimals as usize, self.amount)
    }
}

impl fmt::Display for Cost {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.figure(), self.currency)
    }
}
