//! File errors that name their path.

use std::io;

use crate::WorkspacePath;

/// A file operation failed.
#[derive(Debug, thiserror::Error)]
#[error("`{path}` {kind}")]
pub struct FileError {
    /// The path in the workspace.
    pub path: WorkspacePath,
    /// What went wrong there.
    pub kind: FileErrorKind,
}

/// What went wrong with a file. Each message continues a sentence that begins with the path.
#[derive(Debug, thiserror::Error)]
pub enum FileErrorKind {
    /// Nothing is there.
    #[error("does not exist")]
    Missing,
    /// A symbolic link on the way leads out of the workspace.
    #[error("is reached through a link that leads outside the workspace")]
    Outside,
    /// A folder or a special file stands where a file is needed.
    #[error("is not a regular file")]
    NotAFile,
    /// No step may change it.
    #[error("is protected: a step cannot change the journal, a definition, the input file or a git repository")]
    Protected,
    /// No step may read it.
    #[error("is private to Cairn")]
    Private,
    /// It is not what the reviewer saw.
    #[error("changed after it was approved")]
    Unreviewed,
    /// It holds something other than what was asked for.
    #[error("cannot be read: {0}")]
    Unreadable(String),
    /// There is no room for it.
    #[error("cannot be written because the disk is full; free some space and run again")]
    DiskFull,
    /// Any other fault of the operating system.
    #[error("cannot be used: {0}")]
    Io(io::Error),
}

impl FileError {
    /// An error at `path`.
    pub fn new(path: &WorkspacePath, kind: FileErrorKind) -> Self {
        Self { path: path.clone(), kind }
    }

    /// Classifies an error of the operating system.
    pub fn io(path: &WorkspacePath, error: io::Error) -> Self {
        let kind = match error.kind() {
            io::ErrorKind::NotFound | io::ErrorKind::NotADirectory => FileErrorKind::Missing,
            io::ErrorKind::IsADirectory => FileErrorKind::NotAFile,
            io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded => FileErrorKind::DiskFull,
            // cap-std makes this error itself, so unlike a real refusal it has no code.
            io::ErrorKind::PermissionDenied if error.raw_os_error().is_none() => FileErrorKind::Outside,
            _ => FileErrorKind::Io(error),
        };
        Self::new(path, kind)
    }

    /// Whether the path simply is not there.
    pub fn is_missing(&self) -> bool {
        matches!(self.kind, FileErrorKind::Missing)
    }
}

pub(crate) trait At<T> {
    fn at(self, path: &WorkspacePath) -> Result<T, FileError>;
}

impl<T> At<T> for io::Result<T> {
    fn at(self, path: &WorkspacePath) -> Result<T, FileError> {
        self.map_err(|error| FileError::io(path, error))
    }
}
