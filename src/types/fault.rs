//! What can be read off one failed model request. Who pays for it is decided from behaviour, in the engine: providers
//! use the same status and nearly the same words for a passing limit and for an empty account.

use std::fmt;

use serde::Deserialize;
use tsify::Tsify;

use crate::types::Millis;

/// A year, in milliseconds. A provider that asks for more must not overflow a deadline.
const LONGEST_WAIT: f64 = 365.0 * 24.0 * 3_600_000.0;

/// DSH's own codes for a request that it could not even send.
const NO_CREDENTIAL: [&str; 5] = [
    "MISSING_CREDENTIAL",
    "INVALID_CREDENTIAL",
    "ACCOUNT_SIGN_IN_REQUIRED",
    "ACCOUNT_TOKEN_INVALID",
    "CLIENT_UPGRADE_REQUIRED",
];
/// What comes just before a status inside a message.
const BEFORE_STATUS: [&str; 6] = ["error (", "\"code\":", "\"status\":", "status code", "status", "http"];
const BEFORE_WAIT: [&str; 6] = ["retry in", "retry after", "try again in", "try again after", "retrydelay", "请在"];

/// Each list is tried in this order. They are hints: they shorten a verdict or word it, and none is needed for one.
const HINTS: [(Hint, &[&str]); 4] = [
    (
        Hint::Request,
        &[
            "content exists risk",
            "content policy",
            "content management policy",
            "content_filter",
            "moderation",
            "flagged",
            "inappropriate",
            "data_inspection",
            "request too large",
            "payload too large",
            "prompt is too long",
            "敏感",
        ],
    ),
    (Hint::Busy, &["overload", "insufficient_system_resource", "capacity", "server is busy", "繁忙", "负载"]),
    (
        Hint::Limit,
        &["concurren", "in-flight", "rate limit", "rate_limit", "throttl", "too many requests", "并发", "频率"],
    ),
    (Hint::Account, &["quota", "balance", "credit", "billing", "api key", "api_key", "top up", "余额", "欠费", "充值"]),
];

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
    /// A 429, or an error with no status: a limit, unless it lasts longer than a limit per minute can.
    Throttled,
    /// Any other 4xx: the request's fault, the route's, or a limit in an unusual form.
    Rejected(u16),
    /// The provider says that it is overloaded.
    Overloaded,
    /// No answer, or a server error. It is an outage if all requests get it, and this request's fault if only it does.
    Unanswered,
    /// The response broke off or made no sense.
    Broken,
    /// DSH has no key or sign-in for the route.
    NoCredential,
    /// DSH knows that the request cannot be served as it is, and may know a remedy, such as compacting the context.
    Unfit,
}

/// What the words of an error suggest.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Hint {
    Request,
    Busy,
    Limit,
    Account,
}

impl Failure {
    /// `began` tells whether any of the response had arrived.
    pub fn fault(&self, began: bool) -> Fault {
        let is_busy = self.hint() == Some(Hint::Busy);
        match (self.code.as_str(), self.http_status()) {
            ("CONTEXT_WINDOW_EXCEEDED" | "UNSUPPORTED_CONTENT", None | Some(400..=428)) => Fault::Unfit,
            (code, _) if NO_CREDENTIAL.contains(&code) => Fault::NoCredential,
            (_, Some(429)) => Fault::Throttled,
            (_, Some(503 | 529)) => Fault::Overloaded,
            (_, None | Some(500..)) if is_busy => Fault::Overloaded,
            (_, Some(408 | 500..)) => Fault::Unanswered,
            (_, Some(status)) => Fault::Rejected(status),
            (_, None) if self.hint() == Some(Hint::Request) => Fault::Rejected(400),
            ("MALFORMED_RESPONSE" | "INVALID_RESPONSE" | "EMPTY_RESPONSE", None) => Fault::Broken,
            ("RATE_LIMIT" | "QUOTA" | "ACCOUNT_QUOTA", None) => Fault::Throttled,
            _ if began => Fault::Broken,
            ("SERVER" | "TRANSPORT" | "TIMEOUT" | "STREAM_CLOSED", None) => Fault::Unanswered,
            ("AUTH", None) => Fault::Rejected(401),
            (code, None) if code == "INVALID_REQUEST" || code.starts_with("UNSUPPORTED_") => Fault::Rejected(400),
            _ => Fault::Throttled,
        }
    }

    pub fn hint(&self) -> Option<Hint> {
        let words = format!("{} {}", self.code, self.message).to_lowercase();
        // DSH gives every error that holds "429" this code.
        let words = words.trim_start_matches("rate_limit");
        HINTS.iter().find(|(_, phrases)| phrases.iter().any(|phrase| words.contains(phrase))).map(|(hint, _)| *hint)
    }

    /// From the header, or else from the message.
    pub fn retry_after(&self) -> Option<Millis> {
        let named = || {
            let message = self.message.to_lowercase();
            BEFORE_WAIT.iter().find_map(|words| duration(message.split_once(words)?.1))
        };
        self.provider_retry_after_ms.or_else(named).map(|ms| ms.ceil().clamp(0.0, LONGEST_WAIT) as Millis)
    }

    /// DSH's adapter for other providers than DeepSeek has no status field, so the status is somewhere in the message.
    fn http_status(&self) -> Option<u16> {
        let message = self.message.to_lowercase();
        let after = |words: &&str| message.split_once(words).map(|(_, rest)| rest);
        let mut places = [message.as_str()].into_iter().chain(BEFORE_STATUS.iter().filter_map(after));
        self.status.filter(|status| (400..600).contains(status)).or_else(|| places.find_map(leading_status))
    }
}

fn leading_status(text: &str) -> Option<u16> {
    let (digits, rest) = text.trim_start_matches([' ', ':', '"', '=']).split_at_checked(3)?;
    digits.parse().ok().filter(|status| (400..600).contains(status) && !rest.starts_with(char::is_alphanumeric))
}

/// The milliseconds of a text that starts like `34.5s`, `1m30s`, `": "12s"` or `2 hours`.
fn duration(text: &str) -> Option<f64> {
    let mut rest = text.trim_start_matches([' ', ':', '"', '\\']);
    let mut total = None;
    loop {
        let after_number = rest.trim_start_matches(|c: char| c.is_ascii_digit() || c == '.');
        let Some(number) = rest.get(..rest.len() - after_number.len()).and_then(|it| it.parse::<f64>().ok()) else {
            return total;
        };
        let unit = after_number.trim_start();
        let units =
            [("ms", 1.0), ("milli", 1.0), ("s", 1e3), ("秒", 1e3), ("m", 6e4), ("分", 6e4), ("h", 36e5), ("d", 864e5)];
        let Some((_, ms)) = units.iter().find(|(name, _)| unit.starts_with(name)) else { return total };
        *total.get_or_insert(0.0) += number * ms;
        rest = unit.trim_start_matches(char::is_alphabetic).trim_start();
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
