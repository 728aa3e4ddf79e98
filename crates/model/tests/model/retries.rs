use std::time::Duration;

use cairn_model::{ModelError, Patience, Severity};
use cairn_testkit::{Answer, Raw, chunk};
use serde_json::json;

use crate::support::Fixture;

#[tokio::test]
async fn passing_faults_are_retried_and_their_text_is_void() {
    let half = || chunk(json!({"content": "half a rep"}), None);
    for fault in [
        Raw::error(408, "timeout"),
        Raw::error(500, "oops"),
        Raw::new(502, "<html>Bad Gateway</html>"),
        Raw::error(503, "overloaded"),
        Raw::new(429, json!({"error": {"message": "slow down", "code": "rate_limit_exceeded"}})),
        Raw::new(200, json!({"error": {"message": "upstream failed", "code": 502}})),
        Raw::new(200, ""),
        Raw::events([half()]),
        Raw::events([half()]).broken(),
        Raw::events([half(), json!({"error": {"message": "overloaded", "code": 503}})]).done(),
        Raw::events([half(), chunk(json!({}), Some("error"))]).done(),
        Raw::new(200, "data: {\"choices\": [{\"del"),
    ] {
        let fixture = Fixture::openai([Answer::from(fault.clone()), "whole".into()]);
        assert_eq!(fixture.ask().await.unwrap().text, "whole", "{fault:?}");
        assert_eq!(*fixture.heard.text.lock(), "whole");
        assert_eq!(fixture.server.calls().len(), 2);
    }
}

#[tokio::test]
async fn retries_are_bounded_and_the_cause_is_kept() {
    let fixture = Fixture::openai([Raw::error(500, "disk on fire")]);
    let error = fixture.ask().await.unwrap_err();
    assert_eq!(error.severity(), Severity::Passing);
    assert!(error.to_string().contains("disk on fire"));
    assert_eq!(fixture.server.calls().len(), Patience::default().attempts as usize);
}

#[tokio::test]
async fn a_rate_limit_that_never_lifts_is_an_empty_quota() {
    let limited = || Raw::error(429, "slow down");
    for answer in [limited(), limited().header("Retry-After", "86400")] {
        assert!(matches!(Fixture::openai([answer]).ask().await, Err(ModelError::Quota { .. })));
    }
}

#[tokio::test]
async fn the_delay_is_the_servers_and_is_reported_as_waiting() {
    let limited = || Raw::error(429, "slow down");
    for answer in [
        limited().header("Retry-After", "0.02"),
        limited().header("retry-after-ms", "20").header("Retry-After", "600"),
        Raw::error(503, "busy").header("x-ms-retry-after-ms", "20"),
        Raw::new(429, json!([{"error": {"code": 429, "details": [{"retryDelay": "0.02s"}]}}])),
    ] {
        let fixture = Fixture::openai([Answer::from(answer), "whole".into()]);
        fixture.ask().await.unwrap();
        assert_eq!(*fixture.heard.delays.lock(), [Duration::from_millis(20)]);
        assert!(fixture.heard.waits.lock().chunks(2).all(|pair| pair == [true, false]));
    }
}
