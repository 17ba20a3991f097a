use serde::Deserialize;
use tsify::Tsify;

/// The language of the user's GUI. What a model reads is always in English.
#[derive(Clone, Copy, Debug, Default, Deserialize, PartialEq, Tsify)]
pub enum Language {
    #[default]
    #[serde(rename = "en")]
    English,
    #[serde(rename = "zh")]
    Chinese,
}
