//! Named places at which a test can have the process killed.

/// Kills the process with SIGKILL at its `N`th arrival here, if `CAIRN_FAULT` is `name:N`. A build without debug
/// assertions holds none of this.
#[inline]
pub fn fault_point(#[allow(unused_variables, reason = "only a debug build looks at it")] name: &str) {
    #[cfg(debug_assertions)]
    {
        use std::sync::LazyLock;
        use std::sync::atomic::{AtomicU64, Ordering};

        use rustix::process::{Signal, getpid, kill_process};

        static WANTED: LazyLock<String> = LazyLock::new(|| std::env::var("CAIRN_FAULT").unwrap_or_default());
        static ARRIVALS: AtomicU64 = AtomicU64::new(0);
        if let Some((_, nth)) = WANTED.split_once(':').filter(|(wanted, _)| *wanted == name)
            && nth.parse() == Ok(ARRIVALS.fetch_add(1, Ordering::Relaxed) + 1)
        {
            kill_process(getpid(), Signal::KILL).expect("a process may signal itself");
        }
    }
}
