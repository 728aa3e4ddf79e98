//! The tables of step names, kept beside the effects too.
//!
//! An effect is known by its step's name, and a step without a name of its own has only the one in these tables. People
//! may delete a journal, and the effects outlive it.

use super::Journal;
use crate::{Capabilities, Fields, StepError};

/// The names of a plan's steps.
pub(super) const NAMES: &str = "names.json";
/// The names of the calls that code makes.
pub(crate) const CALLS: &str = "calls.json";

impl Journal {
    /// Puts the tables back if they have been deleted.
    pub(crate) async fn recover_names(&self, keeper: &dyn Capabilities) -> Result<(), StepError> {
        if [NAMES, CALLS].iter().any(|name| self.workspace.metadata(&self.file(name)).is_some()) {
            return Ok(());
        }
        let tables = keeper.kept_names(&self.workflow).await?;
        for name in [NAMES, CALLS] {
            tables.get(name).map_or(Ok(()), |table| self.write_file(&self.file(name), table))?;
        }
        Ok(())
    }

    pub(crate) async fn keep_names(&self, keeper: &dyn Capabilities) {
        let table = |name: &'static str| Some((name.to_owned(), self.read_file(&self.file(name))?));
        let tables: Fields = [NAMES, CALLS].into_iter().filter_map(table).collect();
        if !tables.is_empty() {
            keeper.keep_names(&self.workflow, tables).await;
        }
    }
}
