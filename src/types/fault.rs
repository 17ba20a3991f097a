//! What kind of fault a failed model request is, which decides who pays for it.

use std::fmt;

use serde::Deserialize;
use tsify::Tsify;

use crate::types::Millis;

/// A year, in milliseconds. A provider that asks for more must not overflow a deadline.
const LONGEST_WAIT: f64 = 365.0 * 24.0 * 3_600_000.0;

/// A failed request as DSH's adapters describe it.
#[derive(Clone, Debug, Default, Deserialize, Tsify)]
#[serde(rename_all = "camelCase")]
pub struct Failure {
    pub code: String,
    pub message: String,
    #[serde(default)]
    pub status: Option<u16>,
    #[serde(default)]
    pub provider_retry_after_ms: Option<f64>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Fault {
    /// The provider limits us. The request waits.
    Limited,
    /// The provider says that it is overloaded. The request waits.
    Overloaded,
    /// No answer, or a server error. It is an outage if all requests get it, and this request's fault if only it does.
    Unanswered,
    /// The response broke off or made no sense. The request is sent again, a few times.
    Broken,
    /// No balance, no quota or a bad key. Nothing more is sent on the route.
    Account,
    /// Sending the same request again cannot help.
    Task,
}

impl Failure {
    /// `began` tells whether any of the response had arrived.
    pub fn fault(&self, began: bool) -> Fault {
        match (self.code.as_str(), self.http_status()) {
            // Some providers word a per-minute limit as a quota; only that kind names a time to come back.
            ("QUOTA", Some(429)) if self.retry_after().is_some() => Fault::Limited,
            ("QUOTA", _) | ("AUTH" | "INVALID_CREDENTIAL" | "MISSING_CREDENTIAL", None) | (_, Some(401..=403)) => {
                Fault::Account
            }
            ("ACCOUNT_SIGN_IN_REQUIRED" | "ACCOUNT_TOKEN_INVALID" | "CLIENT_UPGRADE_REQUIRED", _) => Fault::Account,
            ("RATE_LIMIT", None) | (_, Some(429)) => Fault::Limited,
            (_, Some(503 | 529)) => Fault::Overloaded,
            (_, Some(408 | 500..)) => Fault::Unanswered,
            (_, Some(_)) => Fault::Task,
            ("SERVER" | "TRANSPORT" | "TIMEOUT", None) if !began => Fault::Unanswered,
            ("SERVER" | "TRANSPORT" | "TIMEOUT" | "STREAM_CLOSED" | "PI_AI_ERROR", None) => Fault::Broken,
            ("MALFORMED_RESPONSE" | "INVALID_RESPONSE" | "EMPTY_RESPONSE" | "INVALID_TOOL_ARGUMENTS", None) => {
                Fault::Broken
            }
            _ => Fault::Task,
        }
    }

    pub fn retry_after(&self) -> Option<Millis> {
        self.provider_retry_after_ms.map(|ms| ms.ceil().clamp(0.0, LONGEST_WAIT) as Millis)
    }

    /// DSH's OpenAI-compatible adapter has no status field: the status opens its message.
    fn http_status(&self) -> Option<u16> {
        let leading = self.message.split([' ', ':']).next().and_then(|word| word.parse().ok());
        self.status.or(leading).filter(|status| (400..600).contains(status))
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.status {
            Some(status) => write!(f, "{} (HTTP {status})", self.message),
            None => write!(f, "{} ({})", self.message, self.code),
        }
    }
}
