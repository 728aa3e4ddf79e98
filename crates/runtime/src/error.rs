//! Why a call was refused or failed.

use std::io;
use std::path::{Path, PathBuf};

use cairn_engine::DecisionError;
use cairn_language::Diagnostic;
use cairn_store::{RunId, StoreError};
use cairn_workspace::{FileError, FileErrorKind, PathError};

use crate::Status;

/// The result of a call to the runtime.
pub type Result<T, E = RuntimeError> = std::result::Result<T, E>;

/// A refusal or a fault. The message is for a person, and [`kind`](Self::kind) for a program.
#[derive(Debug, thiserror::Error)]
pub enum RuntimeError {
    /// The call itself makes no sense.
    #[error("{0}")]
    BadRequest(String),
    /// The user may see the thing, but not do this to it.
    #[error("{0}")]
    Forbidden(String),
    /// There is no such thing, or none that the user may see.
    #[error("{0}")]
    NotFound(String),
    /// The thing is not in a state that allows the call.
    #[error("{0}")]
    Conflict(String),
    /// The call is well formed, but its content cannot be used.
    #[error("{0}")]
    Invalid(String),
    /// A stated limit is passed.
    #[error("{0}")]
    TooLarge(String),
    /// Something that the call needs, such as a model, is out of order.
    #[error("{0}")]
    Unavailable(String),
    /// The item has a run that has not ended.
    #[error("run {run} of `{workflow}` is {status}; {}", status.remedy())]
    RunActive {
        /// The run.
        run: RunId,
        /// Its workflow's id.
        workflow: String,
        /// Where it stands.
        status: Status,
    },
    /// A workflow's definition does not compile.
    #[error("{origin} is not a valid workflow: {}", listed(problems))]
    Definition {
        /// The file, as people know it.
        origin: String,
        /// Its text, for [`Diagnostic::render`].
        source_text: String,
        /// Every problem, warnings too.
        problems: Vec<Diagnostic>,
    },
    /// A path names no place in a workspace.
    #[error(transparent)]
    Path(#[from] PathError),
    /// A file in a workspace cannot be used.
    #[error(transparent)]
    File(#[from] FileError),
    /// A file or folder of the host cannot be used.
    #[error("cannot use {}: {cause}", path.display())]
    Host {
        /// Where.
        path: PathBuf,
        /// What the system said.
        cause: io::Error,
    },
    /// The records cannot be read or written.
    #[error(transparent)]
    Store(#[from] StoreError),
    /// A run stopped because its state could not be stored. It can be continued.
    #[error("{0}")]
    Unrecorded(std::sync::Arc<Self>),
    /// The settings ask for many machines, and the program has no way to reach them.
    #[error("this Cairn works on one machine only; unset CAIRN_DATABASE, or build it with `--features cluster`")]
    NoCluster,
    /// The process is on its way out.
    #[error("Cairn is shutting down; try again when it is back")]
    ShuttingDown,
}

/// The classes of error that a caller tells apart, each with its HTTP status.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ErrorKind {
    /// 400.
    BadRequest,
    /// 403.
    Forbidden,
    /// 404.
    NotFound,
    /// 409.
    Conflict,
    /// 413.
    TooLarge,
    /// 422.
    Invalid,
    /// 500.
    Internal,
    /// 503.
    Unavailable,
    /// 507.
    DiskFull,
}

impl ErrorKind {
    /// Its HTTP status.
    pub fn status(self) -> u16 {
        match self {
            Self::BadRequest => 400,
            Self::Forbidden => 403,
            Self::NotFound => 404,
            Self::Conflict => 409,
            Self::TooLarge => 413,
            Self::Invalid => 422,
            Self::Internal => 500,
            Self::Unavailable => 503,
            Self::DiskFull => 507,
        }
    }
}

impl From<cairn_knowledge::ErrorKind> for ErrorKind {
    fn from(kind: cairn_knowledge::ErrorKind) -> Self {
        match kind {
            cairn_knowledge::ErrorKind::NotFound => Self::NotFound,
            cairn_knowledge::ErrorKind::Forbidden => Self::Forbidden,
            cairn_knowledge::ErrorKind::Conflict => Self::Conflict,
            cairn_knowledge::ErrorKind::Invalid => Self::Invalid,
            cairn_knowledge::ErrorKind::Unavailable => Self::Unavailable,
        }
    }
}

impl RuntimeError {
    /// Its class.
    pub fn kind(&self) -> ErrorKind {
        match self {
            Self::BadRequest(_) | Self::Path(_) => ErrorKind::BadRequest,
            Self::Forbidden(_) => ErrorKind::Forbidden,
            Self::NotFound(_) => ErrorKind::NotFound,
            Self::Conflict(_) | Self::RunActive { .. } | Self::Store(StoreError::Duplicate(_)) => ErrorKind::Conflict,
            Self::Invalid(_) | Self::Definition { .. } | Self::NoCluster => ErrorKind::Invalid,
            Self::TooLarge(_) => ErrorKind::TooLarge,
            Self::File(error) => match &error.kind {
                FileErrorKind::Missing => ErrorKind::NotFound,
                FileErrorKind::Outside | FileErrorKind::NotAFile => ErrorKind::BadRequest,
                FileErrorKind::Protected | FileErrorKind::Private => ErrorKind::Forbidden,
                FileErrorKind::Unreviewed => ErrorKind::Conflict,
                FileErrorKind::Unreadable(_) => ErrorKind::Invalid,
                FileErrorKind::DiskFull => ErrorKind::DiskFull,
                FileErrorKind::Io(cause) => kind_of(cause),
            },
            Self::Unrecorded(cause) => cause.kind(),
            Self::Host { cause, .. } => kind_of(cause),
            Self::Store(StoreError::DiskFull(_)) => ErrorKind::DiskFull,
            Self::Unavailable(_)
            | Self::Store(StoreError::Busy(_) | StoreError::Unreachable(_) | StoreError::LeaseLost)
            | Self::ShuttingDown => ErrorKind::Unavailable,
            Self::Store(_) => ErrorKind::Internal,
        }
    }

    pub(crate) fn host(path: &Path) -> impl FnOnce(io::Error) -> Self {
        move |cause| Self::Host { path: path.to_owned(), cause }
    }
}

fn kind_of(cause: &io::Error) -> ErrorKind {
    match cause.kind() {
        io::ErrorKind::NotFound => ErrorKind::NotFound,
        io::ErrorKind::InvalidFilename | io::ErrorKind::InvalidInput => ErrorKind::BadRequest,
        io::ErrorKind::AlreadyExists | io::ErrorKind::DirectoryNotEmpty => ErrorKind::Conflict,
        io::ErrorKind::PermissionDenied => ErrorKind::Forbidden,
        io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded => ErrorKind::DiskFull,
        _ => ErrorKind::Internal,
    }
}

fn listed(problems: &[Diagnostic]) -> String {
    problems.iter().map(ToString::to_string).collect::<Vec<_>>().join("\n")
}

impl From<DecisionError> for RuntimeError {
    fn from(error: DecisionError) -> Self {
        match error {
            DecisionError::StaleDigest => Self::Conflict(error.to_string()),
            DecisionError::Invalid(message) => Self::Invalid(message),
            DecisionError::File(error) => Self::File(error),
        }
    }
}
