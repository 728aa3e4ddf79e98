//! Workflows to start from. A template is copied into a workspace, and is never read again on its behalf.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::{fs, io};

use cairn_language::{Diagnostic, Environment, Plan, compile};
use cairn_workspace::{FileError, PathError, Workspace, WorkspacePath, decode_text};
use serde::Serialize;
use utoipa::ToSchema;

use crate::models::ModelChoice;
use crate::runtime::blocking;
use crate::{ItemHandle, RuntimeError};

macro_rules! examples {
    ($($name:literal),*) => {
        [$(($name, include_str!(concat!("../../../examples/", $name, "/workflow.json")))),*]
    };
}

const BUILT_IN: [(&str, &str); 4] = examples!["image-to-knowledge", "intake", "long-digest", "weekly-report"];

/// The definitions on offer, by name.
#[derive(Debug, Clone)]
pub struct Templates(BTreeMap<String, Result<Cow<'static, str>, String>>);

/// A template, as it would fare under one profile.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, ToSchema)]
pub struct Template {
    /// Its name, which a copy gets as its id.
    pub name: String,
    /// What people see.
    pub title: String,
    /// What it is for.
    pub description: Option<String>,
    /// What to prepare before a run.
    pub hint: Option<String>,
    /// Whether the profile can run it.
    pub compatible: bool,
    /// Why it cannot.
    pub problems: Vec<String>,
}

/// Why a template was not copied.
#[derive(Debug, thiserror::Error)]
#[expect(missing_docs, reason = "each variant's description covers its fields")]
pub enum TemplateError {
    /// No template has the name.
    #[error("there is no template `{name}`; choose from {}", .known.join(", "))]
    Unknown { name: String, known: Vec<String> },
    /// The workspace has a workflow of that name, which someone may have changed.
    #[error("`{0}` exists already, and overwriting it would lose any changes made to it")]
    Conflict(WorkspacePath),
    /// The profile cannot run it.
    #[error("the template `{name}` cannot run here: {}", .problems.join("; "))]
    Incompatible { name: String, problems: Vec<String> },
    /// The operator's folder cannot be listed.
    #[error("the folder of templates `{}` cannot be read: {cause}", .folder.display())]
    Folder { folder: PathBuf, cause: io::Error },
    /// Its name cannot be that of a file.
    #[error(transparent)]
    Path(#[from] PathError),
    /// The copy could not be written.
    #[error(transparent)]
    File(#[from] FileError),
}

impl Templates {
    /// The built-in templates, and each `NAME.json` or `NAME/workflow.json` of an operator's `folder`, which wins over
    /// a built-in one of its name.
    pub fn load(folder: Option<&Path>) -> Result<Self, TemplateError> {
        let mut templates = Self(BUILT_IN.iter().map(|&(name, source)| (name.to_owned(), Ok(source.into()))).collect());
        if let Some(folder) = folder {
            templates.add(folder).map_err(|cause| TemplateError::Folder { folder: folder.to_owned(), cause })?;
        }
        Ok(templates)
    }

    /// A file that cannot be read is listed with the cause, so that it neither hides the others nor is missed.
    fn add(&mut self, folder: &Path) -> io::Result<()> {
        for entry in fs::read_dir(folder)? {
            let entry = entry?;
            let name = entry.file_name().to_string_lossy().into_owned();
            let (name, file) = match name.strip_suffix(".json") {
                Some(stem) => (stem, entry.path()),
                None => (&*name, entry.path().join("workflow.json")),
            };
            if !name.starts_with('.') && file.is_file() {
                let source = fs::read(&file).map_err(|cause| cause.to_string()).and_then(|bytes| {
                    decode_text(&bytes).map(|text| text.into_owned().into()).map_err(|cause| cause.to_string())
                });
                self.0.insert(name.to_owned(), source.map_err(|cause| format!("its file cannot be read: {cause}")));
            }
        }
        Ok(())
    }

    /// Every template, those that `environment` cannot run included.
    pub fn list(&self, environment: &Environment) -> Vec<Template> {
        self.0.iter().map(|(name, source)| describe(name, source, environment)).collect()
    }

    /// Writes the template to `.workflows/NAME.json`, and gives that path.
    pub fn copy(
        &self,
        name: &str,
        workspace: &Workspace,
        environment: &Environment,
        overwrite: bool,
    ) -> Result<(WorkspacePath, Template), TemplateError> {
        let unknown = || TemplateError::Unknown { name: name.to_owned(), known: self.0.keys().cloned().collect() };
        let source = self.0.get(name).ok_or_else(unknown)?;
        let template = describe(name, source, environment);
        let (Ok(source), true) = (source, template.compatible) else {
            return Err(TemplateError::Incompatible { name: template.name, problems: template.problems });
        };
        let path = WorkspacePath::new(&format!("{}/{name}.json", WorkspacePath::DEFINITIONS))?;
        if !overwrite && workspace.metadata(&path).is_some() {
            return Err(TemplateError::Conflict(path));
        }
        workspace.write(&path, source.as_bytes())?;
        Ok((path, template))
    }
}

impl ItemHandle {
    /// Every template, as it would fare under this item's profile.
    pub async fn templates(&self) -> crate::Result<Vec<Template>> {
        let this = self.clone();
        blocking(move || this.on_offer().map(|(templates, environment)| templates.list(&environment))).await
    }

    /// Copies a template into the workspace, with this user as its last editor, and gives its path.
    pub async fn copy_template(&self, name: &str, overwrite: bool) -> crate::Result<WorkspacePath> {
        let (this, name) = (self.clone(), name.to_owned());
        let copying = async move {
            let (hold, _) = this.hold_at_rest().await?;
            let (item, workspace) = (this.clone(), hold.workspace.clone());
            let path = blocking(move || {
                let (templates, environment) = item.on_offer()?;
                let (path, _) = templates.copy(&name, &workspace, &environment, overwrite)?;
                workspace.sync()?;
                Ok(path)
            });
            let path = path.await?;
            this.under(&hold).note_change([path.clone()]).await.map(|()| path)
        };
        self.runtime.uninterrupted(copying).await
    }

    fn on_offer(&self) -> crate::Result<(Templates, Environment)> {
        let settings = self.runtime.settings();
        let environment = self.profile()?.environment("", &ModelChoice::of(settings).names(), false);
        Ok((Templates::load(settings.templates.as_deref())?, environment))
    }
}

impl From<TemplateError> for RuntimeError {
    fn from(error: TemplateError) -> Self {
        match error {
            TemplateError::Unknown { .. } => Self::NotFound(error.to_string()),
            TemplateError::Conflict(_) => Self::Conflict(error.to_string()),
            TemplateError::Incompatible { .. } => Self::Invalid(error.to_string()),
            TemplateError::Folder { .. } => Self::Unavailable(error.to_string()),
            TemplateError::Path(error) => error.into(),
            TemplateError::File(error) => error.into(),
        }
    }
}

fn describe(name: &str, source: &Result<Cow<'static, str>, String>, environment: &Environment) -> Template {
    // A copy is a workspace's own workflow, which is never trusted.
    let compiled_in = |environment: Environment| -> Result<Plan, Vec<String>> {
        let environment = Environment { trusted: false, default_id: name.to_owned(), ..environment };
        let source = source.as_ref().map_err(|cause| vec![cause.clone()])?;
        let sentences =
            |problems: Vec<Diagnostic>| problems.into_iter().map(|problem| problem.message).collect::<Vec<_>>();
        Ok(compile(source, &environment).map_err(sentences)?.plan)
    };
    let (plan, mut problems) = match compiled_in(environment.clone()) {
        Ok(plan) => (Some(plan), Vec::new()),
        Err(problems) => (compiled_in(Environment::new(name)).ok(), problems),
    };
    if let Some(plan) = plan.as_ref().filter(|plan| plan.id != name) {
        problems.push(format!("its id is `{}`, which is not its name; remove `id` from it", plan.id));
    }
    let (title, description, hint) =
        plan.map_or((name.to_owned(), None, None), |plan| (plan.title, plan.description, plan.hint));
    Template { name: name.to_owned(), title, description, hint, compatible: problems.is_empty(), problems }
}
