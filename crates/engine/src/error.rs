//! How work fails, and how far the failure reaches.

use cairn_language::ValueError;
use cairn_workspace::{FileError, FileErrorKind, GlobError, PathError};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// Why a step gave no result.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum StepError {
    /// This attempt fell short. The text is the feedback for the next one, if `retries` allows it.
    #[error("{0}")]
    Rejected(String),
    /// The step fails: in a map only its element, elsewhere the run.
    #[error("{0}")]
    Failed(String),
    /// No other step would fare better, so the run ends with this cause.
    #[error("{0}")]
    Fatal(String),
}

impl From<FileError> for StepError {
    fn from(error: FileError) -> Self {
        match error.kind {
            FileErrorKind::DiskFull => Self::Fatal(error.to_string()),
            _ => Self::Failed(error.to_string()),
        }
    }
}

macro_rules! fails_the_step {
    ($($error:ty),*) => {$(
        impl From<$error> for StepError {
            fn from(error: $error) -> Self {
                Self::Failed(error.to_string())
            }
        }
    )*};
}

fails_the_step!(ValueError, PathError, GlobError);

/// A step that failed, and why.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Failure {
    /// The step's phase.
    pub phase: String,
    /// The step's name in the journal.
    pub step: String,
    /// The element's key, or `main`.
    pub key: String,
    /// The cause.
    pub error: String,
}

/// Why a workflow's own code cannot go on as written.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum Interrupt {
    /// A step failed. A map collects this; code may handle it.
    #[error("step `{}` failed: {}", .0.step, .0.error)]
    Failed(Box<Failure>),
    /// The pass is over: it has paused, or met a fault that ends the run. Ignoring this changes nothing, because every
    /// later call gives it again.
    #[error("the run has paused or ended")]
    Halted,
    /// This is a preview, and the step would have to execute to give a result.
    #[error("the result is not known until the step has run")]
    Unknown,
}
