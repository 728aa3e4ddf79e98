//! What a server's error means. The body decides before the status does, because gateways and
//! local servers give the same status to a passing fault and to a hopeless request.

use std::time::{Duration, SystemTime};

use reqwest::header::HeaderMap;
use serde_json::Value;

use crate::ModelError;

/// Why one attempt failed.
#[derive(Debug)]
pub(crate) enum Fault {
    /// The server reported an error: by its status, or inside a successful response.
    Reported { status: u16, body: Value, delay: Option<Duration> },
    /// No connection could be made.
    Unreachable { detail: String, timed_out: bool },
    /// The response broke off, or made no sense.
    Broken(String),
    /// Trying again would not help.
    Final(ModelError),
}

impl Fault {
    /// An error inside a successful response.
    pub fn in_stream(error: Value) -> Self {
        Self::Reported { status: 200, body: error, delay: None }
    }

    pub fn ended_early() -> Self {
        Self::Broken("the reply broke off before its end".into())
    }

    pub(super) fn from_response(status: u16, headers: &HeaderMap, body: &[u8]) -> Self {
        let body = serde_json::from_slice(body).unwrap_or_else(|_| String::from_utf8_lossy(body).into());
        let delay = delay_in_headers(headers).or_else(|| delay_in_body(innermost(&body)));
        Self::Reported { status, body, delay }
    }
}

/// The meaning of a reported error.
pub(super) struct Diagnosis {
    pub error: ModelError,
    pub is_rate_limit: bool,
}

const TOO_LONG: &[&str] = &[
    "exceed_context_size_error",
    "context_length_exceeded",
    "context length",
    "context window",
    "context limit",
    "prompt is too long",
    "maximum number of tokens allowed",
];
const NO_CREDIT: &[&str] = &[
    "insufficient_quota",
    "credit_balance_exhausted",
    "spend_limit",
    "usage_limit_exceeded",
    "budget_exceeded",
    "credit balance is too low",
    "specified api usage limits",
];
const WRONG_KEY: &[&str] = &["invalid_api_key", "api key not valid", "pass a valid api key"];
const FILTERED: &[&str] = &["content_filter", "content_policy_violation", "was flagged"];
const NO_VISION: &[&str] = &[
    "image input",
    "image_url is only supported",
    "unknown variant `image_url`",
    "not support image",
    "not support vision",
    "not a multimodal model",
    "not support multimodal",
];
const NO_TOOLS: &[&str] = &["not support tools", "support tool use", "--jinja", "--enable-auto-tool-choice"];

/// Reads an error. `redact` removes the key, which servers like to quote back.
pub(super) fn diagnose(model: &str, status: u16, body: &Value, redact: impl Fn(&str) -> String) -> Diagnosis {
    let error = innermost(body);
    let message = redact(message(error));
    let labels = [&error["type"], &error["code"], &error["details"]["error_code"]].map(Value::as_str);
    let words = format!("{} {message}", labels.map(Option::unwrap_or_default).join(" ")).to_lowercase();
    let says = |phrases: &[&str]| phrases.iter().any(|phrase| words.contains(phrase));
    let status = true_status(status, error, &words);
    let (model, detail) = (model.to_owned(), summary(status, &message));

    let error = match status {
        _ if status == 402 || says(NO_CREDIT) || is_daily_quota(error) => ModelError::Quota { model, detail },
        // A request above the allowance of a whole minute will never get its turn.
        429 if says(&["request too large"]) => too_long(model, error, &message),
        429 => ModelError::Transient { model, detail },
        _ if status == 413 || says(TOO_LONG) => too_long(model, error, &message),
        _ if says(FILTERED) => ModelError::Refused { model, detail },
        _ if matches!(status, 401 | 403) || says(WRONG_KEY) => ModelError::Unauthorized { model, detail },
        _ if says(NO_VISION) => ModelError::NoVision { model },
        _ if says(NO_TOOLS) => ModelError::Rejected {
            model,
            detail: format!("{detail}; give the step `\"tools\": []`, or use a model and server that can call tools"),
        },
        _ if matches!(status, 300..=399 | 404 | 405) || says(&["model_not_found"]) => ModelError::UnknownModel {
            model,
            detail: format!("{detail}; check the name in CAIRN_MODEL and the base URL in CAIRN_MODEL_URL"),
        },
        408 | 409 | 425 | 500 | 502.. => ModelError::Transient { model, detail },
        _ => ModelError::Rejected { model, detail },
    };
    Diagnosis { is_rate_limit: status == 429 && matches!(error, ModelError::Transient { .. }), error }
}

/// Unwraps `[{"error": ..}]` and `{"error": ..}`.
fn innermost(body: &Value) -> &Value {
    let body = body.get(0).unwrap_or(body);
    body.get("error").unwrap_or(body)
}

fn message(error: &Value) -> &str {
    [error, &error["message"], &error["detail"]].into_iter().find_map(Value::as_str).unwrap_or_default()
}

fn summary(status: u16, message: &str) -> String {
    const LONGEST: usize = 500;
    let message = &message[..message.floor_char_boundary(LONGEST)];
    let words: Vec<_> = message
        .split(|letter: char| letter.is_whitespace() || letter.is_control())
        .filter(|word| !word.is_empty())
        .collect();
    match words.join(" ").trim_end_matches('.') {
        "" => format!("HTTP {status}"),
        message => format!("{message} (HTTP {status})"),
    }
}

/// The status that the error would have had, had no stream or gateway hidden it.
fn true_status(outer: u16, error: &Value, words: &str) -> u16 {
    let code = &error["code"];
    let inner = code.as_u64().or_else(|| code.as_str()?.parse().ok());
    match (outer, inner.and_then(|code| u16::try_from(code).ok())) {
        (200 | 500.., Some(inner @ 400..=599)) => inner,
        (200, _) if words.contains("rate_limit") => 429,
        (200, _) if words.contains("authentication_error") => 401,
        (200, _) if words.contains("invalid_request_error") => 400,
        (200, _) => 500,
        _ => outer,
    }
}

fn details(error: &Value) -> impl Iterator<Item = &Value> {
    error["details"].as_array().into_iter().flatten()
}

fn is_daily_quota(error: &Value) -> bool {
    let mut violations = details(error).filter_map(|detail| detail["violations"].as_array()).flatten();
    violations.any(|violation| violation["quotaId"].as_str().is_some_and(|id| id.contains("PerDay")))
}

fn too_long(model: String, error: &Value, message: &str) -> ModelError {
    // Servers word it in either order, but the prompt is always the larger of the two.
    let mut numbers = (message.split_whitespace())
        .filter_map(|word| word.trim_matches(['(', ')', ',', '.']).parse::<usize>().ok())
        .filter(|number| *number >= 512);
    let pair = numbers.next().zip(numbers.next()).filter(|(one, other)| one != other);
    let field = |name: &str| usize::try_from(error[name].as_u64()?).ok();
    ModelError::TooLong {
        model,
        tokens: field("n_prompt_tokens").or(pair.map(|(one, other)| one.max(other))),
        window: field("n_ctx").or(pair.map(|(one, other)| one.min(other))),
    }
}

fn delay_in_headers(headers: &HeaderMap) -> Option<Duration> {
    let header = |name| headers.get(name)?.to_str().ok();
    let milliseconds = header("retry-after-ms").or_else(|| header("x-ms-retry-after-ms"));
    milliseconds.and_then(seconds).map(|delay| delay / 1000).or_else(|| {
        let after = header("retry-after")?;
        seconds(after).or_else(|| httpdate::parse_http_date(after).ok()?.duration_since(SystemTime::now()).ok())
    })
}

fn delay_in_body(error: &Value) -> Option<Duration> {
    details(error).find_map(|detail| seconds(detail["retryDelay"].as_str()?.strip_suffix('s')?))
}

fn seconds(text: &str) -> Option<Duration> {
    Duration::try_from_secs_f64(text.parse().ok()?).ok()
}
