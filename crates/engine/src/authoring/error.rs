//! Why a call from a workflow's code gave no result.

use cairn_workspace::{FileError, FileErrorKind, GlobError, PathError};

use crate::{Failure, Interrupt, StepError};

/// The result of a call from a workflow's code.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a call gave no result. Those for which [`is_failure`](Self::is_failure) holds may be handled, and a map collects
/// them; any other should be passed on.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// A step failed.
    #[error("{}", Interrupt::Failed(.0.clone()))]
    Step(Box<Failure>),
    /// A check did not pass, a value is unusable, or the code called [`fail`].
    #[error("{0}")]
    Failed(String),
    /// A file could not be used.
    #[error(transparent)]
    File(FileError),
    /// The code is at fault, and the run ends.
    #[error("{0}")]
    Mistake(String),
    /// The run has paused or ended. Every later call gives this too.
    #[error("{}", Interrupt::Halted)]
    Halted,
    /// This is a preview, and a step would have to execute.
    #[error("{}", Interrupt::Unknown)]
    Unknown,
}

/// Fails the attempt that is being checked, the function, the element or else the run.
pub fn fail<T>(reason: impl Into<String>) -> Result<T> {
    Err(Error::Failed(reason.into()))
}

impl Error {
    /// Whether it concerns one piece of work, so that others can go on.
    pub fn is_failure(&self) -> bool {
        matches!(self, Self::Step(_) | Self::Failed(_) | Self::File(_))
    }

    /// What it means to the step whose function or check returned it.
    pub(super) fn into_step_error(self) -> StepError {
        if self.is_failure() { StepError::Rejected(self.to_string()) } else { StepError::Fatal(self.to_string()) }
    }
}

impl From<Interrupt> for Error {
    fn from(interrupt: Interrupt) -> Self {
        match interrupt {
            Interrupt::Failed(failure) => Self::Step(failure),
            Interrupt::Halted => Self::Halted,
            Interrupt::Unknown => Self::Unknown,
        }
    }
}

impl From<StepError> for Error {
    fn from(error: StepError) -> Self {
        match error {
            StepError::Rejected(reason) | StepError::Failed(reason) => Self::Failed(reason),
            StepError::Fatal(cause) => Self::Mistake(cause),
        }
    }
}

impl From<FileError> for Error {
    fn from(error: FileError) -> Self {
        match error.kind {
            FileErrorKind::Unreviewed => Self::Halted,
            _ => Self::File(error),
        }
    }
}

macro_rules! is_a_failure {
    ($($error:ty),*) => {$(
        impl From<$error> for Error {
            fn from(error: $error) -> Self {
                Self::Failed(error.to_string())
            }
        }
    )*};
}

is_a_failure!(PathError, GlobError, serde_json::Error);
