//! Waiting for files to stop changing.

use std::collections::BTreeMap;
use std::time::Duration;

use cairn_workspace::WorkspacePath;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

/// What any write to a file disturbs, even one that puts its modification time back.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Stamp {
    pub size: u64,
    /// When its inode last changed, in nanoseconds since the epoch.
    pub changed: u64,
}

/// The watched files at one moment.
pub(super) type Listing = BTreeMap<WorkspacePath, Stamp>;

/// Since when the watched files have looked as they do.
///
/// They settle together: a run that one finished file started would read its half-copied neighbour too.
#[derive(Default)]
pub(super) struct Settling(Option<(Listing, Timestamp)>);

impl Settling {
    /// Gives the listing back once it has been the same for `quiet`, and then begins again.
    pub fn observe(&mut self, listing: Listing, now: Timestamp, quiet: Duration) -> Option<Listing> {
        let unchanged = self.0.take().filter(|(last, since)| *last == listing && *since <= now);
        let since = unchanged.map_or(now, |(_, since)| since);
        if now.duration_since(since).unsigned_abs() >= quiet {
            return Some(listing);
        }
        self.0 = Some((listing, since));
        None
    }
}
