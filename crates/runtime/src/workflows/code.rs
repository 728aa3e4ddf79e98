//! Workflows written as code: a Python file, or a function that the program around the runtime registered.

use std::path::Path;
use std::sync::Arc;

use cairn_engine::authoring::{Manifest, Program};
use cairn_language::{Diagnostic, Trigger, compile_triggers};
use cairn_python::Script;
use cairn_workspace::Workspace;

use super::{Loaded, Source};
use crate::apps::{PROFILE_FILE, SCRIPT, read_json};
use crate::{Profile, Result, RuntimeError};

/// What a loaded workflow has in place of a plan.
#[derive(Clone)]
pub(crate) struct Code {
    pub program: Program,
    pub triggers: Vec<Trigger>,
    /// None for a function of this program.
    script: Option<Script>,
}

impl Code {
    /// What is wrong with it. This imports a script, which for that reason is not part of loading.
    pub fn check(&self) -> Vec<Diagnostic> {
        self.script.iter().flat_map(|script| script.check(self.program.manifest())).collect()
    }
}

impl Loaded {
    pub(super) fn from_program(program: &Program, source: Source, origin: String, profile: &Profile) -> Result<Self> {
        let triggers = program.manifest().triggers.as_ref().map(|triggers| compile_triggers(&triggers.to_string()));
        let triggers = triggers.transpose().map_err(|problems| {
            let messages: Vec<&str> = problems.iter().map(|problem| &*problem.message).collect();
            RuntimeError::Invalid(format!("{origin}: in the manifest's `triggers`: {}", messages.join("; ")))
        })?;
        let mut profile = profile.clone();
        profile.input_file = program.manifest().input_json.clone().unwrap_or(profile.input_file);
        let program = program.clone().uploads(profile.upload_dir.clone()).limit_to(profile.capabilities.clone());
        Ok(Self {
            id: program.id().to_owned(),
            source,
            workflow: Arc::new(program.clone()),
            plan: None,
            code: Some(Code { program, triggers: triggers.unwrap_or_default(), script: None }),
            trusted: true,
            file: None,
            origin,
            source_text: "".into(),
            warnings: Vec::new(),
            profile,
        })
    }

    /// `home` is the folder of the profile that the script may import from.
    pub(super) fn from_script(
        (path, home): (&Path, Option<&Path>),
        id: &str,
        source: Source,
        origin: String,
        profile: &Profile,
    ) -> Result<Self> {
        let read = Script::read(path).and_then(|script| home.into_iter().try_fold(script, Script::in_profile));
        let script = read.map_err(|error| RuntimeError::Invalid(error.to_string()))?;
        let script = script.with_interpreter(profile.python.as_deref());
        let manifest = manifest_of(path).map_err(|fault| RuntimeError::Invalid(format!("{origin}: {fault}")))?;
        let mut loaded = Self::from_program(&script.clone().into_program(id, manifest), source, origin, profile)?;
        loaded.source_text = script.source().into();
        loaded.code = loaded.code.map(|code| Code { script: Some(script), ..code });
        Ok(loaded)
    }

    /// A script that was named on the command line. One that belongs to a profile can import as it would there, so that
    /// folder is closed to steps.
    pub(super) fn from_named_script(
        path: &Path,
        id: &str,
        (source, origin): (&Source, String),
        workspace: &Workspace,
        profile: &Profile,
    ) -> Result<Self> {
        if matches!(source, Source::File { trusted: false, .. }) {
            let cause = "lies in `.workflows`, where nothing is trusted to run as code; move it out";
            return Err(RuntimeError::Invalid(format!("{origin} {cause}")));
        }
        let is_profile = |folder: &&Path| folder.join(PROFILE_FILE).is_file() && !workspace.root().starts_with(folder);
        let home = path.ancestors().skip(1).take(3).find(is_profile).filter(|_| path.ends_with(SCRIPT));
        let loaded = Self::from_script((path, home), id, source.clone(), origin, profile)?;
        Ok(Self { file: workspace.relative(home.unwrap_or(path)), ..loaded })
    }
}

/// A profile's own `run.py` is described in the profile's file, and any other `NAME.py` in `NAME.manifest.json`.
fn manifest_of(script: &Path) -> Result<Manifest, String> {
    #[derive(serde::Deserialize)]
    struct ProfileFile {
        workflow: Option<Manifest>,
    }

    let folder = script.parent().unwrap_or(script);
    let in_profile = script.ends_with(SCRIPT).then(|| read_json::<ProfileFile>(folder, PROFILE_FILE)).transpose()?;
    let beside = format!("{}.manifest.json", script.file_stem().unwrap_or_default().to_string_lossy());
    in_profile.and_then(|file| file.workflow).map_or_else(|| read_json(folder, &beside), Ok)
}
