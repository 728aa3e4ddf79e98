//! Whether a trigger that was armed may still start runs.

use std::time::Duration;

use cairn_language::{FilesTrigger, Trigger};
use cairn_store::triggers::Record;
use cairn_store::{items, users};

use super::state::{self, State};
use crate::models::ModelChoice;
use crate::runtime::blocking;
use crate::workflows::Loaded;
use crate::{ItemHandle, Result, Runtime, RuntimeError};

/// Short, since the person who copies the files is looking at the terminal.
const WATCH_SETTLE: Duration = Duration::from_secs(1);

pub(super) enum Standing {
    Ready(Box<Ready>),
    /// It waits, for this reason, until someone puts that right.
    Suspended(String),
    /// Its workflow is gone, or no longer declares it.
    Withdrawn,
}

pub(super) struct Ready {
    /// In the hands of the trigger's user.
    pub item: ItemHandle,
    pub loaded: Loaded,
    pub trigger: Trigger,
}

/// A workflow's triggers. A terminal that watches it also watches its upload folder, unless it names other files.
pub(super) fn triggers_of(loaded: &Loaded, is_watched: bool) -> Vec<Trigger> {
    let mut triggers = loaded.triggers().to_vec();
    if is_watched && !triggers.iter().any(|trigger| matches!(trigger, Trigger::Files(_))) {
        triggers.push(Trigger::Files(FilesTrigger { glob: None, settle: WATCH_SETTLE }));
    }
    triggers
}

impl Runtime {
    /// Reads the workflow and the rights of the trigger's user afresh.
    pub(super) async fn standing(&self, record: &Record, state: &State) -> Result<Standing> {
        let Record { item, workflow, user, kind, armed, .. } = record.clone();
        let (name, id) = (user.clone(), workflow.clone());
        let known = self.database().read(move |connection| {
            let Some(actor) = users::actor(connection, &name)? else { return Ok(None) };
            let editor = items::editor(connection, &item, &id)?.filter(|editor| *editor != name);
            Ok::<_, RuntimeError>(items::find_for(connection, &actor, &item)?.map(|item| (actor, item, editor)))
        });
        let Some((actor, item, other_editor)) = known.await? else {
            return Ok(Standing::Suspended(format!("`{user}` may no longer use this item; arm it as another user")));
        };
        if item.closed {
            return Ok(Standing::Suspended("this item is closed; reopen it".to_owned()));
        }
        let (item, source, accepted) = (self.handle(actor, item), state.source.clone(), state.accepted);
        let reading = blocking(move || {
            let (workspace, profile) = (item.workspace()?, item.profile()?);
            let models = ModelChoice::of(item.runtime.settings()).names();
            let loaded = match Loaded::from_source(&source, &workspace, &profile, &models) {
                Err(RuntimeError::NotFound(_)) => return Ok(Standing::Withdrawn),
                loaded => loaded?,
            };
            let declared = triggers_of(&loaded, !armed).into_iter().find(|trigger| trigger.kind() == kind);
            let Some(trigger) = declared.filter(|_| loaded.id == workflow) else { return Ok(Standing::Withdrawn) };
            if let Some(editor) = other_editor.filter(|_| !loaded.trusted)
                && state::definition(&loaded, &workspace)? != accepted
            {
                let reason =
                    format!("`{editor}` has edited the workflow since `{user}` armed it; read it, and arm it again");
                return Ok(Standing::Suspended(reason));
            }
            Ok(Standing::Ready(Box::new(Ready { item, loaded, trigger })))
        });
        Ok(reading.await.unwrap_or_else(|error| Standing::Suspended(error.to_string())))
    }
}
