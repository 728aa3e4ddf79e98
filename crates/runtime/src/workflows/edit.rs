//! A definition in an editor.

use cairn_language::{Diagnostic, compile};
use cairn_workspace::{Fingerprint, WorkspacePath};

use super::{Inspection, defined_by};
use crate::models::ModelChoice;
use crate::runtime::blocking;
use crate::{ItemHandle, Result, RuntimeError, WorkflowName};

/// A definition's text, whether or not it compiles.
#[derive(Debug, Clone)]
pub struct Definition {
    /// Its text.
    pub source: String,
    /// The hash of the item's own file; none if it is the profile's.
    pub version: Option<Fingerprint>,
}

fn file_of(id: &str) -> Result<WorkspacePath> {
    let path = WorkspacePath::new(&format!("{}/{id}.json", WorkspacePath::DEFINITIONS)).ok();
    path.filter(|path| defined_by(path).is_some()).ok_or_else(|| {
        RuntimeError::BadRequest(format!("`{id}` cannot name a workflow; use letters, digits, `-` and `_`"))
    })
}

impl ItemHandle {
    /// The definition that an id means here.
    pub async fn definition(&self, id: &str) -> Result<Definition> {
        let (this, id, file) = (self.clone(), id.to_owned(), file_of(id)?);
        blocking(move || {
            let workspace = this.workspace()?;
            // The hash first: a save between the two reads then causes a refusal, never a loss.
            let version = workspace.state(&file)?.content();
            let source = match this.load(&workspace, &WorkflowName::Id(id.clone())) {
                Ok(loaded) if loaded.plan.is_none() => {
                    return Err(RuntimeError::Invalid(format!(
                        "`{id}` is written as code, and is edited in its profile"
                    )));
                }
                Ok(loaded) => loaded.source_text,
                Err(error) => Inspection::of_refusal(error)?.source_text,
            };
            Ok(Definition { source: source.to_string(), version })
        })
        .await
    }

    /// The errors and warnings that a text would have as the item's own workflow `id`.
    pub async fn check_definition(&self, id: &str, source: &str) -> Result<Vec<Diagnostic>> {
        let (this, id, source) = (self.clone(), id.to_owned(), source.to_owned());
        blocking(move || {
            let environment =
                this.profile()?.environment(&id, &ModelChoice::of(this.runtime.settings()).names(), false);
            Ok(compile(&source, &environment).map_or_else(|problems| problems, |compiled| compiled.warnings))
        })
        .await
    }

    /// Saves the item's own workflow `id`, as [`save_file`](Self::save_file) does.
    pub async fn save_definition(&self, id: &str, source: &str, version: Option<Fingerprint>) -> Result<()> {
        self.save_file(file_of(id)?.as_str(), source.as_bytes(), version).await
    }
}
