//! Cairn on real PostgreSQL and Temporal servers.

mod backing;
mod driver;
mod faults;
mod migrating;
mod storm;
mod support;
mod together;

// These two are the tests of one machine, unchanged. Their own `backing` goes unused, for this one's.
#[allow(dead_code)]
#[path = "../../../../crates/knowledge/tests/knowledge/main.rs"]
mod knowledge;
#[allow(dead_code)]
#[path = "../../../../crates/server/tests/server/main.rs"]
mod server;

use self::knowledge::harness;
use self::server::{client, site};
