use std::net::TcpListener;

use cairn_model::{ModelError, Models, Request, Severity, Silent};
use cairn_testkit::{Raw, ScriptedModel};
use serde_json::{Value, json};

use crate::support::{Fixture, KEY, settings};

fn error(status: u16, error: Value) -> Raw {
    Raw::new(status, json!({"error": error}))
}

/// The error for `answer`, which must not have been retried.
async fn outcome(answer: Raw) -> ModelError {
    let fixture = Fixture::openai([answer.clone()]);
    let error = fixture.ask().await.unwrap_err();
    assert_eq!(fixture.server.calls().len(), 1, "{answer:?}");
    error
}

#[tokio::test]
async fn an_empty_quota_ends_the_run_whatever_its_status() {
    let daily =
        json!([{"error": {"code": 429, "details": [{"violations": [{"quotaId": "RequestsPerDayPerProject"}]}]}}]);
    for answer in [
        error(429, json!({"type": "insufficient_quota"})),
        error(429, json!({"code": "credit_balance_exhausted"})),
        error(429, json!({"code": "project_spend_limit_exceeded"})),
        error(429, json!({"code": "organization_usage_limit_exceeded"})),
        error(429, json!({"type": "rate_limit_error", "details": {"error_code": "enforced_spend_limit_reached"}})),
        error(429, json!({"type": "budget_exceeded"})),
        Raw::error(400, "Your credit balance is too low to access the API."),
        Raw::error(402, "Insufficient Balance"),
        Raw::new(429, daily),
    ] {
        assert!(matches!(outcome(answer.clone()).await, ModelError::Quota { .. }), "{answer:?}");
    }
}

#[tokio::test]
async fn a_wrong_key_is_named_but_never_shown() {
    let quoted = format!("Incorrect API key provided: {KEY}");
    for answer in [
        Raw::error(401, &quoted),
        Raw::new(403, &quoted),
        Raw::new(400, json!([{"error": {"message": format!("API key not valid. {quoted}")}}])),
        Raw::new(200, json!([{"error": {"code": 401, "message": quoted}}])),
    ] {
        let error = outcome(answer).await;
        assert_eq!(error.severity(), Severity::Run);
        let shown = format!("{error} {error:?}");
        assert!(
            shown.contains("Incorrect API key") && shown.contains("CAIRN_MODEL_KEY") && !shown.contains(KEY),
            "{shown}"
        );
    }
    assert!(!format!("{:?}", settings("openai:m", "")).contains(KEY));
}

#[tokio::test]
async fn an_overflow_shows_both_numbers() {
    let llama = json!({"type": "exceed_context_size_error", "n_prompt_tokens": 9000, "n_ctx": 4096});
    for answer in [
        error(400, llama.clone()),
        error(500, llama.clone()),
        Raw::new(200, format!("error: {llama}\n\ndata: [DONE]\n\n")),
        Raw::error(
            400,
            "This model's maximum context length is 4096 tokens. However, your messages resulted in 9000 tokens.",
        ),
        Raw::error(429, "Request too large for gpt-4o-2024-08-06 on tokens per min: Limit 4096, Requested 9000."),
        Raw::error(400, "prompt is too long: 9000 tokens > 4096 maximum"),
    ] {
        let expected = ModelError::TooLong { model: "openai:m".into(), tokens: Some(9000), window: Some(4096) };
        assert_eq!(outcome(answer).await, expected);
    }
}

#[tokio::test]
async fn other_refusals_say_what_to_change() {
    for (answer, severity, words) in [
        (Raw::error(404, "The model `m` does not exist"), Severity::Run, "CAIRN_MODEL_URL"),
        (Raw::new(200, "<p>Welcome").header("Content-Type", "text/html"), Severity::Run, "web page"),
        (Raw::new(400, json!({"error": "gemma does not support tools"})), Severity::Step, r#""tools": []"#),
        (Raw::error(500, "tools param requires --jinja flag"), Severity::Step, "--jinja"),
        (Raw::error(500, "image input is not supported"), Severity::Step, "cannot see images"),
        (Raw::error(404, "No endpoints found that support image input"), Severity::Step, "cannot see images"),
        (error(400, json!({"code": "content_filter", "message": "filtered"})), Severity::Step, "refused"),
        (error(500, json!({"code": "400", "message": "bad role"})), Severity::Step, "bad role (HTTP 400)"),
        (Raw::new(413, "too large"), Severity::Step, "too long"),
        (Raw::new(422, json!({"detail": "bad\u{1b}\nfield"})), Severity::Step, "bad field"),
    ] {
        let error = outcome(answer).await;
        assert!(error.severity() == severity && error.to_string().contains(words), "{error}");
    }
}

#[tokio::test]
async fn a_redirect_is_not_followed() {
    let elsewhere = ScriptedModel::start();
    let redirect = Raw::new(307, "").header("Location", &format!("{}/chat/completions", elsewhere.url()));
    assert_eq!(outcome(redirect).await.severity(), Severity::Run);
    assert_eq!(elsewhere.connections(), 0);
}

#[tokio::test]
async fn an_unreachable_server_is_named_without_its_secrets() {
    // The port is ours and refuses connections: it is the near end of a connection, and nothing listens on it.
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let connection = std::net::TcpStream::connect(listener.local_addr().unwrap()).unwrap();
    let address = connection.local_addr().unwrap();
    let models = Models::new(settings("openai:m", &format!("http://user:secret@{address}/v1?key=secret")));
    let error = models.chat(None).unwrap().complete(&Request::prompt("hello"), &Silent).await.unwrap_err();
    let shown = error.to_string();
    assert_eq!(error.severity(), Severity::Run);
    assert!(shown.contains(&format!("http://{address}/v1")) && shown.contains("start the server"), "{shown}");
    assert!(!shown.contains("secret"), "{shown}");
}
