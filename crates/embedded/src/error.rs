//! Why a model cannot be made ready.

use std::fmt::Display;
use std::io;
use std::path::{Path, PathBuf};

use cairn_model::ModelError;

/// Each message gives the cause and the remedy.
#[derive(Debug, thiserror::Error)]
pub enum LoadError {
    #[error("write it as local:OWNER/NAME for a model on Hugging Face, or as local:/PATH for a folder")]
    BadName,
    #[error(
        "{endpoint} has no such model, or does not let you read it (HTTP {status}); check the name, and set HF_TOKEN if the model is private or gated"
    )]
    NotOffered { endpoint: String, status: u16 },
    #[error(
        "cannot download it from {endpoint}: {cause}; check the network and run again to resume, set HF_ENDPOINT to a mirror, or name a folder that holds the model as local:/PATH"
    )]
    Network { endpoint: String, cause: String },
    #[error("the download of {file} did not match its checksum and was discarded; run again to fetch it afresh")]
    Corrupt { file: String },
    #[error(
        "the disk is full at {}; free some space and run again to resume, or set XDG_CACHE_HOME to a folder on another disk",
        path.display()
    )]
    DiskFull { path: PathBuf },
    #[error("cannot access {}: {cause}; check the path and its permissions", path.display())]
    File { path: PathBuf, cause: io::Error },
    #[error("there is no home folder to keep it in; set HOME")]
    NoHome,
    #[error("{0}; name another model, or serve this one with Ollama or llama-server")]
    Unsupported(String),
    #[error("{} is damaged ({cause}); delete or replace the folder that holds it, and run again", path.display())]
    Damaged { path: PathBuf, cause: String },
    #[error("its thread ended unexpectedly; run again, and report this if it recurs")]
    Crashed,
}

impl LoadError {
    /// For `map_err` on an operation on `path`.
    pub fn file(path: &Path) -> impl Fn(io::Error) -> Self {
        move |cause| match cause.kind() {
            io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded => Self::DiskFull { path: path.to_owned() },
            _ => Self::File { path: path.to_owned(), cause },
        }
    }

    pub fn damaged(path: &Path, cause: impl Display) -> Self {
        Self::Damaged { path: path.to_owned(), cause: cause.to_string() }
    }

    pub fn of_model(self, model: &str) -> ModelError {
        let (model, detail) = (model.to_owned(), self.to_string());
        match self {
            Self::BadName | Self::NotOffered { .. } => ModelError::UnknownModel { model, detail },
            _ => ModelError::Unavailable { model, detail },
        }
    }
}

/// Refuses a model for `reason` unless `condition` holds.
pub fn require(condition: bool, reason: &str) -> Result<(), LoadError> {
    if condition { Ok(()) } else { Err(LoadError::Unsupported(reason.to_owned())) }
}
