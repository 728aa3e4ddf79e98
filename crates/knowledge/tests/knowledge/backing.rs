//! Where a test's records go: one machine.

use std::path::Path;

use cairn_store::Database;

pub struct Backing;

impl Backing {
    pub fn new() -> Self {
        Self
    }

    pub fn database(&self, data: &Path) -> Database {
        Database::open(data).unwrap()
    }
}
