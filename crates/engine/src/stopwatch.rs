//! Time that counts toward a timeout.

use std::time::Duration;

use parking_lot::Mutex;
use tokio::time::Instant;

/// Runs unless every worker that it knows of is waiting for its turn.
pub(crate) struct Stopwatch(Mutex<Dial>);

struct Dial {
    elapsed: Duration,
    since: Instant,
    workers: usize,
    waiting: usize,
}

impl Dial {
    fn is_running(&self) -> bool {
        self.waiting == 0 || self.workers > self.waiting
    }

    fn advance(&mut self) -> &mut Self {
        let now = Instant::now();
        if self.is_running() {
            self.elapsed += now - self.since;
        }
        self.since = now;
        self
    }
}

impl Stopwatch {
    pub fn starting_at(elapsed: Duration) -> Self {
        Self(Mutex::new(Dial { elapsed, since: Instant::now(), workers: 0, waiting: 0 }))
    }

    pub fn elapsed(&self) -> Duration {
        self.0.lock().advance().elapsed
    }

    /// Changes the number of workers, and of those among them who wait.
    pub fn adjust(&self, workers: isize, waiting: isize) {
        let mut dial = self.0.lock();
        dial.advance();
        dial.workers = dial.workers.saturating_add_signed(workers);
        dial.waiting = dial.waiting.saturating_add_signed(waiting);
    }

    /// Ends once the stopwatch has run for `limit`.
    pub async fn reaches(&self, limit: Duration) {
        while let Some(left) = limit.checked_sub(self.elapsed()).filter(|left| !left.is_zero()) {
            // While it stands still, `left` does not shrink; the floor keeps this from spinning.
            tokio::time::sleep(left.max(Duration::from_millis(20))).await;
        }
    }
}
