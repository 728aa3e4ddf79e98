//! Cairn on many machines: PostgreSQL keeps the records, and Temporal queues the runs.
//!
//! Temporal is given ids and nothing else. What a run has done is in its journal and its record, so the loss of Temporal's
//! own data costs only a wait.
//!
//! This crate must not know what happens within a pass.

mod activities;
mod temporal;
mod worker;
mod workflows;

use std::collections::BTreeMap;
use std::sync::Arc;

use cairn_postgres::Postgres;
use cairn_runtime::{Cluster, Options, Result, Role, Runtime, RuntimeError, Scheduler, Settings};
use cairn_store::{Database, RUN_CHANNEL};

use self::temporal::Temporal;
pub use self::worker::work;

/// Opens the runtime on the database that the settings name. It blocks.
pub fn open(settings: Settings, options: Options) -> Result<Runtime> {
    let scheduler = match options.role {
        Role::Server => Some(Arc::new(Temporal::new(&settings)?) as _),
        Role::Terminal => None,
    };
    let (server, database) = connect(&settings)?;
    let runtime = Runtime::open(settings, Options { cluster: Some(Cluster { database, scheduler }), ..options })?;
    let (feed, watched) = (runtime.change_feed(), runtime.change_feed());
    server.listen(RUN_CHANNEL, move |run| feed.tell(&run.into()), move || watched.is_open());
    Ok(runtime)
}

/// Makes sure that Temporal answers and keeps the time for schedules, so that a wrong setting shows at the start.
pub async fn join(settings: &Settings) -> Result<()> {
    Temporal::new(settings)?.start_clock().await
}

/// Copies the data folder's own records into the database that the settings name, and counts each table's rows.
pub async fn migrate(settings: &Settings) -> Result<BTreeMap<String, u64>> {
    cairn_runtime::migrate(&settings.data, &connect(settings)?.1).await
}

fn connect(settings: &Settings) -> Result<(Postgres, Database)> {
    let missing = || RuntimeError::Invalid("set CAIRN_DATABASE to the URL of a PostgreSQL database".into());
    let server = Postgres::new(settings.database.as_deref().ok_or_else(missing)?)?;
    // The driver refuses to block on an async thread.
    let database = std::thread::scope(|scope| scope.spawn(|| Database::connect(server.clone())).join());
    Ok((server, database.unwrap_or_else(|panic| std::panic::resume_unwind(panic))?))
}
