//! A workflow's journal: `.workflow/<id>/step_<name>/<key>.json`.

mod blank;
mod entry;
mod kept;
mod names;
mod read_ahead;
mod scribe;

use std::collections::BTreeSet;
use std::sync::Arc;

use cairn_workspace::{ChildKind, ElementKey, FileError, FileErrorKind, PathError, Workspace, WorkspacePath};
use rustc_hash::FxHashSet;
use serde::Serialize;
use serde::de::DeserializeOwned;

pub(crate) use self::blank::Blank;
pub use self::entry::{Dependencies, Entry, Ingredients, Seen};
pub(crate) use self::kept::CALLS;
pub(crate) use self::read_ahead::{Found, ReadAhead};
pub(crate) use self::scribe::Scribe;
use crate::{Decision, PlannedStep};

const FAILED: &str = "failed";
const DECISION: &str = "decision.json";
pub(crate) const SHOWN: &str = "shown.json";
pub(crate) const APPROVED: &str = "approved.json";

/// The entries of one workflow in one workspace.
#[derive(Clone)]
pub struct Journal {
    workspace: Arc<Workspace>,
    workflow: Arc<str>,
}

impl Journal {
    /// The journal named `workflow`, which need not exist yet.
    pub fn open(workspace: Arc<Workspace>, workflow: &str) -> Result<Self, PathError> {
        if workflow.contains('/') || ElementKey::new(workflow).stem() != workflow {
            return Err(PathError::Outside(workflow.to_owned()));
        }
        Ok(Self { workspace, workflow: workflow.into() })
    }

    /// Its name.
    pub fn workflow(&self) -> &Arc<str> {
        &self.workflow
    }

    pub(crate) fn workspace(&self) -> &Arc<Workspace> {
        &self.workspace
    }

    /// A file of the journal that belongs to no step.
    pub fn file(&self, name: &'static str) -> WorkspacePath {
        WorkspacePath::in_journals(&[&self.workflow, name])
    }

    fn in_step(&self, area: Option<&str>, step: &str, rest: Option<&str>) -> WorkspacePath {
        let name = if step.contains('/') { ElementKey::escaped(step.into()) } else { ElementKey::new(step) };
        let folder = ["step_", name.stem()].concat();
        let parts: Vec<&str> = [Some(&*self.workflow), area, Some(&folder), rest].into_iter().flatten().collect();
        WorkspacePath::in_journals(&parts)
    }

    /// Where the entry of a step and key is.
    pub fn entry_path(&self, step: &str, key: &ElementKey) -> WorkspacePath {
        self.in_step(None, step, Some(&file_name(key)))
    }

    pub(crate) fn failure_path(&self, step: &str, key: &ElementKey) -> WorkspacePath {
        self.in_step(Some(FAILED), step, Some(&file_name(key)))
    }

    /// Where the files that a failed step wrote can still be seen.
    pub fn failed_files(&self, step: &str, key: &str) -> WorkspacePath {
        self.in_step(Some(FAILED), step, Some(&[ElementKey::new(key).stem(), ".files"].concat()))
    }

    pub(crate) fn gate_file(&self, gate: &str, name: &str) -> WorkspacePath {
        self.in_step(None, gate, Some(name))
    }

    pub(crate) fn has_failures(&self) -> bool {
        self.workspace.metadata(&self.file(FAILED)).is_some()
    }

    /// Those of `steps` that have no entry for any key.
    pub(crate) fn never_run(&self, steps: &[Arc<str>]) -> FxHashSet<Arc<str>> {
        let children = match self.workspace.list(&WorkspacePath::in_journals(&[&self.workflow])) {
            Ok(children) => children,
            Err(error) if error.is_missing() => Vec::new(),
            Err(_) => return FxHashSet::default(),
        };
        // On a case-insensitive disk, a step has the entries of one whose name differs only in case.
        let present: FxHashSet<String> = children.iter().map(|child| child.path.name().to_lowercase()).collect();
        let is_absent = |step: &&Arc<str>| !present.contains(&self.in_step(None, step, None).name().to_lowercase());
        steps.iter().filter(is_absent).cloned().collect()
    }

    /// The entry of a step, for a key as people see it.
    pub fn read(&self, step: &str, key: &str) -> Option<Entry> {
        spellings(key).iter().find_map(|key| self.load(&self.entry_path(step, key), key).ok().flatten())
    }

    /// Nothing if it is missing, torn or, on a case-insensitive disk, another key's.
    pub(crate) fn load(&self, path: &WorkspacePath, key: &ElementKey) -> Result<Option<Entry>, FileError> {
        #[derive(serde::Deserialize)]
        struct Versioned {
            format: u32,
        }

        let Ok(bytes) = self.workspace.read_record(path) else { return Ok(None) };
        match Entry::decode(&bytes, key) {
            None if parse::<Versioned>(&bytes).is_some_and(|other| other.format > entry::FORMAT) => {
                let cause = "a newer version of Cairn wrote it; upgrade, or delete the journal".to_owned();
                Err(FileError::new(path, FileErrorKind::Unreadable(cause)))
            }
            entry => Ok(entry),
        }
    }

    pub(crate) fn read_file<T: DeserializeOwned>(&self, path: &WorkspacePath) -> Option<T> {
        parse(&self.workspace.read(path).ok()?)
    }

    pub(crate) fn write_file(&self, path: &WorkspacePath, value: &impl Serialize) -> Result<(), FileError> {
        self.workspace.write_record(path, &encode(value))
    }

    /// Writes a file that every pass derives anew, unless it already says the same: an unchanged run writes nothing.
    pub(crate) fn refresh_file(&self, path: &WorkspacePath, value: &impl Serialize) -> Result<(), FileError> {
        let bytes = encode(value);
        if self.workspace.read(path).is_ok_and(|old| old == bytes) {
            Ok(())
        } else {
            self.workspace.write_record(path, &bytes)
        }
    }

    pub(crate) fn write_decision(&self, gate: &str, decision: &Decision, approves: bool) -> Result<(), FileError> {
        self.write_file(&self.gate_file(gate, DECISION), decision)?;
        if approves {
            // It only serves to show what changed next time, and a person may have deleted it.
            let _ = self.workspace.rename(&self.gate_file(gate, SHOWN), &self.gate_file(gate, APPROVED));
        }
        Ok(())
    }

    pub(crate) fn shows_decision(&self, gate: &str, decision: &Decision) -> bool {
        self.read_file::<Decision>(&self.gate_file(gate, DECISION)).as_ref() == Some(decision)
    }

    pub(crate) fn withdraw_decision(&self, gate: &str) -> Result<(), FileError> {
        self.workspace.remove(&self.gate_file(gate, DECISION)).map(drop)
    }

    /// Makes a step execute again, or a gate ask again: for one key, or for all. Says whether the journal knew of it.
    pub fn invalidate(&self, step: &str, key: Option<&str>) -> Result<bool, FileError> {
        let mut removed = false;
        for area in [None, Some(FAILED)] {
            removed |= match key {
                None => self.workspace.remove_tree(&self.in_step(area, step, None))?,
                Some(key) => {
                    let [plain, escaped] = spellings(key).map(|key| self.in_step(area, step, Some(&file_name(&key))));
                    self.workspace.remove(&plain)? | self.workspace.remove(&escaped)?
                }
            };
        }
        self.withdraw_decision(step)?;
        Ok(removed)
    }

    /// Deletes the whole journal, and says whether there was one. Saved files are spared.
    pub fn reset(&self) -> Result<bool, FileError> {
        self.workspace.remove_tree(&WorkspacePath::in_journals(&[&self.workflow]))
    }

    /// Deletes the entries and failures of every step and key that is not in `planned`, and counts the files.
    pub fn prune(&self, planned: &[PlannedStep]) -> Result<usize, FileError> {
        let mut kept = BTreeSet::new();
        for step in planned {
            if matches!(&*step.key, "*" | "main") {
                kept.insert(self.in_step(None, &step.step, None));
            } else {
                kept.extend(spellings(&step.key).map(|key| self.entry_path(&step.step, &key)));
            }
        }
        let folder = WorkspacePath::in_journals(&[&self.workflow]);
        let mut removed = 0;
        for child in self.workspace.walk(&folder).unwrap_or_default().iter().rev() {
            let inner = &child.path.as_str()[folder.as_str().len() + 1..];
            let mut places = std::iter::successors(Some(child.path.clone()), WorkspacePath::parent);
            if !(inner.starts_with("step_") || inner.starts_with(FAILED)) || places.any(|place| kept.contains(&place)) {
                continue;
            }
            match child.kind {
                ChildKind::Folder => drop(self.workspace.remove_empty_folder(&child.path)),
                _ => removed += usize::from(self.workspace.remove(&child.path)?),
            }
        }
        Ok(removed)
    }
}

fn file_name(key: &ElementKey) -> String {
    [key.stem(), ".json"].concat()
}

/// A key's file name depends on whether another key of its map differs from it only in case.
fn spellings(key: &str) -> [ElementKey; 2] {
    [ElementKey::new(key), ElementKey::escaped(key.into())]
}

fn parse<T: DeserializeOwned>(bytes: &[u8]) -> Option<T> {
    serde_json::from_str(&cairn_workspace::decode_text(bytes).ok()?).ok()
}

pub(crate) fn encode(value: &impl Serialize) -> Vec<u8> {
    let mut bytes = Vec::with_capacity(1024);
    serde_json::to_writer_pretty(&mut bytes, value).expect("the journal's records have only text as keys");
    bytes.push(b'\n');
    bytes
}
