//! Which tick of a schedule is due.

use cairn_language::Schedule;
use jiff::{SignedDuration, Timestamp, ZonedDateTime};

/// Counting further would only make a long absence slow to return from.
const MOST_COUNTED: usize = 1000;

/// The one tick that stands for all that have come since the last was handled.
pub(super) struct Tick {
    pub time: ZonedDateTime,
    /// How many earlier ones it replaces.
    pub missed: usize,
}

/// The latest tick after `handled` and no later than `now`. A clock that is set back gives none until it has caught up.
pub(super) fn due(schedule: &Schedule, handled: Timestamp, now: Timestamp) -> Option<Tick> {
    let since = |moment: Timestamp| schedule.after(moment).take_while(move |time| time.timestamp() <= now);
    let missed = since(handled).take(MOST_COUNTED + 1).count().checked_sub(1)?;
    let mut windows = std::iter::successors(Some(SignedDuration::from_mins(1)), |window| window.checked_mul(2));
    let time = windows.find_map(|window| since(now.checked_sub(window).unwrap_or(handled).max(handled)).last())?;
    Some(Tick { time, missed })
}
