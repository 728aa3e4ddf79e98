//! What the journal holds for one step and key.

use std::collections::BTreeMap;
use std::sync::Arc;

use cairn_workspace::{ElementKey, Fingerprint, Glob, Hasher, State, WorkspacePath};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_json::value::{RawValue, to_raw_value};

/// The version of the journal's format.
pub(crate) const FORMAT: u32 = 1;

/// One execution of a step: what it was asked, what it used and what it gave.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Entry {
    /// The version of the format.
    pub format: u32,
    /// The hash of the ingredients.
    pub hash: Fingerprint,
    /// What the step gave. A person may edit it.
    pub result: Value,
    /// Why it failed, in the record of a failure.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
    /// The element's key, which its file name may only hint at.
    pub key: Arc<str>,
    /// The run in which it executed.
    pub run: Arc<str>,
    /// Which item stood at its position in each list around it, if the result is that item's own.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) seats: Vec<String>,
    /// The start of each ingredient's hash, to say which one changed. It is parsed only if one did.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) ingredients: Option<Box<RawValue>>,
    /// What it used.
    #[serde(default, skip_serializing_if = "Dependencies::is_empty")]
    pub used: Dependencies,
    /// What it left at each path that it changed.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub wrote: BTreeMap<WorkspacePath, State>,
    /// When the last of those files changed, in nanoseconds. Any edit by a person is later.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub written_at: Option<u64>,
    /// Whether it used something that could not be traced.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub untraced: bool,
    /// How many of its run's revision notes it answered.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub answered: Option<usize>,
}

impl Entry {
    /// Nothing if the bytes are torn, of another format or another key's.
    pub(super) fn decode(bytes: &[u8], key: &ElementKey) -> Option<Self> {
        super::parse(bytes).filter(|entry: &Self| entry.format == FORMAT && entry.key == *key.text())
    }

    pub(crate) fn new(hash: Fingerprint, result: Value, key: Arc<str>, run: Arc<str>) -> Self {
        Self {
            format: FORMAT,
            hash,
            result,
            error: None,
            key,
            run,
            seats: Vec::new(),
            ingredients: None,
            used: Dependencies::default(),
            wrote: BTreeMap::new(),
            written_at: None,
            untraced: false,
            answered: None,
        }
    }
}

/// All that a step used. Files appear as they were before the step itself, other elements or later steps changed them.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Dependencies {
    /// The paths that it read, probed or found missing.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub reads: BTreeMap<WorkspacePath, Seen>,
    /// The folders that it listed, with the hash of their names.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub listed: BTreeMap<WorkspacePath, Fingerprint>,
    /// The globs that it matched, with the hash of the paths found.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub globs: BTreeMap<String, Fingerprint>,
    /// The node scripts and skills that it read, by path in the profile.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub profile: BTreeMap<WorkspacePath, String>,
    /// The collections and cards that it searched, with their versions.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub resources: BTreeMap<String, String>,
}

impl Dependencies {
    fn is_empty(&self) -> bool {
        *self == Self::default()
    }
}

/// What a step learnt of a path.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Seen {
    /// What it holds, or that it is a folder or missing.
    Content(State),
    /// Only that it is a file of this length.
    Size(u64),
}

/// The named parts of a step's hash.
#[derive(Debug, Clone, Default)]
pub struct Ingredients(Vec<(&'static str, Fingerprint)>);

impl Ingredients {
    /// Adds a part. `name` completes the sentence "its … changed".
    pub fn with(mut self, name: &'static str, part: Fingerprint) -> Self {
        self.0.push((name, part));
        self
    }

    /// Adds a part by its JSON form, unless that is `null` or an empty list.
    pub fn with_json(self, name: &'static str, part: &impl Serialize) -> Self {
        match serde_json::to_value(part).unwrap_or_default() {
            Value::Null => self,
            Value::Array(items) if items.is_empty() => self,
            value => self.with(name, Fingerprint::of_json(&value)),
        }
    }

    /// Adds the patterns of the further files that the step depends on, whatever their order.
    pub fn with_reads(self, reads: &[Glob]) -> Self {
        let mut patterns: Vec<&str> = reads.iter().map(Glob::as_str).collect();
        patterns.sort_unstable();
        self.with_json("reads", &patterns)
    }

    /// The step's hash.
    pub fn hash(&self) -> Fingerprint {
        let mut hasher = Hasher::new();
        for (name, part) in &self.0 {
            hasher.part(name).fingerprint(*part);
        }
        hasher.finish()
    }

    /// The form in which an entry holds them.
    pub(crate) fn abridged(&self) -> Option<Box<RawValue>> {
        to_raw_value(&self.starts()).ok()
    }

    fn starts(&self) -> BTreeMap<&str, String> {
        self.0.iter().map(|(name, part)| (*name, part.short(8))).collect()
    }

    /// The names of the parts that differ from those of `entry`.
    pub(crate) fn changed_since(&self, entry: &Entry) -> Vec<String> {
        let stored = entry.ingredients.as_ref().and_then(|stored| serde_json::from_str(stored.get()).ok());
        let (then, now): (BTreeMap<&str, String>, _) = (stored.unwrap_or_default(), self.starts());
        let removed = then.keys().filter(|name| !now.contains_key(*name));
        let differing = now.keys().filter(|name| now.get(*name) != then.get(*name));
        differing.chain(removed).map(|name| (*name).to_owned()).collect()
    }
}
