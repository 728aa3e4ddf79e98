//! What the tests share.

pub mod intake;
pub mod killer;
pub mod server;
pub mod site;

use std::time::{Duration, Instant};

use fastrand::Rng;

pub use crate::common::assert_holds;

/// Long enough for any machine; it only turns a hang into a failure.
const PATIENCE: Duration = Duration::from_secs(120);

/// The variable `CAIRN_CHAOS_<name>`, which makes a test longer or different.
pub fn setting(name: &str, default: u64) -> u64 {
    let variable = format!("CAIRN_CHAOS_{name}");
    std::env::var(&variable).map_or(default, |text| text.parse().unwrap_or_else(|_| panic!("{variable} is a number")))
}

pub fn seeded() -> Rng {
    Rng::with_seed(setting("SEED", 1))
}

/// Waits for something of another process that gives no signal.
#[track_caller]
pub fn eventually(what: &str, mut holds: impl FnMut() -> bool) {
    let began = Instant::now();
    while !holds() {
        assert!(began.elapsed() < PATIENCE, "it never came true that {what}");
        std::thread::sleep(Duration::from_millis(5));
    }
}
