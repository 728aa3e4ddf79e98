//! Which step wrote which file: a log that is appended to before each write.
//!
//! Each line is the whole of one write, and a later line with the same `id` replaces it. Losing the log costs re-runs
//! and nothing else.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::io::Write as _;
use std::ops::Bound;
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};
use serde::{Deserialize, Serialize};

use crate::{FileError, Fingerprint, State, Vault, Workspace, WorkspacePath};

const HEADER: &[u8] = b"{\"cairn_history\":1}\n";
/// How many superseded writes a path keeps before the oldest are merged.
const SUPERSEDED: usize = 4;

/// One step of one workflow, for one element.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Writer {
    /// The workflow's journal name.
    pub workflow: Arc<str>,
    /// The step's journal name.
    pub step: Arc<str>,
    /// The element's key, or `main`.
    pub key: Arc<str>,
}

/// Where a write stands.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    /// Its step is executing, or was when the process died.
    Open,
    /// Its step passed. It is taken back when the step executes again or drops out of the workflow.
    Done,
    /// Its step passed, and it stays whatever becomes of the step.
    Kept,
    /// It has been taken back for now, and can be made again from the vault.
    Shelved,
    /// It has been taken back for good.
    Gone,
}

/// All that one execution of a step did to one path.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Write {
    /// Orders the writes to a path.
    pub id: u64,
    /// The path written.
    pub path: WorkspacePath,
    /// Who wrote it.
    pub by: Writer,
    /// The run in which it was written.
    pub run: Arc<str>,
    /// Names the inputs and dates that the run was given.
    pub occasion: Arc<str>,
    /// What was there.
    pub before: State,
    /// What it left; unknown while a command is running.
    pub after: Option<State>,
    /// Where it stands.
    pub status: Status,
}

impl Write {
    /// Whether its effect has not been taken back.
    pub fn stands(&self) -> bool {
        !matches!(self.status, Status::Shelved | Status::Gone)
    }
}

/// The writes to a workspace, indexed by path and by writer.
#[derive(Default)]
pub struct History {
    by_path: BTreeMap<WorkspacePath, Vec<Write>>,
    by_writer: FxHashMap<Writer, BTreeSet<WorkspacePath>>,
    last_id: u64,
    lines: usize,
    unwritten: Vec<u8>,
    log: Option<File>,
    changed: bool,
}

impl History {
    pub(crate) fn path() -> WorkspacePath {
        WorkspacePath::in_journals(&[".history.jsonl"])
    }

    /// Reads the log, passing over lines that are torn.
    pub fn load(workspace: &Workspace) -> Result<Self, FileError> {
        let bytes = match workspace.read(&Self::path()) {
            Err(error) if error.is_missing() => Vec::new(),
            read => read?,
        };
        let mut history = Self::default();
        for line in bytes.split(|byte| *byte == b'\n').skip(1) {
            // A log that came with the folder must not be able to "restore" a definition or a git hook.
            if let Ok(write) = serde_json::from_slice::<Write>(line)
                && !write.path.is_reserved()
            {
                history.apply(write);
            }
        }
        match bytes.last() {
            None => history.unwritten.extend(HEADER),
            Some(b'\n') => {}
            Some(_) => history.unwritten.push(b'\n'),
        }
        Ok(history)
    }

    /// The id for a new write.
    pub fn next_id(&self) -> u64 {
        self.last_id + 1
    }

    /// Adds a write, or replaces the one with its id. It reaches the log at the next [`flush`](Self::flush).
    pub fn record(&mut self, write: Write) {
        append_line(&mut self.unwritten, &write);
        self.changed = true;
        self.apply(write);
    }

    /// Records a new status for a write.
    pub fn mark(&mut self, write: &Write, status: Status) {
        self.record(Write { status, ..write.clone() });
    }

    fn apply(&mut self, write: Write) {
        self.lines += 1;
        self.last_id = self.last_id.max(write.id);
        let writes = self.by_path.entry(write.path.clone()).or_default();
        match (writes.binary_search_by_key(&write.id, |known| known.id), write.status) {
            (Ok(at), Status::Gone) => {
                writes.remove(at);
                if !writes.iter().any(|other| other.by == write.by)
                    && let Some(paths) = self.by_writer.get_mut(&write.by)
                {
                    paths.remove(&write.path);
                }
            }
            (Err(_), Status::Gone) => {}
            (Ok(at), _) => writes[at] = write,
            (Err(at), _) => {
                self.by_writer.entry(write.by.clone()).or_default().insert(write.path.clone());
                writes.reserve_exact(usize::from(writes.is_empty()));
                writes.insert(at, write);
            }
        }
    }

    /// Appends what was recorded to the log.
    pub fn flush(&mut self, workspace: &Workspace) -> Result<(), FileError> {
        if !self.changed || self.unwritten.is_empty() {
            return Ok(());
        }
        let log = match &mut self.log {
            Some(log) => log,
            closed => closed.insert(workspace.append(&Self::path())?),
        };
        if let Err(error) = workspace.ensure_held().and_then(|()| log.write_all(&self.unwritten)) {
            // Part of a line may have gone out; the next attempt must not continue it.
            self.unwritten.insert(0, b'\n');
            return Err(FileError::io(&Self::path(), error));
        }
        self.unwritten.clear();
        workspace.touch();
        Ok(())
    }

    /// The writes to a path, oldest first.
    pub fn of(&self, path: &WorkspacePath) -> &[Write] {
        self.by_path.get(path).map_or(&[], Vec::as_slice)
    }

    /// The written paths beneath a folder, at any depth.
    pub fn beneath(&self, folder: &WorkspacePath) -> impl Iterator<Item = &WorkspacePath> {
        let prefix = if folder.is_root() { String::new() } else { format!("{folder}/") };
        let from = self.by_path.range::<str, _>((Bound::Included(prefix.as_str()), Bound::Unbounded));
        from.map(|(path, _)| path).take_while(move |path| path.as_str().starts_with(&prefix))
    }

    /// A writer's writes, each path after those beneath it.
    pub fn by(&self, writer: &Writer) -> Vec<Write> {
        let paths = self.by_writer.get(writer).into_iter().flatten().rev();
        paths.flat_map(|path| self.of(path).iter().rev().filter(|write| write.by == *writer)).cloned().collect()
    }

    /// Everyone who has written.
    pub fn writers(&self) -> impl Iterator<Item = &Writer> {
        self.by_writer.keys()
    }

    /// Every write, by path.
    pub fn writes(&self) -> impl DoubleEndedIterator<Item = &Write> {
        self.by_path.values().flatten()
    }

    /// Flushes, and lets go of the lines and kept bytes that nothing needs any more.
    pub fn close(&mut self, workspace: &Workspace) -> Result<(), FileError> {
        if !self.changed {
            return Ok(());
        }
        self.merge_superseded();
        self.flush(workspace)?;
        let live = self.writes().count();
        if self.lines > live + live / 2 + 64 {
            let mut bytes = HEADER.to_vec();
            self.writes().for_each(|write| append_line(&mut bytes, write));
            workspace.write_record(&Self::path(), &bytes)?;
            (self.log, self.lines) = (None, live);
        }
        self.changed = false;
        Vault(workspace).collect(&self.restorable())
    }

    /// A file that is rewritten every week would otherwise grow its history without end.
    fn merge_superseded(&mut self) {
        let mut merged = Vec::new();
        for writes in self.by_path.values().filter(|writes| writes.len() > SUPERSEDED) {
            let latest: FxHashMap<&Writer, u64> = writes.iter().map(|write| (&write.by, write.id)).collect();
            let superseded =
                writes.iter().take_while(|write| write.status == Status::Kept && latest[&write.by] > write.id);
            let excess = superseded.count().saturating_sub(SUPERSEDED);
            if excess > 0 {
                let (oldest, survivor) = (&writes[..excess], &writes[excess]);
                // An edit by a person among them is where a walk back through the history has to stop.
                let unbroken = (1..=excess).rev().take_while(|&at| writes[at - 1].after == Some(writes[at].before));
                merged.push(Write { before: writes[excess - unbroken.count()].before, ..survivor.clone() });
                merged.extend(oldest.iter().map(|write| Write { status: Status::Gone, ..write.clone() }));
            }
        }
        merged.into_iter().for_each(|write| self.record(write));
    }

    fn restorable(&self) -> FxHashSet<Fingerprint> {
        let writes = self.by_path.values().flat_map(|writes| writes.iter().enumerate());
        let states = writes.filter_map(|(at, write)| match write.status {
            Status::Shelved => write.after,
            // What the first write replaced was a person's, which is saved by name and never put back.
            Status::Kept if at == 0 => None,
            _ => Some(write.before),
        });
        states.filter_map(State::content).collect()
    }
}

fn append_line(bytes: &mut Vec<u8>, write: &Write) {
    serde_json::to_writer(&mut *bytes, write).expect("a write holds only text and numbers");
    bytes.push(b'\n');
}
