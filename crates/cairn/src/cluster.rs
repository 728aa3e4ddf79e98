//! The one place that knows whether this build can work on many machines.

#[cfg(feature = "cluster")]
pub use cairn_cluster::{join, migrate, open, work};

#[cfg(not(feature = "cluster"))]
pub use self::absent::{join, migrate, open, work};

#[cfg(not(feature = "cluster"))]
mod absent {
    use std::collections::BTreeMap;

    use cairn_runtime::{Options, Result, Runtime, RuntimeError, Settings};

    pub fn open(_: Settings, _: Options) -> Result<Runtime> {
        Err(RuntimeError::NoCluster)
    }

    pub async fn join(_: &Settings) -> Result<()> {
        Err(RuntimeError::NoCluster)
    }

    pub async fn work(_: Runtime, _: impl Future<Output = ()>) -> Result<()> {
        Err(RuntimeError::NoCluster)
    }

    pub async fn migrate(_: &Settings) -> Result<BTreeMap<String, u64>> {
        Err(RuntimeError::NoCluster)
    }
}
