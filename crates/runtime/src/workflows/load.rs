//! From a workflow's source to something that the engine can walk.

use std::fs::File;
use std::io::Read;
use std::path::Path;
use std::sync::Arc;

use cairn_engine::Workflow;
use cairn_language::{Compiled, Diagnostic, Plan, Trigger, compile};
use cairn_workspace::{Workspace, WorkspacePath, decode_text};

use super::code::Code;
use super::{Source, available, choices, defined_by};
use crate::apps::{ProfileWorkflow, SCRIPT};
use crate::{Profile, Result, RuntimeError};

/// Enough of a file to hold the largest definition in any encoding. The compiler states the limit itself.
const LONGEST_READ: u64 = 4 * cairn_language::limits::DEFINITION_BYTES as u64;

/// A workflow, and the profile that it was compiled under.
#[derive(Clone)]
pub(crate) struct Loaded {
    /// Names the workflow in runs, and its journal.
    pub id: String,
    pub source: Source,
    pub workflow: Arc<dyn Workflow>,
    /// None for a workflow written as code.
    pub plan: Option<Arc<Plan>>,
    /// None for a definition.
    pub code: Option<Code>,
    /// Whether it comes from the operator, and not from whoever can write to the workspace.
    pub trusted: bool,
    /// Its own file, if that lies in the workspace.
    pub file: Option<WorkspacePath>,
    /// Its file, as people know it.
    pub origin: String,
    pub source_text: Arc<str>,
    pub warnings: Vec<Diagnostic>,
    pub profile: Profile,
}

impl Loaded {
    pub fn triggers(&self) -> &[Trigger] {
        let declared = self.plan.as_ref().map(|plan| &plan.triggers).or(self.code.as_ref().map(|code| &code.triggers));
        declared.map_or(&[], Vec::as_slice)
    }

    pub fn from_source(source: &Source, workspace: &Workspace, profile: &Profile, models: &[String]) -> Result<Self> {
        let compiler = Compiler { source, profile, models };
        match source {
            Source::File { path, trusted } => {
                let origin = path.strip_prefix(workspace.root()).unwrap_or(path).display().to_string();
                if path.extension().is_some_and(|extension| extension == "py") {
                    return Self::from_named_script(path, &id_of_file(path), (source, origin), workspace, profile);
                }
                let file = File::open(path).map_err(RuntimeError::host(path))?;
                let mut loaded = compiler.compile(&id_of_file(path), &origin, file, *trusted)?;
                loaded.id = loaded.plan.as_ref().map_or(loaded.id, |plan| plan.id.clone());
                Ok(Self { file: workspace.relative(path), ..loaded })
            }
            Source::Item(id) => {
                let own = WorkspacePath::new(&format!("{}/{id}.json", WorkspacePath::DEFINITIONS)).ok();
                match own.filter(|path| !id.contains('/') && workspace.metadata(path).is_some()) {
                    Some(ref path) if let Some(id) = defined_by(path) => {
                        let loaded = compiler.compile(id, path.as_str(), workspace.open_file(path)?.0, false)?;
                        Ok(Self { file: Some(path.clone()), ..loaded })
                    }
                    _ if profile.workflows.contains_key(id) => Self::from_profile(profile, id, models),
                    _ => Err(RuntimeError::NotFound(format!(
                        "there is no workflow `{id}`; {}",
                        choices(&available(workspace, profile)?)
                    ))),
                }
            }
        }
    }

    /// The profile must have a workflow of this id.
    pub(super) fn from_profile(profile: &Profile, id: &str, models: &[String]) -> Result<Self> {
        let compiler = Compiler { source: &Source::Item(id.to_owned()), profile, models };
        let origin = format!("`{id}` of the profile `{}`", profile.name);
        match &profile.workflows[id] {
            ProfileWorkflow::BuiltIn(text) => compiler.compile(id, &origin, text.as_bytes(), true),
            ProfileWorkflow::Program(program) => Self::from_program(program, compiler.source.clone(), origin, profile),
            ProfileWorkflow::Script(path) => {
                Self::from_script((path, profile.folder.as_deref()), id, compiler.source.clone(), origin, profile)
            }
            ProfileWorkflow::Definition(path) => {
                compiler.compile(id, &origin, File::open(path).map_err(RuntimeError::host(path))?, true)
            }
        }
    }
}

/// `intake.json`, `intake/workflow.json` and `intake/run.py` are all `intake`, unless they say otherwise.
fn id_of_file(path: &Path) -> String {
    let name = path
        .file_stem()
        .filter(|stem| *stem != "workflow" && !path.ends_with(SCRIPT))
        .or_else(|| path.parent()?.file_name());
    name.map_or("workflow".into(), |name| name.to_string_lossy().into_owned())
}

struct Compiler<'a> {
    source: &'a Source,
    profile: &'a Profile,
    models: &'a [String],
}

impl Compiler<'_> {
    fn compile(&self, id: &str, origin: &str, content: impl Read, trusted: bool) -> Result<Loaded> {
        let unreadable =
            |cause: &dyn std::fmt::Display| RuntimeError::Invalid(format!("{origin} cannot be read: {cause}"));
        let mut bytes = Vec::new();
        content.take(LONGEST_READ).read_to_end(&mut bytes).map_err(|error| unreadable(&error))?;
        if bytes.len() as u64 == LONGEST_READ {
            return Err(unreadable(&"a definition may be 1 MiB at most"));
        }
        let text = decode_text(&bytes).map_err(|error| unreadable(&error))?;
        let Compiled { plan, warnings } =
            compile(&text, &self.profile.environment(id, self.models, trusted)).map_err(|problems| {
                RuntimeError::Definition { origin: origin.to_owned(), source_text: text.to_string(), problems }
            })?;
        let plan = Arc::new(plan);
        Ok(Loaded {
            id: id.to_owned(),
            source: self.source.clone(),
            workflow: plan.clone(),
            plan: Some(plan),
            code: None,
            trusted,
            file: None,
            origin: origin.to_owned(),
            source_text: text.into(),
            warnings,
            profile: self.profile.clone(),
        })
    }
}
