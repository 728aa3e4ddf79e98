//! Vectors, made in the background. What waits for one is a column of `chunks`, so a restart loses no work.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use cairn_model::{Embedder, ModelError};
use cairn_store::{Database, Dialect, Lease, StoreError};
use sea_query::{Expr, ExprTrait, Order, Query};
use tokio::sync::Mutex;

use super::Index;
use crate::{Knowledge, Result};

const BATCH: u64 = 32;
/// How often to look while another machine is embedding.
const LOOK_AGAIN: Duration = Duration::from_secs(1);
const RETRY_AFTER: Duration = Duration::from_secs(60);

pub(crate) struct Vectors {
    database: Database,
    index: Arc<dyn Index>,
    embedder: Arc<dyn Embedder>,
    /// Held by whoever is embedding. True once the vectors of other embedders have been queued for replacement.
    turn: Mutex<bool>,
    /// Whether a background task is waiting for its turn, which makes another needless.
    queued: AtomicBool,
}

impl Knowledge {
    /// Starts making whatever vectors are missing, and returns at once. Filing does this by itself.
    pub fn resume_vectors(&self) {
        if let Some(vectors) = self.vectors.as_ref().filter(|vectors| vectors.join_queue()) {
            tokio::spawn(vectors.clone().work_in_background());
        }
    }

    /// Returns once every passage has a vector from the present embedder. If none is missing, nothing is loaded.
    pub async fn finish_vectors(&self) -> Result<()> {
        match &self.vectors {
            Some(vectors) => vectors.drain(&mut *vectors.turn.lock().await).await,
            None => Ok(()),
        }
    }
}

impl Vectors {
    pub fn new(database: Database, index: Arc<dyn Index>, embedder: Arc<dyn Embedder>) -> Arc<Self> {
        Arc::new(Self { database, index, embedder, turn: Mutex::default(), queued: AtomicBool::default() })
    }

    pub fn name(&self) -> &str {
        self.embedder.name()
    }

    /// Whether this embedder has made any vector that is still in use.
    pub async fn any_exist(&self, database: &Database) -> Result<bool, StoreError> {
        let name = self.name().to_owned();
        let reading = database.read(move |connection| {
            let mut any = Query::select();
            any.column("id").from("chunks").and_where(Expr::col("embedder").eq(name)).limit(1);
            Ok(connection.optional(&any, |_| Ok(()))?.is_some())
        });
        reading.await
    }

    /// Exactly one vector for each text.
    pub async fn embed(&self, texts: &[String]) -> Result<Vec<Vec<f32>>, ModelError> {
        let vectors = self.embedder.embed(texts).await?;
        if vectors.len() != texts.len() {
            let detail = format!("it gave {} vectors for {} texts", vectors.len(), texts.len());
            return Err(ModelError::Rejected { model: self.name().to_owned(), detail });
        }
        Ok(vectors)
    }

    /// False if a task is waiting already.
    fn join_queue(&self) -> bool {
        !self.queued.swap(true, Ordering::AcqRel)
    }

    async fn work_in_background(self: Arc<Self>) {
        loop {
            let mut turn = self.turn.lock().await;
            self.queued.store(false, Ordering::Release);
            let Err(error) = self.drain(&mut turn).await else { return };
            drop(turn);
            tracing::warn!(%error, "some passages have no vector yet");
            // Waiting in the queue keeps a large map from asking a broken embedder once for each document.
            if !self.join_queue() {
                return;
            }
            tokio::time::sleep(RETRY_AFTER).await;
        }
    }

    async fn drain(&self, has_queued_others: &mut bool) -> Result<()> {
        // Only once, or two processes with different embedders would undo each other's work for ever.
        if !*has_queued_others {
            self.queue_other_embedders().await?;
            *has_queued_others = true;
        }
        let mut lease = None;
        loop {
            let waiting = self.waiting().await?;
            if waiting.is_empty() {
                return Ok(());
            }
            // Machines that share a database would otherwise all embed the same passages.
            if self.database.dialect() == Dialect::Sqlite || lease.as_ref().is_some_and(Lease::is_held) {
                self.embed_batch(waiting).await?;
            } else if let Some(taken) = self.database.try_lease("vectors").await? {
                lease = Some(taken);
            } else {
                tokio::time::sleep(LOOK_AGAIN).await;
            }
        }
    }

    async fn queue_other_embedders(&self) -> Result<(), StoreError> {
        let name = self.name().to_owned();
        let queueing = self.database.write(move |transaction| {
            // Two ranges and not `<>`, so that the index answers.
            let before = Expr::col("embedder").gt("").and(Expr::col("embedder").lt(&name));
            for others in [before, Expr::col("embedder").gt(&name)] {
                transaction.execute(Query::update().table("chunks").value("embedder", "").and_where(others))?;
            }
            Ok(())
        });
        queueing.await
    }

    /// The next chunks that have no vector, with their texts.
    async fn waiting(&self) -> Result<Vec<(i64, String)>, StoreError> {
        let reading = self.database.read(|connection| {
            let mut waiting = Query::select();
            waiting.columns(["id", "text"]).from("chunks").and_where(Expr::col("embedder").eq(""));
            waiting.order_by("id", Order::Asc).limit(BATCH);
            connection.all(&waiting, |row| Ok((row.get::<i64>(0)?, row.get::<String>(1)?)))
        });
        reading.await
    }

    async fn embed_batch(&self, waiting: Vec<(i64, String)>) -> Result<()> {
        let (chunks, texts): (Vec<i64>, Vec<String>) = waiting.into_iter().unzip();
        let (vectors, index, name) = (self.embed(&texts).await?, self.index.clone(), self.name().to_owned());
        let storing = self.database.write(move |transaction| {
            for (chunk, vector) in chunks.into_iter().zip(vectors) {
                let mut done = Query::update();
                done.table("chunks").value("embedder", &name).and_where(Expr::col("id").eq(chunk));
                // The chunk may have been replaced while the model worked.
                if let Some(collection) = transaction.optional(done.returning_col("collection_id"), |row| row.get(0))? {
                    index.set_vector(transaction, collection, chunk, &name, &vector)?;
                }
            }
            Ok(())
        });
        storing.await
    }
}
