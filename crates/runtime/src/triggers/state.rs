//! What a trigger remembers across restarts.

use cairn_language::Trigger;
use cairn_store::RunId;
use cairn_workspace::Workspace;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::arrivals::{self, Seen};
use crate::workflows::{Loaded, Source};
use crate::{Profile, Result};

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct State {
    pub source: Source,
    /// The definition's file as its user saw it when arming, if it is in the workspace.
    pub accepted: Option<cairn_workspace::State>,
    /// The [`subject`] that the rest was gathered for.
    pub subject: String,
    /// No tick up to this moment is due.
    pub handled: Timestamp,
    pub seen: Seen,
    /// The last run that arriving files started.
    pub last_run: Option<RunId>,
    /// How many of those in a row answered only what changed during the one before.
    pub echoes: usize,
}

impl State {
    /// The state of a trigger that answers only what happens after `now`. It blocks.
    pub fn new(trigger: &Trigger, loaded: &Loaded, workspace: &Workspace, now: Timestamp) -> Result<Self> {
        let seen = match trigger {
            Trigger::Files(files) => {
                let listing = arrivals::list(workspace, &arrivals::watched(files, &loaded.profile)?)?;
                arrivals::see(workspace, &Seen::new(), &listing)
            }
            Trigger::Schedule(_) | Trigger::Entity(_) => Seen::new(),
        };
        Ok(Self {
            source: loaded.source.clone(),
            accepted: definition(loaded, workspace)?,
            subject: subject(trigger, &loaded.profile)?,
            handled: now,
            seen,
            last_run: None,
            echoes: 0,
        })
    }
}

pub(super) fn definition(loaded: &Loaded, workspace: &Workspace) -> Result<Option<cairn_workspace::State>> {
    Ok(loaded.file.as_ref().map(|file| workspace.state(file)).transpose()?)
}

/// What a trigger looks at. When an edit changes this, the trigger forgets the past.
pub(super) fn subject(trigger: &Trigger, profile: &Profile) -> Result<String> {
    Ok(match trigger {
        Trigger::Schedule(schedule) => {
            format!("{} in {}", schedule.pattern(), schedule.zone().iana_name().unwrap_or_default())
        }
        Trigger::Files(files) => arrivals::watched(files, profile)?.as_str().to_owned(),
        Trigger::Entity(entity) => cairn_knowledge::entity_type_key(&entity.type_name),
    })
}
