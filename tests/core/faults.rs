use swarm::types::fault::{Failure, Fault};

#[test]
fn the_status_is_found_wherever_an_adapter_puts_it() {
    for (code, status, message, began, fault) in [
        ("RATE_LIMIT", Some(429), "Slow down", false, Fault::Throttled),
        ("RATE_LIMIT", None, "429 Slow down", false, Fault::Throttled),
        ("QUOTA", Some(429), "You exceeded your current quota", false, Fault::Throttled),
        ("QUOTA", None, r#"{"error":{"code":429,"message":"Quota"}}"#, false, Fault::Throttled),
        ("PI_AI_ERROR", None, "Throttling error", false, Fault::Throttled),
        ("HTTP_402", Some(402), "Top up", false, Fault::Rejected(402)),
        ("PI_AI_ERROR", None, "402: {\"message\":\"Top up\"}", false, Fault::Rejected(402)),
        ("PI_AI_ERROR", None, "Mistral API error (404): No such model", false, Fault::Rejected(404)),
        ("AUTH", None, "429 Limit 500 a minute, used 401", false, Fault::Throttled),
        ("RATE_LIMIT", None, "400 Line 429 is invalid", false, Fault::Rejected(400)),
        ("SERVER", Some(529), "Busy", false, Fault::Overloaded),
        ("PI_AI_ERROR", None, "Overloaded", true, Fault::Overloaded),
        ("SERVER", None, "502 Bad gateway", false, Fault::Unanswered),
        ("TRANSPORT", None, "Connection refused", false, Fault::Unanswered),
        ("TRANSPORT", None, "terminated", true, Fault::Broken),
        ("MALFORMED_RESPONSE", None, "Bad JSON", true, Fault::Broken),
        ("MISSING_CREDENTIAL", None, "No key", false, Fault::NoCredential),
        ("CONTEXT_WINDOW_EXCEEDED", Some(400), "Too long", false, Fault::Unfit),
    ] {
        let failure = Failure { code: code.into(), message: message.into(), status, provider_retry_after_ms: None };
        assert_eq!(failure.fault(began), fault, "{failure:?}");
    }
}

#[test]
fn a_wait_is_read_from_the_message_when_the_adapter_drops_the_header() {
    for (message, wait) in [
        ("Please retry in 34.5s.", Some(34_500)),
        ("Try again in 1m30s", Some(90_000)),
        ("Please try again in 250ms.", Some(250)),
        (r#""retryDelay": "12s""#, Some(12_000)),
        ("请在 2 分钟后重试", Some(120_000)),
        ("Retry after 5 hours", Some(18_000_000)),
        ("Try again in a moment", None),
    ] {
        assert_eq!(Failure { message: message.into(), ..Failure::default() }.retry_after(), wait, "{message}");
    }
}
