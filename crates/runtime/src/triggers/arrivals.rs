//! Which of the watched files are news, and who put them there.

use std::collections::BTreeMap;

use cairn_language::FilesTrigger;
use cairn_store::RunId;
use cairn_workspace::{Glob, History, State, Workspace, WorkspacePath};
use serde::{Deserialize, Serialize};

use super::settling::{Listing, Stamp};
use crate::{Profile, Result, RuntimeError};

/// What browsers and transfer programs call a file until they have all of it.
const UNFINISHED: [&str; 5] = ["part", "partial", "filepart", "download", "tmp"];

/// A file that a trigger has already answered.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub(super) struct SeenFile {
    stamp: Stamp,
    /// None if it could not be read.
    content: Option<State>,
}

pub(super) type Seen = BTreeMap<WorkspacePath, SeenFile>;

/// A file that is new, or has new content.
pub(super) struct Arrival {
    pub path: WorkspacePath,
    pub stamp: Stamp,
    /// The workflow and run that left it so; none for a person.
    pub writer: Option<(String, RunId)>,
}

/// The files that a trigger watches under this profile.
pub(super) fn watched(trigger: &FilesTrigger, profile: &Profile) -> Result<Glob> {
    if let Some(glob) = &trigger.glob {
        return Ok(glob.clone());
    }
    let folder = &profile.upload_dir;
    let pattern = if folder.is_root() { "**/*".to_owned() } else { format!("{}/**/*", Glob::escape(folder.as_str())) };
    Glob::new(&pattern).map_err(|error| RuntimeError::Invalid(format!("`{folder}` cannot be watched: {error}")))
}

pub(super) fn list(workspace: &Workspace, glob: &Glob) -> Result<Listing> {
    let stamped = |path: WorkspacePath| {
        let stamp = Stamp { size: workspace.metadata(&path)?.len(), changed: workspace.changed_at(&path)? };
        Some((path, stamp))
    };
    Ok(glob.find(workspace)?.into_iter().filter_map(stamped).collect())
}

pub(super) fn is_all_seen(seen: &Seen, listing: &Listing) -> bool {
    seen.iter().map(|(path, file)| (path, &file.stamp)).eq(listing)
}

/// `listing` with each file's content. Only files that differ from `before` are read.
pub(super) fn see(workspace: &Workspace, before: &Seen, listing: &Listing) -> Seen {
    let look = |(path, &stamp): (&WorkspacePath, &Stamp)| {
        let known = before.get(path).filter(|file| file.stamp == stamp).copied();
        (path.clone(), known.unwrap_or_else(|| SeenFile { stamp, content: workspace.state(path).ok() }))
    };
    listing.iter().map(look).collect()
}

/// The news in `after`. Content decides, so a file that was touched, or put back when a step failed, is none.
pub(super) fn between(before: &Seen, after: &Seen, history: &History) -> Vec<Arrival> {
    let arrival = |(path, file): (&WorkspacePath, &SeenFile)| {
        let last_write = history.of(path).last();
        let left = last_write.and_then(|write| if write.stands() { write.after } else { Some(write.before) });
        // A run may have moved it away, and a person brought it again, since the trigger last looked.
        let is_back = left == Some(State::Absent);
        let is_known = before
            .get(path)
            .is_some_and(|known| known.stamp == file.stamp || (known.content == file.content && !is_back));
        let is_unfinished = path.extension().is_some_and(|extension| UNFINISHED.contains(&extension.as_str()));
        let writer = last_write.filter(|_| left == file.content);
        (!is_known && !is_unfinished).then(|| Arrival {
            path: path.clone(),
            stamp: file.stamp,
            writer: writer.map(|write| (write.by.workflow.to_string(), write.run.to_string().into())),
        })
    };
    after.iter().filter_map(arrival).collect()
}
