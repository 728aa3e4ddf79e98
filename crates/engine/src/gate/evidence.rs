//! What an approval covers, item by item, so that a gate can say what changed.

use std::collections::BTreeMap;

use cairn_workspace::{Fingerprint, Hasher};
use serde::{Deserialize, Serialize};

/// How many changes a question lists.
const CHANGES_SHOWN: usize = 50;

/// Hashes by label. A label is the subject of the sentence "… changed".
pub(super) type Items = BTreeMap<String, Fingerprint>;

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Evidence {
    pub items: Items,
    /// The version of each element under review.
    pub rows: BTreeMap<String, String>,
    /// How many `revise` decisions were handed back to code on the way to the question.
    #[serde(default)]
    pub revised: usize,
}

impl Evidence {
    pub fn digest(&self) -> Fingerprint {
        let mut hasher = Hasher::new();
        for (label, item) in &self.items {
            hasher.part(label).fingerprint(*item);
        }
        hasher.finish()
    }

    pub fn changes_since(&self, approved: &Self) -> Vec<String> {
        let differing = self.items.iter().filter_map(|(label, item)| match approved.items.get(label) {
            None => Some((label, "is new")),
            Some(old) => (old != item).then_some((label, "changed")),
        });
        let gone =
            approved.items.keys().filter(|label| !self.items.contains_key(*label)).map(|label| (label, "is gone"));
        let mut all = differing.chain(gone);
        let mut changes: Vec<_> =
            all.by_ref().take(CHANGES_SHOWN).map(|(label, verb)| format!("{label} {verb}")).collect();
        changes.extend(Some(all.count()).filter(|more| *more > 0).map(|more| format!("and {more} more")));
        changes
    }
}
