//! Opening the records, and running closures against them.

use std::fs::{DirBuilder, File, OpenOptions};
use std::io;
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::panic::resume_unwind;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::Mutex;
use tokio::sync::Semaphore;

use crate::sqlite::Sqlite;
use crate::writer::{Durability, Writer};
use crate::{Connection, Result, StoreError, Transaction, migrations};

const FILE_NAME: &str = "cairn.db";
const READERS: usize = 8;
const LONGEST_IDLE_LOG: u64 = 1 << 20;

/// The records of one data folder. Cloning is cheap, and any number of processes may have the folder open.
#[derive(Clone)]
pub struct Database(Arc<Shared>);

struct Shared {
    path: PathBuf,
    idle_readers: Mutex<Vec<Sqlite>>,
    reader_slots: Arc<Semaphore>,
    writer: Writer,
}

impl Database {
    /// Opens the records in a data folder, making it (private to its user) and migrating them as needed.
    pub fn open(folder: &Path) -> Result<Self> {
        let path = folder.join(FILE_NAME);
        let cannot_open = |error: io::Error| match error.kind() {
            io::ErrorKind::StorageFull => StoreError::DiskFull(path.clone()),
            _ => StoreError::Open { path: folder.to_owned(), cause: error.to_string() },
        };
        // SQLite does not wait for its lock while it switches to WAL, so openers take turns.
        let _turn = prepare(folder, &path).map_err(cannot_open)?;
        let sqlite = Sqlite::open(&path)?;
        sqlite.script("PRAGMA journal_mode = WAL; PRAGMA foreign_keys = ON; PRAGMA temp_store = MEMORY")?;
        let transaction = Transaction(Connection(&sqlite));
        if !migrations::is_current(&transaction)? {
            sqlite.transaction("BEGIN IMMEDIATE", || migrations::apply(&transaction))?;
        }
        let writer = Writer::start(sqlite).map_err(cannot_open)?;
        let reader_slots = Arc::new(Semaphore::new(READERS));
        Ok(Self(Arc::new(Shared { path, idle_readers: Mutex::default(), reader_slots, writer })))
    }

    /// Runs queries against one snapshot, off the async threads. Writers never hold it up.
    pub async fn read<T, E, F>(&self, work: F) -> Result<T, E>
    where
        F: FnOnce(&Connection<'_>) -> Result<T, E> + Send + 'static,
        T: Send + 'static,
        E: From<StoreError> + Send + 'static,
    {
        let shared = self.0.clone();
        let slot = shared.reader_slots.clone().acquire_owned().await;
        let reading = tokio::task::spawn_blocking(move || {
            let _slot = slot;
            let idle = shared.idle_readers.lock().pop();
            let sqlite = idle.map_or_else(|| Sqlite::open(&shared.path), Ok)?;
            let outcome = sqlite.transaction("BEGIN", || Ok(work(&Connection(&sqlite))))?;
            shared.idle_readers.lock().push(sqlite);
            outcome
        });
        reading.await.unwrap_or_else(|error| match error.try_into_panic() {
            Ok(panic) => resume_unwind(panic),
            Err(cancelled) => Err(StoreError::Query(cancelled.to_string()).into()),
        })
    }

    /// Empties a long write-ahead log, which the next process would otherwise read whole before its first query. It gives
    /// way to any other process, and failing costs only that time.
    pub async fn tidy(&self) {
        let path = self.0.path.clone();
        if path.with_extension("db-wal").metadata().is_ok_and(|log| log.len() > LONGEST_IDLE_LOG) {
            let empty = move || Sqlite::open(&path)?.script("PRAGMA busy_timeout = 0; PRAGMA wal_checkpoint(TRUNCATE)");
            let _ = tokio::task::spawn_blocking(empty).await;
        }
    }

    /// Runs `work` atomically. On return its changes are visible and survive a kill, though not yet a power cut.
    ///
    /// Every write of the process waits for `work`, so do slow things before it.
    pub async fn write<T, E, F>(&self, work: F) -> Result<T, E>
    where
        F: FnOnce(&Transaction<'_>) -> Result<T, E> + Send + 'static,
        T: Send + 'static,
        E: From<StoreError> + Send + 'static,
    {
        self.0.writer.submit(Durability::Process, work).await
    }

    /// Like [`write`](Self::write), but its changes and all earlier ones are on disk before it returns.
    pub async fn write_durably<T, E, F>(&self, work: F) -> Result<T, E>
    where
        F: FnOnce(&Transaction<'_>) -> Result<T, E> + Send + 'static,
        T: Send + 'static,
        E: From<StoreError> + Send + 'static,
    {
        self.0.writer.submit(Durability::Synced, work).await
    }
}

/// Makes the folder and the file with private modes, and locks the folder until the result is dropped.
fn prepare(folder: &Path, path: &Path) -> io::Result<File> {
    DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
    let turn = File::open(folder)?;
    turn.lock()?;
    // Never open a database that exists: closing any descriptor drops every lock that SQLite holds on it.
    if !path.try_exists()? {
        OpenOptions::new().write(true).create_new(true).mode(0o600).open(path)?;
    }
    Ok(turn)
}
