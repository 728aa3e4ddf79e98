//! What can go wrong with the records.

use std::path::PathBuf;

/// The result of a query.
pub type Result<T, E = StoreError> = std::result::Result<T, E>;

/// A failure of the database. It is `Clone` because one failed commit fails every write grouped into it.
#[derive(Debug, Clone, thiserror::Error)]
pub enum StoreError {
    /// The data folder or the database cannot be opened.
    #[error("cannot open {}: {cause}. Check its permissions, or set CAIRN_DATA to another folder", path.display())]
    Open {
        /// The folder or file.
        path: PathBuf,
        /// What the system said.
        cause: String,
    },
    /// The database was migrated by a later version.
    #[error(
        "the records were written by a newer Cairn (format {found}; this one reads up to {supported}). \
         Upgrade Cairn, or set CAIRN_DATA to another folder"
    )]
    Newer {
        /// The database's version.
        found: usize,
        /// The last version that this build knows.
        supported: usize,
    },
    /// There is no room to write.
    #[error("the disk that holds {} is full. Free some space and try again; finished work is kept", .0.display())]
    DiskFull(PathBuf),
    /// The file is not a database, or is torn.
    #[error("{} is damaged. Restore it from a backup, or move it away to start with no records", .0.display())]
    Damaged(PathBuf),
    /// Another process held the write lock for too long.
    #[error("another process keeps {} locked. Try again when it has finished", .0.display())]
    Busy(PathBuf),
    /// The database server cannot be reached, or the connection broke.
    #[error("cannot reach the database: {0}. Check CAIRN_DATABASE, and that the server is up")]
    Unreachable(String),
    /// The write was made under a lease that has run out.
    #[error("this process was out of touch for too long, and another may have taken over its work")]
    LeaseLost,
    /// Records cannot be imported over others.
    #[error("the database already has records, in `{0}`; give CAIRN_DATABASE an empty one")]
    NotEmpty(String),
    /// A unique index refused a row.
    #[error("that record already exists ({0})")]
    Duplicate(String),
    /// A stored value is not of the type that its reader expects, or a value cannot be stored.
    #[error("a record does not have the expected form: {0}")]
    Malformed(String),
    /// Any other refusal.
    #[error("the database failed: {0}")]
    Query(String),
}
