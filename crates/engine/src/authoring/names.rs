//! The name under which a call from code is journaled.
//!
//! A call takes its own name, or its phase's. Calls of different kinds, or in different maps, are different steps, so
//! where they want one name the later takes a longer one. The journal remembers who got what, so that the order in which
//! they arrive in a later pass does not matter.

use std::collections::BTreeMap;
use std::sync::Arc;

use parking_lot::Mutex;
use rustc_hash::{FxHashMap, FxHashSet};
use serde::{Deserialize, Serialize};

use crate::journal::CALLS;
use crate::{Journal, Scope};

/// The owner of the calls that are in no map.
pub(super) const TOP_LEVEL: &str = "";

pub(super) struct Names {
    /// None in a preview, which writes nothing.
    journal: Option<Journal>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    owners: BTreeMap<String, Owner>,
    /// Who holds each name, by its lower-case form.
    holders: FxHashMap<String, Holder>,
    begun_maps: FxHashSet<String>,
}

/// A map, or the top level.
#[derive(Default, Serialize, Deserialize)]
struct Owner {
    /// The name given, by the kind of call and the name that it wanted.
    steps: BTreeMap<String, Arc<str>>,
    /// Whether one pass has begun this map several times.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    repeats: bool,
}

struct Holder {
    owner: String,
    request: String,
    is_in_use: bool,
}

impl Names {
    pub fn open(scope: &Scope) -> Self {
        let journal = scope.journal();
        let mut state =
            State { owners: journal.read_file(&journal.file(CALLS)).unwrap_or_default(), ..State::default() };
        for (owner, Owner { steps, .. }) in &state.owners {
            let holder = |request: &String| Holder { owner: owner.clone(), request: request.clone(), is_in_use: false };
            state.holders.extend(steps.iter().map(|(request, name)| (name.to_lowercase(), holder(request))));
        }
        Self { journal: scope.pass.preview.is_none().then(|| journal.clone()), state: state.into() }
    }

    /// The name of the calls of `kind` in `owner` that want to be called `wanted`.
    pub fn resolve(&self, owner: &str, kind: &str, wanted: &str) -> Arc<str> {
        let request = [kind, " ", wanted].concat();
        let mut guard = self.state.lock();
        let state = &mut *guard;
        if let Some(name) = state.owners.get(owner).and_then(|known| known.steps.get(&request)) {
            state.holders.entry(name.to_lowercase()).and_modify(|holder| holder.is_in_use = true);
            return name.clone();
        }
        // The same request from an owner that this pass has not met is most likely this one, before it was renamed.
        let is_free = |name: &String| {
            state.holders.get(&name.to_lowercase()).is_none_or(|holder| !holder.is_in_use && holder.request == request)
        };
        let numbered = (2..).map(|number| format!("{wanted}.{kind}.{number}"));
        let mut candidates = [wanted.to_owned(), format!("{wanted}.{kind}")].into_iter().chain(numbered);
        let name: Arc<str> = candidates.find(is_free).expect("the candidates never end").into();
        let holder = Holder { owner: owner.to_owned(), request: request.clone(), is_in_use: true };
        if let Some(former) = state.holders.insert(name.to_lowercase(), holder) {
            state.owners.entry(former.owner).or_default().steps.remove(&former.request);
        }
        state.owners.entry(owner.to_owned()).or_default().steps.insert(request, name.clone());
        drop(guard);
        if *name != *wanted {
            self.save();
        }
        name
    }

    /// Notes that the map `owner` begins. Gives the steps that it is known to hold, unless it runs several times in a
    /// pass: then an element that is missing now may belong to another of those times.
    pub fn begin_map(&self, owner: &str) -> Option<Vec<Arc<str>>> {
        let mut state = self.state.lock();
        let is_repeat = !state.begun_maps.insert(owner.to_owned());
        let known = state.owners.entry(owner.to_owned()).or_default();
        if is_repeat && !std::mem::replace(&mut known.repeats, true) {
            drop(state);
            self.save();
            return None;
        }
        (!known.repeats).then(|| known.steps.values().cloned().collect())
    }

    /// Losing the table costs only re-runs, and a fault of the disk is reported by the next step.
    pub fn save(&self) {
        if let Some(journal) = &self.journal {
            let _ = journal.refresh_file(&journal.file(CALLS), &self.state.lock().owners);
        }
    }
}
