//! What is at a path.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::Fingerprint;

/// What is at a path, by content. Timestamps play no part.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum State {
    /// Nothing that can be read: no entry, or a pipe, socket or device.
    Absent,
    /// A folder.
    Folder,
    /// A regular file.
    File {
        /// Its length in bytes.
        size: u64,
        /// The hash of its bytes.
        content: Fingerprint,
    },
    /// A symbolic link, with the hash of the text of its target.
    Link(Fingerprint),
}

impl State {
    /// The state of a file that holds these bytes.
    pub fn of(bytes: &[u8]) -> Self {
        Self::File { size: bytes.len() as u64, content: Fingerprint::of(bytes) }
    }

    /// Whether anything is there.
    pub fn exists(self) -> bool {
        self != Self::Absent
    }

    /// The hash of the bytes that it takes to make this state again, if it takes any.
    pub fn content(self) -> Option<Fingerprint> {
        match self {
            Self::File { content, .. } | Self::Link(content) => Some(content),
            Self::Absent | Self::Folder => None,
        }
    }
}

impl fmt::Display for State {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Absent => formatter.write_str("absent"),
            Self::Folder => formatter.write_str("folder"),
            Self::File { size, content } => write!(formatter, "{size}:{content}"),
            Self::Link(target) => write!(formatter, "link:{target}"),
        }
    }
}

impl FromStr for State {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let state = match text.split_once(':') {
            None if text == "absent" => Some(Self::Absent),
            None if text == "folder" => Some(Self::Folder),
            None => None,
            Some(("link", target)) => target.parse().ok().map(Self::Link),
            Some((size, content)) => {
                size.parse().ok().zip(content.parse().ok()).map(|(size, content)| Self::File { size, content })
            }
        };
        state.ok_or("not the state of a file")
    }
}

impl Serialize for State {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for State {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        crate::text::deserialize_with(deserializer, Self::from_str)
    }
}
