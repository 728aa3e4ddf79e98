//! Opening the records, and running closures against them.

use std::path::Path;
use std::sync::Arc;

use crate::driver::{Driver, Purpose, Session};
use crate::lease::{Grant, Renewals};
use crate::readers::Readers;
use crate::sqlite::SqliteFile;
use crate::writer::Writer;
use crate::{Connection, Dialect, Result, StoreError, Transaction, migrations};

/// The records. Cloning is cheap, and any number of processes may have them open.
#[derive(Clone)]
pub struct Database {
    pub(crate) shared: Arc<Shared>,
    /// The lease without which this handle changes nothing.
    pub(crate) fence: Option<Arc<Grant>>,
}

pub(crate) struct Shared {
    pub driver: Arc<dyn Driver>,
    pub writer: Writer,
    pub renewals: Renewals,
    dialect: Dialect,
    file: Option<SqliteFile>,
    readers: Readers,
}

impl Database {
    /// Opens the records in a data folder, making it (private to its user) and migrating them as needed.
    pub fn open(folder: &Path) -> Result<Self> {
        let file = SqliteFile::in_folder(folder);
        let (_turn, session) = file.prepare()?;
        Self::start(Arc::new(file.clone()), Box::new(session), Some(file))
    }

    /// Whether a data folder has records of its own.
    pub fn exists_in(folder: &Path) -> bool {
        SqliteFile::in_folder(folder).exists()
    }

    /// Opens the records in a database server, migrating them as needed. It blocks.
    pub fn connect(driver: impl Driver) -> Result<Self> {
        let session = driver.connect()?;
        Self::start(Arc::new(driver), session, None)
    }

    fn start(driver: Arc<dyn Driver>, session: Box<dyn Session>, file: Option<SqliteFile>) -> Result<Self> {
        migrations::bring_up_to_date(&*session)?;
        let shared = Shared {
            readers: Readers::new(driver.clone()),
            driver,
            file,
            dialect: session.dialect(),
            writer: Writer::start(session)?,
            renewals: Renewals::default(),
        };
        Ok(Self { shared: Arc::new(shared), fence: None })
    }

    /// The SQL that it speaks.
    pub fn dialect(&self) -> Dialect {
        self.shared.dialect
    }

    /// Runs queries against one snapshot, off the async threads. Writers never hold it up.
    pub async fn read<T, E, F>(&self, work: F) -> Result<T, E>
    where
        F: FnOnce(&Connection<'_>) -> Result<T, E> + Send + 'static,
        T: Send + 'static,
        E: From<StoreError> + Send + 'static,
    {
        self.answer(self.shared.readers.read(work).await)
    }

    /// Runs `work` atomically. On return its changes are visible and survive a kill, though not yet a power cut.
    ///
    /// Every other write waits for `work`, so do slow things before it.
    pub async fn write<T, E, F>(&self, work: F) -> Result<T, E>
    where
        F: FnOnce(&Transaction<'_>) -> Result<T, E> + Send + 'static,
        T: Send + 'static,
        E: From<StoreError> + Send + 'static,
    {
        self.submit(Purpose::Write, work).await
    }

    /// Like [`write`](Self::write), but its changes and all earlier ones are on disk before it returns.
    pub async fn write_durably<T, E, F>(&self, work: F) -> Result<T, E>
    where
        F: FnOnce(&Transaction<'_>) -> Result<T, E> + Send + 'static,
        T: Send + 'static,
        E: From<StoreError> + Send + 'static,
    {
        self.submit(Purpose::WriteDurably, work).await
    }

    async fn submit<T, E, F>(&self, purpose: Purpose, work: F) -> Result<T, E>
    where
        F: FnOnce(&Transaction<'_>) -> Result<T, E> + Send + 'static,
        T: Send + 'static,
        E: From<StoreError> + Send + 'static,
    {
        let fence = self.fence.clone();
        let fenced = move |transaction: &Transaction<'_>| {
            fence.map_or(Ok(()), |grant| grant.verify(transaction))?;
            work(transaction)
        };
        self.answer(self.shared.writer.submit(purpose, fenced).await)
    }

    /// A holder that has lost its connection cannot know what was committed, so it gives up its lease. Whoever comes next
    /// starts from what is stored, and the fault is never recorded as one of the work.
    fn answer<T, E: From<StoreError>>(&self, outcome: Result<Result<T, E>>) -> Result<T, E> {
        if let (Err(StoreError::Unreachable(_)), Some(grant)) = (&outcome, &self.fence) {
            grant.forfeit();
        }
        outcome?
    }

    /// Leaves the records ready for the next process. Failing costs only that process's time.
    pub async fn tidy(&self) {
        match self.shared.file.clone() {
            Some(file) if file.has_long_log() => drop(tokio::task::spawn_blocking(move || file.empty_log()).await),
            Some(_) => {}
            // Leases that have been let go wait in the writer's queue.
            None => drop(self.write(|_| Ok::<_, StoreError>(())).await),
        }
    }
}
