//! When to try again, and when to give up.

use std::time::Duration;

/// How long a call keeps trying.
#[derive(Clone, Copy, Debug)]
pub struct Patience {
    /// The wait after the first fault. It doubles with each further one.
    pub first_delay: Duration,
    /// The attempts that a call gets against passing faults; twice as many against rate limits.
    pub attempts: u32,
    /// How long a server may send nothing. A model on a CPU can read a prompt for minutes.
    pub silence: Duration,
    /// How long one attempt may last, however many keep-alives arrive.
    pub deadline: Duration,
}

impl Default for Patience {
    fn default() -> Self {
        Self {
            first_delay: Duration::from_millis(250),
            attempts: 7,
            silence: Duration::from_mins(10),
            deadline: Duration::from_hours(1),
        }
    }
}

impl Patience {
    pub(super) const CONNECT: Duration = Duration::from_secs(5);
    /// A server that asks for a longer wait has in effect run out of quota.
    pub(super) const LONGEST_PAUSE: Duration = Duration::from_mins(15);
    const LONGEST_DELAY: Duration = Duration::from_secs(30);

    /// The wait after this many faults, with jitter so that parallel calls do not return together.
    pub(super) fn delay(&self, faults: u32) -> Duration {
        let factor = 2_u32.saturating_pow(faults.saturating_sub(1));
        let full = self.first_delay.saturating_mul(factor).min(Self::LONGEST_DELAY);
        full.mul_f64(0.5 + fastrand::f64() / 2.0)
    }
}
