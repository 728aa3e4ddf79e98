//! The SQLite driver: the database file of a data folder.

mod session;

use std::fs::{DirBuilder, File, OpenOptions};
use std::io;
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use self::session::Sqlite;
use crate::driver::{Driver, Session};
use crate::{Result, StoreError};

const FILE_NAME: &str = "cairn.db";
const LONGEST_IDLE_LOG: u64 = 1 << 20;

#[derive(Clone)]
pub(crate) struct SqliteFile {
    folder: PathBuf,
    path: PathBuf,
}

impl SqliteFile {
    pub fn in_folder(folder: &Path) -> Self {
        Self { folder: folder.to_owned(), path: folder.join(FILE_NAME) }
    }

    pub fn exists(&self) -> bool {
        self.path.is_file()
    }

    /// Opens a session that may write. SQLite does not wait for its lock while it switches to WAL, so openers take turns:
    /// this one's lasts until the file is dropped.
    pub fn prepare(&self) -> Result<(File, Sqlite)> {
        let turn = self.create().map_err(|error| match error.kind() {
            io::ErrorKind::StorageFull => StoreError::DiskFull(self.path.clone()),
            _ => StoreError::Open { path: self.folder.clone(), cause: error.to_string() },
        })?;
        let session = Sqlite::open(&self.path)?;
        session.script("PRAGMA journal_mode = WAL; PRAGMA foreign_keys = ON; PRAGMA temp_store = MEMORY")?;
        // A checkpoint syncs twice, and small commits change the same few pages. This lets the log reach 16 MiB.
        session.script("PRAGMA wal_autocheckpoint = 4000")?;
        Ok((turn, session))
    }

    /// Makes the folder and the file with private modes, and locks the folder until the result is dropped.
    fn create(&self) -> io::Result<File> {
        DirBuilder::new().recursive(true).mode(0o700).create(&self.folder)?;
        let turn = File::open(&self.folder)?;
        turn.lock()?;
        // Never open a database that exists: closing any descriptor drops every lock that SQLite holds on it.
        if !self.path.try_exists()? {
            OpenOptions::new().write(true).create_new(true).mode(0o600).open(&self.path)?;
        }
        Ok(turn)
    }

    /// Opens records that exist and that no other process has open, and keeps all others out.
    pub fn open_alone(&self) -> Result<Sqlite> {
        if !self.exists() {
            return Err(StoreError::Open { path: self.folder.clone(), cause: "it holds no records".into() });
        }
        let session = Sqlite::open(&self.path)?;
        let alone = "PRAGMA busy_timeout = 0; PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE; COMMIT";
        session.script(alone).map(|()| session)
    }

    /// Whether the write-ahead log would delay the next process, which reads it whole before its first query.
    pub fn has_long_log(&self) -> bool {
        self.path.with_extension("db-wal").metadata().is_ok_and(|log| log.len() > LONGEST_IDLE_LOG)
    }

    /// It gives way to any other process.
    pub fn empty_log(&self) -> Result<()> {
        Sqlite::open(&self.path)?.script("PRAGMA busy_timeout = 0; PRAGMA wal_checkpoint(TRUNCATE)")
    }
}

impl Driver for SqliteFile {
    fn connect(&self) -> Result<Box<dyn Session>> {
        Ok(Box::new(Sqlite::open(&self.path)?))
    }
}
