//! Where a test's records and runs go: one machine.

use cairn_runtime::{Options, Runtime, Settings};
use tokio::task::JoinSet;
use tokio_util::sync::CancellationToken;

pub struct Backing;

impl Backing {
    pub fn new() -> Self {
        Self
    }

    /// A server's runtime, and whatever must work beside it until `_stop`.
    pub fn runtime(&self, settings: Settings, options: Options, _stop: &CancellationToken) -> (Runtime, JoinSet<()>) {
        (Runtime::open(settings, options).unwrap(), JoinSet::new())
    }
}
