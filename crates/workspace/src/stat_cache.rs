//! Remembers each file's hash beside its metadata, so that an untouched file is not read again.

use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use rustc_hash::FxHashMap;
use rustix::fs::Stat;

use crate::{Fingerprint, WorkspacePath};

const HEADER: &[u8] = b"cairn stat cache 1\n";

/// The metadata that any change to a file's content disturbs.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Stamp {
    pub size: u64,
    inode: u64,
    modified: u64,
    /// When the inode last changed, in nanoseconds. Unlike `modified`, no program can set it back.
    pub changed: u64,
}

impl Stamp {
    pub fn of(metadata: &Metadata) -> Self {
        let modified = since_epoch(metadata.mtime(), metadata.mtime_nsec() as u64);
        let changed = since_epoch(metadata.ctime(), metadata.ctime_nsec() as u64);
        Self { size: metadata.len(), inode: metadata.ino(), modified, changed }
    }

    /// Whether the file was old enough at `now` that a further change must get another timestamp.
    pub fn was_settled_at(&self, now: SystemTime) -> bool {
        let whole_seconds = self.changed.is_multiple_of(10_000_000);
        let tick = if whole_seconds { Duration::from_secs(2) } else { Duration::from_millis(20) };
        nanoseconds(now - tick) > self.changed
    }
}

impl From<&Stat> for Stamp {
    #[allow(clippy::unnecessary_cast, reason = "the types of these fields differ from system to system")]
    fn from(file: &Stat) -> Self {
        let modified = since_epoch(file.st_mtime as i64, file.st_mtime_nsec as u64);
        let changed = since_epoch(file.st_ctime as i64, file.st_ctime_nsec as u64);
        Self { size: file.st_size as u64, inode: file.st_ino as u64, modified, changed }
    }
}

fn since_epoch(seconds: i64, nanoseconds: u64) -> u64 {
    (seconds as u64).wrapping_mul(1_000_000_000).wrapping_add(nanoseconds)
}

fn nanoseconds(time: SystemTime) -> u64 {
    time.duration_since(UNIX_EPOCH).map_or(0, |since| since.as_nanos() as u64)
}

struct Known {
    stamp: Stamp,
    content: Fingerprint,
    used: bool,
}

#[derive(Default)]
pub(crate) struct StatCache {
    files: FxHashMap<Box<str>, Known>,
    changed: bool,
}

impl StatCache {
    pub fn path() -> WorkspacePath {
        WorkspacePath::in_journals(&[".stat-cache"])
    }

    /// A cache that is torn or of another version is an empty one.
    pub fn decode(bytes: &[u8]) -> Self {
        Self { files: decode_files(bytes).unwrap_or_default(), changed: false }
    }

    pub fn get(&mut self, path: &WorkspacePath, stamp: Stamp) -> Option<Fingerprint> {
        let known = self.files.get_mut(path.as_str()).filter(|known| known.stamp == stamp)?;
        known.used = true;
        Some(known.content)
    }

    pub fn insert(&mut self, path: &WorkspacePath, stamp: Stamp, content: Fingerprint) {
        self.files.insert(path.as_str().into(), Known { stamp, content, used: true });
        self.changed = true;
    }

    /// The bytes to store, if anything was learnt. Files that no longer exist are forgotten.
    pub fn encode(&mut self, exists: impl Fn(&str) -> bool) -> Option<Vec<u8>> {
        if !std::mem::take(&mut self.changed) {
            return None;
        }
        self.files.retain(|path, known| known.used || exists(path));
        let mut bytes = HEADER.to_vec();
        for (path, Known { stamp, content, .. }) in &self.files {
            for number in [stamp.size, stamp.inode, stamp.modified, stamp.changed, path.len() as u64] {
                bytes.extend(number.to_le_bytes());
            }
            bytes.extend(content.as_bytes());
            bytes.extend(path.as_bytes());
        }
        let checksum = Fingerprint::of(&bytes);
        bytes.extend(checksum.as_bytes());
        Some(bytes)
    }
}

fn decode_files(bytes: &[u8]) -> Option<FxHashMap<Box<str>, Known>> {
    fn take<const N: usize>(bytes: &mut &[u8]) -> Option<[u8; N]> {
        bytes.split_off(..N)?.try_into().ok()
    }

    let (body, checksum) = bytes.split_last_chunk::<32>()?;
    let mut rest = body.strip_prefix(HEADER).filter(|_| Fingerprint::of(body).as_bytes() == checksum)?;
    let mut files = FxHashMap::with_capacity_and_hasher(rest.len() / 90, Default::default());
    while !rest.is_empty() {
        let mut number = || take(&mut rest).map(u64::from_le_bytes);
        let stamp = Stamp { size: number()?, inode: number()?, modified: number()?, changed: number()? };
        let length = usize::try_from(number()?).ok()?;
        let content = take::<32>(&mut rest)?.into();
        let path = str::from_utf8(rest.split_off(..length)?).ok()?;
        files.insert(path.into(), Known { stamp, content, used: false });
    }
    Some(files)
}
