use serde::{Deserialize, Serialize};
use tsify::Tsify;

/// A question for the user, in the shape that DSH asks it.
#[derive(Clone, Debug, Deserialize, PartialEq, Serialize, Tsify)]
pub struct Question {
    pub question: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub header: Option<String>,
    pub options: Vec<Choice>,
}

#[derive(Clone, Debug, Deserialize, PartialEq, Serialize, Tsify)]
#[cfg_attr(feature = "schemars", derive(schemars::JsonSchema))]
pub struct Choice {
    pub label: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub description: Option<String>,
}

impl Question {
    pub fn with_labels<'a>(question: String, labels: impl IntoIterator<Item = &'a str>) -> Self {
        let options = labels.into_iter().map(|label| Choice { label: label.into(), description: None }).collect();
        Self { question, header: None, options }
    }
}

/// The user's side of a question.
#[derive(Clone, Debug, Deserialize, Tsify)]
#[serde(rename_all = "camelCase")]
pub enum UserAnswer {
    Given(String),
    Cancelled,
    /// DSH has no user to ask.
    Nobody,
}
