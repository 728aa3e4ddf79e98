//! The key under which a call from code is journaled.
//!
//! A call takes its scope's key. When several calls of one name want the same key, as in a plain loop, the others take
//! slots `<key>~/<hash>`, and from then on each finds its entry by its hash, in whatever order they arrive.

use std::sync::Arc;

use cairn_workspace::{ElementKey, Fingerprint, WorkspacePath};
use parking_lot::Mutex;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::{Entry, Interrupt, Scope};

#[derive(Default)]
pub(super) struct Claims(Mutex<FxHashMap<StepAndKey, Group>>);

type StepAndKey = (Arc<str>, Arc<str>);

/// One call, asking for a key.
pub(super) struct Claim<'a> {
    pub step: &'a Arc<str>,
    pub key: &'a ElementKey,
    pub hash: Fingerprint,
    /// Whether the files of its earlier executions stay.
    pub accumulates: bool,
    /// Whether its effect belongs to its key, so that its entry cannot move to a slot.
    pub is_rooted: bool,
}

/// The calls of this pass that want one key under one name.
struct Group {
    key: ElementKey,
    accumulates: bool,
    /// Whether several calls have wanted the key, in any pass. The folder of slots records it.
    is_shared: bool,
    is_claimed: bool,
    /// The hash of the entry that the key had when the pass began.
    found: Option<Fingerprint>,
    /// That entry, if a call with another hash took the key. A later call may yet be the one that made it.
    displaced: Option<Box<Entry>>,
    /// How many calls have had each hash.
    twins: FxHashMap<Fingerprint, usize>,
    slots: FxHashSet<String>,
}

impl Claims {
    /// The key of a call: the one that it wants, or a slot.
    pub fn claim(&self, scope: &Scope, claim: &Claim<'_>) -> Result<ElementKey, Interrupt> {
        let (journal, workspace) = (scope.journal(), &scope.pass.workspace);
        let mut groups = self.0.lock();
        let group = groups.entry((claim.step.clone(), claim.key.text().clone()));
        let group = group.or_insert_with(|| Group::find(scope, claim));
        let name = match *group.twins.entry(claim.hash).and_modify(|count| *count += 1).or_insert(1) {
            1 => claim.hash.short(16),
            twin => format!("{}-{twin}", claim.hash.short(16)),
        };
        let slot = claim.key.slot(&name);
        let path = journal.entry_path(claim.step, &slot);
        let fits = || group.found.is_none_or(|found| found == claim.hash) && workspace.metadata(&path).is_none();
        if !group.is_claimed && (!group.is_shared || fits()) {
            group.is_claimed = true;
            return Ok(claim.key.clone());
        }
        group.slots.insert(name);
        if scope.pass.preview.is_none() {
            let mut recorded = Ok(());
            if !std::mem::replace(&mut group.is_shared, true) {
                recorded = workspace.create_folder(&slots_folder(scope, claim.step, claim.key));
            }
            if let Some(entry) = group.displaced.take_if(|entry| entry.hash == claim.hash && !claim.is_rooted) {
                recorded = recorded.and(journal.write_file(&path, &Entry { key: slot.text().clone(), ..*entry }));
            }
            recorded.map_err(|error| scope.abort(error.to_string()))?;
        }
        Ok(slot)
    }

    /// After a whole walk, forgets the calls that used to share a key and were not made. If one came back, its old
    /// receipt would hide that other calls have changed the effect since.
    pub fn sweep(&self, scope: &Scope) -> Result<(), Interrupt> {
        if scope.pass.preview.is_some() {
            return Ok(());
        }
        let (journal, workspace) = (scope.journal(), &scope.pass.workspace);
        let mut retired = Vec::new();
        for ((step, _), group) in self.0.lock().iter().filter(|(_, group)| group.is_shared) {
            let entries = workspace.list(&slots_folder(scope, step, &group.key)).unwrap_or_default();
            let names = entries.iter().filter_map(|entry| entry.path.name().strip_suffix(".json"));
            let slots = names.filter(|name| !group.slots.contains(*name)).map(|name| group.key.slot(name));
            for key in slots.chain((!group.is_claimed).then(|| group.key.clone())) {
                workspace.remove(&journal.entry_path(step, &key)).map_err(|error| scope.abort(error.to_string()))?;
                retired.extend((!group.accumulates).then(|| scope.position(step, &key).writer));
            }
        }
        scope.retire(&retired)
    }
}

impl Group {
    fn find(scope: &Scope, claim: &Claim<'_>) -> Self {
        let journal = scope.journal();
        let entry = journal.load(&journal.entry_path(claim.step, claim.key), claim.key).ok().flatten();
        let is_shared = scope.pass.workspace.metadata(&slots_folder(scope, claim.step, claim.key)).is_some();
        Self {
            key: claim.key.clone(),
            accumulates: claim.accumulates,
            is_shared,
            is_claimed: false,
            found: entry.as_ref().map(|entry| entry.hash),
            displaced: entry.filter(|entry| !is_shared && entry.hash != claim.hash).map(Box::new),
            twins: FxHashMap::default(),
            slots: FxHashSet::default(),
        }
    }
}

fn slots_folder(scope: &Scope, step: &str, key: &ElementKey) -> WorkspacePath {
    scope.journal().entry_path(step, &key.slot("any")).parent().expect("an entry lies in its step's folder")
}
