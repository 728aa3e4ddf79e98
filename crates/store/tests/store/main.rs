//! The records, on a real SQLite file.

mod identity;
mod leases;
mod opening;
mod work;
mod writing;

use cairn_store::{Actor, Database};
use tempfile::TempDir;

fn database() -> (TempDir, Database) {
    let folder = TempDir::new().unwrap();
    let database = Database::open(folder.path()).unwrap();
    (folder, database)
}

fn user(name: &str) -> Actor {
    Actor { id: name.into(), admin: false }
}
