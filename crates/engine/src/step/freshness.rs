//! Whether an entry may be reused. The code that decides is the code that explains.

use std::fmt;

use cairn_workspace::{Glob, State, WorkspacePath, Writer};

use super::Work;
use crate::ledger::{Output, Position};
use crate::pass::Shared;
use crate::{Entry, Ingredients, Seen, StepError};

/// Why a step must execute.
pub(super) enum Stale {
    New,
    Invalidated,
    FailedBefore,
    Ingredients(Vec<String>),
    Revised,
    Uncached,
    Untraced,
    Misfit,
    Shifted,
    Changed(WorkspacePath),
    Appeared(WorkspacePath),
    Vanished(WorkspacePath),
    Listing(WorkspacePath),
    Matches(String),
    Resource(String),
    OutputDeleted(WorkspacePath),
    OutputBack(WorkspacePath),
    OutputTorn(WorkspacePath),
    OutputOverwritten(WorkspacePath, Writer),
    EffectGone,
}

impl fmt::Display for Stale {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::New => write!(out, "it has no entry yet"),
            Self::Invalidated => write!(out, "it is to be redone"),
            Self::FailedBefore => write!(out, "it failed last time"),
            Self::Ingredients(names) if names.is_empty() => write!(out, "its definition changed"),
            Self::Ingredients(names) => write!(out, "its {} changed", names.join(" and ")),
            Self::Revised => write!(out, "a reviewer asked for a revision"),
            Self::Uncached => write!(out, "it is not cached from run to run"),
            Self::Untraced => write!(out, "what it used could not be traced"),
            Self::Misfit => write!(out, "its edited result does not fit its outputs"),
            Self::Shifted => write!(out, "its item has moved, and another stands in its position"),
            Self::Changed(path) => write!(out, "`{path}` changed"),
            Self::Appeared(path) => write!(out, "`{path}` appeared"),
            Self::Vanished(path) => write!(out, "`{path}` was deleted"),
            Self::Listing(folder) => write!(out, "the names in `{folder}` changed"),
            Self::Matches(pattern) => write!(out, "other files match `{pattern}`"),
            Self::Resource(name) => write!(out, "{name} changed"),
            Self::OutputDeleted(path) => write!(out, "its output `{path}` was deleted"),
            Self::OutputBack(path) => write!(out, "`{path}`, which it removed, is back"),
            Self::OutputTorn(path) => write!(out, "its output `{path}` did not reach the disk whole"),
            Self::OutputOverwritten(path, by) => {
                write!(out, "its output `{path}` was also written by `{}` of `{}`", by.step, by.workflow)
            }
            Self::EffectGone => write!(out, "its effect no longer exists"),
        }
    }
}

/// One step, asking about its entry.
pub(super) struct Question<'a, W> {
    pub pass: &'a Shared,
    pub position: &'a Position,
    pub ingredients: &'a Ingredients,
    pub work: &'a W,
}

impl<W: Work> Question<'_, W> {
    /// The first reason, if any, why `entry` cannot be reused.
    pub async fn stale(&self, entry: &Entry) -> Result<Option<Stale>, StepError> {
        let (policy, is_this_run) = (self.work.policy(), entry.run == self.pass.run.id);
        if policy.revisions > entry.answered.filter(|_| is_this_run).unwrap_or(0) {
            return Ok(Some(Stale::Revised));
        }
        if let Some(reason) = self.stale_inputs(entry).await?.or_else(|| self.stale_output(entry)) {
            return Ok(Some(reason));
        }
        Ok(match () {
            () if !policy.cache && !is_this_run => Some(Stale::Uncached),
            () if entry.untraced && !is_this_run => Some(Stale::Untraced),
            () if is_this_run && self.has_shifted(entry) => Some(Stale::Shifted),
            () if !self.work.accepts(&entry.result) => Some(Stale::Misfit),
            () if !self.work.still_holds(&self.pass.services, &entry.result).await? => Some(Stale::EffectGone),
            () => None,
        })
    }

    fn has_shifted(&self, entry: &Entry) -> bool {
        self.position.element.as_ref().is_some_and(|element| element.has_lost(self.pass, &entry.seats))
    }

    /// The first thing that the step was given or used, and that has changed since.
    pub async fn stale_inputs(&self, entry: &Entry) -> Result<Option<Stale>, StepError> {
        if entry.hash != self.ingredients.hash() {
            return Ok(Some(Stale::Ingredients(self.ingredients.changed_since(entry))));
        }
        if let Some(reason) = self.stale_files(entry) {
            return Ok(Some(reason));
        }
        for (name, version) in &entry.used.resources {
            if self.pass.resource_version(self.position, name).await? != *version {
                return Ok(Some(Stale::Resource(name.clone())));
            }
        }
        Ok(None)
    }

    /// A file that cannot be examined counts as changed; executing the step will say what is wrong with it.
    fn stale_files(&self, entry: &Entry) -> Option<Stale> {
        let (pass, position, used) = (self.pass, self.position, &entry.used);
        let matches = |pattern: &str| Some(pass.glob_version(position, &Glob::new(pattern).ok()?).ok()?.1);
        (used.reads.iter().find_map(|(path, seen)| self.stale_read(path, *seen)))
            .or_else(|| {
                let mut listed = used.listed.iter();
                let (folder, _) =
                    listed.find(|(folder, names)| pass.ledger.listing(position, folder).ok() != Some(**names))?;
                Some(Stale::Listing(folder.clone()))
            })
            .or_else(|| {
                let (pattern, _) = used.globs.iter().find(|(pattern, names)| matches(pattern) != Some(**names))?;
                Some(Stale::Matches(pattern.clone()))
            })
            .or_else(|| {
                let (path, _) = used.profile.iter().find(|(path, version)| pass.profile_version(path) != **version)?;
                Some(Stale::Resource(format!("the profile's `{path}`")))
            })
    }

    fn stale_read(&self, path: &WorkspacePath, seen: Seen) -> Option<Stale> {
        const ABSENT: Seen = Seen::Content(State::Absent);
        let now = match seen {
            Seen::Size(_) | Seen::Content(State::Absent | State::Folder) => self.pass.ledger.probe(self.position, path),
            Seen::Content(_) => self.pass.ledger.view(self.position, path).map(Seen::Content),
        };
        match (seen, now.ok()) {
            (seen, now) if now == Some(seen) => None,
            (ABSENT, _) => Some(Stale::Appeared(path.clone())),
            (_, Some(ABSENT)) => Some(Stale::Vanished(path.clone())),
            _ => Some(Stale::Changed(path.clone())),
        }
    }

    fn stale_output(&self, entry: &Entry) -> Option<Stale> {
        entry.wrote.iter().find_map(|(path, left)| {
            let reason = match self.pass.ledger.output(self.position, path, *left) {
                Ok(Output::Intact | Output::Shelved) => return None,
                Ok(Output::Overwritten(by)) => return Some(Stale::OutputOverwritten(path.clone(), by)),
                Ok(Output::Changed(State::Absent)) => Stale::OutputDeleted,
                Ok(Output::Changed(_)) if !left.exists() => Stale::OutputBack,
                Ok(Output::Changed(now)) if is_torn(self.pass, entry, path, now) => Stale::OutputTorn,
                Ok(Output::Changed(_)) => return None,
                Err(_) => Stale::Changed,
            };
            Some(reason(path.clone()))
        })
    }
}

/// A file that differs from what was written, although nothing has touched it since, lost data in a power cut. So did
/// one that turns up empty in the very run that wrote it, whatever timestamp the repair of the disk gave it.
pub(super) fn is_torn(pass: &Shared, entry: &Entry, path: &WorkspacePath, now: State) -> bool {
    let untouched =
        pass.workspace.changed_at(path).zip(entry.written_at).is_some_and(|(changed, written)| changed <= written);
    untouched || (entry.run == pass.run.id && matches!(now, State::File { size: 0, .. }))
}
