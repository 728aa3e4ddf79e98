//! Holds a command to its bounds on memory and processes.
//!
//! Control groups need privileges, and resource limits apply to one process or to all of a user's, and fail without
//! saying why. So the command is measured instead: memory at intervals, and processes before a fork could be too many.

use std::time::{Duration, Instant};

use super::census::Census;
use super::error::Error;
use crate::Limits;

const INTERVAL: Duration = Duration::from_millis(50);

pub struct Meter {
    limits: Limits,
    /// The threads at the last count, plus all that have started since.
    most_threads: u64,
    next_count: Instant,
}

impl Meter {
    pub fn new(limits: Limits) -> Self {
        Self { limits, most_threads: 1, next_count: Instant::now() + INTERVAL }
    }

    pub fn admit_process(&mut self, census: &mut Census) -> Result<(), Error> {
        if self.most_threads >= self.limits.processes {
            self.most_threads = census.usage().threads;
        }
        self.most_threads += 1;
        self.check_threads(self.most_threads)
    }

    /// Measures the command if that is due, and says how long it may run before this is called again.
    pub fn check(&mut self, census: &mut Census) -> Result<Duration, Error> {
        let now = Instant::now();
        if now >= self.next_count {
            let usage = census.usage();
            self.check_threads(usage.threads)?;
            if usage.memory > self.limits.memory && census.exact_memory() > self.limits.memory {
                return Err(Error::Memory(self.limits.memory));
            }
            self.next_count = Instant::now() + INTERVAL;
        }
        Ok(self.next_count - now)
    }

    fn check_threads(&self, threads: u64) -> Result<(), Error> {
        if threads > self.limits.processes { Err(Error::Processes(self.limits.processes)) } else { Ok(()) }
    }
}
