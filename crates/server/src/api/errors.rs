//! The status of each kind of refusal.

use axum::http::StatusCode;
use cairn_knowledge::KnowledgeError;
use cairn_runtime::RuntimeError;
use serde_json::json;

use crate::Problem;

impl From<RuntimeError> for Problem {
    fn from(error: RuntimeError) -> Self {
        use cairn_runtime::ErrorKind;
        let status = match error.kind() {
            ErrorKind::BadRequest => StatusCode::BAD_REQUEST,
            ErrorKind::Forbidden => StatusCode::FORBIDDEN,
            ErrorKind::NotFound => StatusCode::NOT_FOUND,
            ErrorKind::Conflict => StatusCode::CONFLICT,
            ErrorKind::TooLarge => StatusCode::PAYLOAD_TOO_LARGE,
            ErrorKind::Invalid => StatusCode::UNPROCESSABLE_ENTITY,
            ErrorKind::Internal => StatusCode::INTERNAL_SERVER_ERROR,
            ErrorKind::Unavailable => StatusCode::SERVICE_UNAVAILABLE,
            ErrorKind::DiskFull => StatusCode::INSUFFICIENT_STORAGE,
        };
        let problem = Self::new(status, &error);
        match error {
            RuntimeError::Definition { problems, .. } => {
                problem.listing(problems.iter().map(|one| json!(one)).collect())
            }
            _ => problem,
        }
    }
}

impl From<KnowledgeError> for Problem {
    fn from(error: KnowledgeError) -> Self {
        use cairn_knowledge::ErrorKind;
        let status = match error.kind() {
            ErrorKind::NotFound => StatusCode::NOT_FOUND,
            ErrorKind::Forbidden => StatusCode::FORBIDDEN,
            ErrorKind::Conflict => StatusCode::CONFLICT,
            ErrorKind::Invalid => StatusCode::UNPROCESSABLE_ENTITY,
            ErrorKind::Unavailable => StatusCode::SERVICE_UNAVAILABLE,
        };
        Self::new(status, error)
    }
}

impl From<cairn_workspace::PathError> for Problem {
    fn from(error: cairn_workspace::PathError) -> Self {
        RuntimeError::from(error).into()
    }
}
