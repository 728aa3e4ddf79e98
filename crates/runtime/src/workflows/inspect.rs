//! Compiling workflows just as a run would, for their authors, without opening the records.

use std::sync::Arc;

use cairn_language::{Diagnostic, Environment, Plan, Severity};
use cairn_workspace::{Workspace, WorkspacePath};

use super::code::Code;
use super::{Loaded, Source, available};
use crate::apps::{DEFAULT_PROFILE, FOLDER_APP, ProfileWorkflow};
use crate::{Apps, Origin, Profile, Result, RuntimeError, WorkflowName};

/// A workflow and all that is wrong with it.
#[derive(Debug, Clone)]
pub struct Inspection {
    /// Its file, as people know it.
    pub origin: String,
    /// Its text, for [`Diagnostic::render`].
    pub source_text: Arc<str>,
    /// Its errors and warnings.
    pub problems: Vec<Diagnostic>,
    /// Its compiled form; none if it has errors or is written as code.
    pub plan: Option<Arc<Plan>>,
}

impl Inspection {
    /// What a run's refusal says about its definition; or the error back, if it is about something else.
    pub fn of_refusal(error: RuntimeError) -> Result<Self> {
        match error {
            RuntimeError::Definition { origin, source_text, problems } => {
                Ok(Self { origin, source_text: source_text.into(), problems, plan: None })
            }
            other => Err(other),
        }
    }

    /// A file that cannot be read is a problem of that file alone, which must not hide those of others.
    fn of(origin: String, loaded: Result<Loaded>) -> Result<Self> {
        match loaded {
            Ok(Loaded { source_text, mut warnings, plan, code, .. }) => {
                warnings.extend(code.iter().flat_map(Code::check));
                Ok(Self { origin, source_text, problems: warnings, plan })
            }
            Err(error @ (RuntimeError::Invalid(_) | RuntimeError::File(_))) => {
                Ok(Self::unusable(origin, error.to_string()))
            }
            Err(error) => Ok(Self { origin, ..Self::of_refusal(error)? }),
        }
    }

    fn unusable(origin: String, message: String) -> Self {
        Self {
            origin,
            source_text: "".into(),
            problems: vec![Diagnostic::at(Severity::Error, "", 1, 1, message)],
            plan: None,
        }
    }
}

impl Apps {
    fn folder_profile(&self) -> Result<Profile> {
        self.profile(FOLDER_APP, DEFAULT_PROFILE)
    }

    /// The ceilings of a workflow in the `.workflows/` of a user's own folder.
    pub fn folder_environment(&self) -> Result<Environment> {
        Ok(self.folder_profile()?.environment("", &self.models, false))
    }

    /// One workflow, as a run in the user's own `folder` would find it.
    pub fn inspect(&self, folder: &Workspace, workflow: &WorkflowName) -> Result<Inspection> {
        let profile = self.folder_profile()?;
        let source = workflow.locate(folder, &profile)?;
        let origin = match &source {
            Source::Item(id) => format!("{}/{id}.json", WorkspacePath::DEFINITIONS),
            Source::File { path, .. } => path.strip_prefix(folder.root()).unwrap_or(path).display().to_string(),
        };
        Inspection::of(origin, Loaded::from_source(&source, folder, &profile, &self.models))
    }

    /// Every workflow in the `.workflows/` of the user's own `folder`.
    pub fn inspect_own(&self, folder: &Workspace) -> Result<Vec<Inspection>> {
        let own =
            available(folder, &self.folder_profile()?)?.into_iter().filter(|(_, origin)| *origin == Origin::Workspace);
        own.map(|(id, _)| self.inspect(folder, &WorkflowName::Id(id))).collect()
    }

    /// Every workflow of the operator's profiles, and every app or profile that is broken.
    pub fn inspect_profiles(&self) -> Result<Vec<Inspection>> {
        let listing = self.list()?;
        let mut inspections: Vec<_> =
            listing.broken.into_iter().map(|broken| Inspection::unusable(broken.name, broken.error)).collect();
        for app in listing.apps {
            for name in app.profile_names()? {
                match self.profile(&app.slug, &name) {
                    Ok(profile) => inspections.extend(self.inspect_profile(&profile)?),
                    Err(error) => {
                        inspections.push(Inspection::unusable(format!("{}/{name}", app.slug), error.to_string()))
                    }
                }
            }
        }
        Ok(inspections)
    }

    fn inspect_profile(&self, profile: &Profile) -> Result<Vec<Inspection>> {
        let files = profile.workflows.iter().filter_map(|(id, workflow)| match workflow {
            ProfileWorkflow::BuiltIn(_) | ProfileWorkflow::Program(_) => None,
            ProfileWorkflow::Definition(path) | ProfileWorkflow::Script(path) => Some((id, path.display().to_string())),
        });
        files.map(|(id, origin)| Inspection::of(origin, Loaded::from_profile(profile, id, &self.models))).collect()
    }
}
