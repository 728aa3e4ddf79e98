//! Where a test's records and runs go: a database and a task queue of its own, on servers that all such tests share.

use std::path::Path;
use std::sync::LazyLock;

use cairn_postgres::Postgres;
use cairn_runtime::{Options, Runtime, Settings};
use cairn_store::{Database, new_id};
use tokio::task::JoinSet;
use tokio_util::sync::CancellationToken;

use crate::support::servers::{PostgresServer, TEMPORAL};

static POSTGRES: LazyLock<PostgresServer> = LazyLock::new(PostgresServer::start);

pub struct Backing {
    database: String,
    queue: String,
}

impl Backing {
    pub fn new() -> Self {
        Self { database: POSTGRES.new_database(), queue: new_id() }
    }

    /// Records that a test has put in the data folder are moved into it.
    pub fn database(&self, data: &Path) -> Database {
        let open = || {
            let database = Database::connect(Postgres::new(&self.database).unwrap()).unwrap();
            if data.join("cairn.db").exists() {
                let importing = database.import(data, cairn_knowledge::copy_indexes);
                tokio::runtime::Runtime::new().unwrap().block_on(importing).unwrap();
                std::fs::remove_file(data.join("cairn.db")).unwrap();
            }
            database
        };
        std::thread::scope(|scope| scope.spawn(open).join().unwrap())
    }

    /// A server's runtime, and a worker that shares no memory with it.
    pub fn runtime(&self, settings: Settings, options: Options, stop: &CancellationToken) -> (Runtime, JoinSet<()>) {
        std::fs::create_dir_all(&settings.data).unwrap();
        let settings = Settings {
            database: Some(self.database.clone()),
            temporal: Some(TEMPORAL.url()),
            temporal_queue: self.queue.clone(),
            ..settings
        };
        let open = || cairn_cluster::open(settings.clone(), options.clone()).unwrap();
        let working = cairn_cluster::work(open(), stop.clone().cancelled_owned());
        (open(), JoinSet::from_iter([async { working.await.unwrap() }]))
    }
}
