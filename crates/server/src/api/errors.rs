//! The status of each kind of refusal.

use axum::http::StatusCode;
use cairn_knowledge::KnowledgeError;
use cairn_runtime::{ErrorKind, RuntimeError};
use serde_json::json;

use crate::Problem;

fn status_of(kind: ErrorKind) -> StatusCode {
    StatusCode::from_u16(kind.status()).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR)
}

impl From<RuntimeError> for Problem {
    fn from(error: RuntimeError) -> Self {
        let problem = Self::new(status_of(error.kind()), &error);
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
        Self::new(status_of(error.kind().into()), error)
    }
}

impl From<cairn_workspace::PathError> for Problem {
    fn from(error: cairn_workspace::PathError) -> Self {
        RuntimeError::from(error).into()
    }
}
