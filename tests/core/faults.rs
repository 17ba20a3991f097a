use swarm::types::fault::{Failure, Fault};

#[test]
fn faults_are_told_apart_through_both_adapters() {
    for (code, status, message, began, fault) in [
        ("RATE_LIMIT", Some(429), "Slow down", false, Fault::Limited),
        ("RATE_LIMIT", None, "429 Slow down", false, Fault::Limited),
        ("QUOTA", Some(429), "You exceeded your current quota", false, Fault::Account),
        ("HTTP_402", Some(402), "Top up", false, Fault::Account),
        ("PI_AI_ERROR", None, "402: {\"message\":\"Top up\"}", false, Fault::Account),
        ("AUTH", Some(403), "Daily quota", false, Fault::Account),
        ("AUTH", None, "429 Limit 500 a minute, used 401", false, Fault::Limited),
        ("RATE_LIMIT", None, "400 Line 429 is invalid", false, Fault::Task),
        ("SERVER", Some(529), "Overloaded", false, Fault::Overloaded),
        ("SERVER", None, "502 Bad gateway", false, Fault::Unanswered),
        ("TRANSPORT", None, "Connection refused", false, Fault::Unanswered),
        ("TRANSPORT", None, "terminated", true, Fault::Broken),
        ("MALFORMED_RESPONSE", None, "Bad JSON", true, Fault::Broken),
        ("INVALID_TOOL_ARGUMENTS", None, "Bad JSON", true, Fault::Broken),
        ("CONTENT_REFUSED", None, "Refused", true, Fault::Task),
        ("CONTEXT_WINDOW_EXCEEDED", Some(400), "Too long", false, Fault::Task),
    ] {
        let failure = Failure { code: code.into(), message: message.into(), status, provider_retry_after_ms: None };
        assert_eq!(failure.fault(began), fault, "{failure:?}");
    }
}

#[test]
fn a_quota_that_names_a_time_to_come_back_is_a_rate_limit() {
    let failure =
        Failure { code: "QUOTA".into(), status: Some(429), provider_retry_after_ms: Some(2e4), ..Failure::default() };
    assert_eq!(failure.fault(false), Fault::Limited);
}
