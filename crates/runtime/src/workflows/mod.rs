//! Finding the workflow that a name means, and making it ready to walk.

mod code;
mod edit;
mod inspect;
mod load;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use cairn_engine::Journal;
use cairn_language::{Phase, Plan};
use cairn_workspace::{Workspace, WorkspacePath};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

pub use self::edit::Definition;
pub use self::inspect::Inspection;
pub(crate) use self::load::Loaded;
use crate::models::ModelChoice;
use crate::runtime::blocking;
use crate::{ItemHandle, Profile, Result, RuntimeError};

/// How a caller names a workflow.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub enum WorkflowName {
    /// The item's one workflow.
    #[default]
    Only,
    /// The workspace's workflow of this id, or else the profile's.
    Id(String),
    /// A file of the host, which is trusted unless it lies in a `.workflows` folder. Only the command line names one.
    File(PathBuf),
}

/// Where a run's workflow is read from on each pass.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Source {
    /// The workspace's workflow of this id, or else the profile's.
    Item(String),
    File {
        path: PathBuf,
        trusted: bool,
    },
}

/// Whose a workflow is.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Origin {
    /// The profile's.
    Profile,
    /// The item's own, in `.workflows/`.
    Workspace,
}

/// What is known of a workflow before it runs.
#[derive(Debug, Clone, Serialize, ToSchema)]
pub struct Manifest {
    /// What a trigger calls it.
    pub id: String,
    /// What people call it.
    pub title: String,
    /// What it is for.
    pub description: Option<String>,
    /// A short label for lists.
    pub tag: Option<String>,
    /// What to prepare before running it.
    pub hint: Option<String>,
    /// Its phases, in order.
    #[schema(value_type = Vec<Object>)]
    pub phases: Vec<Phase>,
    /// The file that holds its inputs.
    #[schema(value_type = String)]
    pub input_json: WorkspacePath,
    /// Whose it is.
    pub origin: Origin,
    /// Why it cannot run.
    pub error: Option<String>,
}

impl Manifest {
    fn of(id: &str, origin: Origin, profile: &Profile, loaded: Result<Loaded>) -> Self {
        let error = loaded.as_ref().err().map(ToString::to_string);
        let (title, description, tag, hint) = match &loaded {
            Ok(Loaded { plan: Some(plan), .. }) => (Some(&plan.title), &plan.description, &plan.tag, &plan.hint),
            Ok(Loaded { code: Some(code), .. }) => {
                let declared = code.program.manifest();
                (declared.title.as_ref(), &declared.description, &declared.tag, &declared.hint)
            }
            _ => (None, &None, &None, &None),
        };
        Self {
            id: id.to_owned(),
            title: title.map_or(id, String::as_str).to_owned(),
            description: description.clone(),
            tag: tag.clone(),
            hint: hint.clone(),
            phases: loaded.as_ref().map(|loaded| loaded.workflow.phases()).unwrap_or_default(),
            input_json: loaded.as_ref().map_or(profile, |loaded| &loaded.profile).input_file.clone(),
            origin,
            error,
        }
    }
}

impl Profile {
    pub(crate) fn manifests(&self, models: &[String]) -> Vec<Manifest> {
        let manifest = |id: &String| Manifest::of(id, Origin::Profile, self, Loaded::from_profile(self, id, models));
        self.workflows.keys().map(manifest).collect()
    }
}

/// The id of the workspace workflow that this file is, if it is one.
pub(crate) fn defined_by(path: &WorkspacePath) -> Option<&str> {
    let is_definition = path.parent()?.as_str().eq_ignore_ascii_case(WorkspacePath::DEFINITIONS);
    path.name().strip_suffix(".json").filter(|_| is_definition && !path.name().starts_with('.'))
}

/// The item's workflows by id. The workspace's shadow the profile's.
fn available(workspace: &Workspace, profile: &Profile) -> Result<BTreeMap<String, Origin>> {
    let own = match workspace.list(&WorkspacePath::new(WorkspacePath::DEFINITIONS)?) {
        Err(error) if error.is_missing() => Vec::new(),
        children => children?,
    };
    let own = own.iter().filter_map(|child| Some((defined_by(&child.path)?.to_owned(), Origin::Workspace)));
    Ok(profile.workflows.keys().map(|id| (id.clone(), Origin::Profile)).chain(own).collect())
}

fn choices(available: &BTreeMap<String, Origin>) -> String {
    if available.is_empty() {
        return "add one as `.workflows/ID.json`".to_owned();
    }
    format!("choose from {}", available.keys().map(|id| format!("`{id}`")).collect::<Vec<_>>().join(", "))
}

impl WorkflowName {
    pub(crate) fn locate(&self, workspace: &Workspace, profile: &Profile) -> Result<Source> {
        match self {
            Self::Id(id) => Ok(Source::Item(id.clone())),
            Self::File(path) => locate_file(path, workspace),
            Self::Only => {
                let available = available(workspace, profile)?;
                match Vec::from_iter(available.keys())[..] {
                    [only] => Ok(Source::Item(only.clone())),
                    [] => Err(RuntimeError::NotFound(format!("there is no workflow here; {}", choices(&available)))),
                    _ => Err(RuntimeError::BadRequest(format!("name the workflow; {}", choices(&available)))),
                }
            }
        }
    }
}

fn locate_file(named: &Path, workspace: &Workspace) -> Result<Source> {
    let path = named.canonicalize().map_err(RuntimeError::host(named))?;
    if let Some(id) = workspace.relative(&path).as_ref().and_then(defined_by) {
        return Ok(Source::Item(id.to_owned()));
    }
    let named = std::path::absolute(named).map_err(RuntimeError::host(named))?;
    let is_definitions = |part: &std::ffi::OsStr| part.eq_ignore_ascii_case(WorkspacePath::DEFINITIONS);
    let trusted = !named.iter().chain(&path).any(is_definitions);
    Ok(Source::File { path, trusted })
}

impl ItemHandle {
    /// The workflows that can be named here, by id.
    pub async fn workflows(&self) -> Result<Vec<Manifest>> {
        let this = self.clone();
        blocking(move || {
            let (workspace, profile) = (this.workspace()?, this.profile()?);
            let models = ModelChoice::of(this.runtime.settings()).names();
            let manifest = |(id, origin): (String, Origin)| {
                let loaded = Loaded::from_source(&Source::Item(id.clone()), &workspace, &profile, &models);
                Manifest::of(&id, origin, &profile, loaded)
            };
            Ok(available(&workspace, &profile)?.into_iter().map(manifest).collect())
        })
        .await
    }

    /// The compiled form of a workflow; none if it is written as code.
    pub async fn plan(&self, workflow: WorkflowName) -> Result<Option<Arc<Plan>>> {
        let this = self.clone();
        blocking(move || Ok(this.load(&*this.workspace()?, &workflow)?.plan)).await
    }

    /// The journal of a workflow.
    pub async fn journal(&self, workflow: WorkflowName) -> Result<Journal> {
        let this = self.clone();
        blocking(move || {
            let workspace = this.workspace()?;
            let id = this.load(&workspace, &workflow)?.id;
            Ok(Journal::open(workspace, &id)?)
        })
        .await
    }

    /// Reads and compiles a workflow for a new run. It blocks.
    pub(crate) fn load(&self, workspace: &Workspace, workflow: &WorkflowName) -> Result<Loaded> {
        let (profile, models) = (self.profile()?, ModelChoice::of(self.runtime.settings()).names());
        Loaded::from_source(&workflow.locate(workspace, &profile)?, workspace, &profile, &models)
    }
}
