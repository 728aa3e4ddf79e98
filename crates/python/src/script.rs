//! A workflow's Python file, and the code around it.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use cairn_engine::authoring::{Manifest, Program};
use cairn_language::{Diagnostic, limits};
use cairn_workspace::{Fingerprint, Glob, Hasher, Workspace, decode_text};

/// The interpreter that is used unless another is named.
const DEFAULT_INTERPRETER: &str = "python3";
/// What an approval covers of a profile.
const PROFILE_CODE: [&str; 2] = ["**/*.py", "**/nodes/**/*"];
/// Code that has none of these words is taken not to know the date. A false alarm only leaves old outputs in place.
const CLOCK_WORDS: [&str; 6] = ["date", "datetime", "now", "strftime", "time", "today"];

/// A Python file that defines `async def run(wf, inputs)`, as it was when it was read.
#[derive(Debug, Clone)]
pub struct Script {
    pub(crate) path: PathBuf,
    pub(crate) source: Arc<str>,
    pub(crate) interpreter: PathBuf,
    pub(crate) import_from: Vec<PathBuf>,
    version: Fingerprint,
    reads_clock: bool,
}

/// A workflow's code could not be read.
#[derive(Debug, thiserror::Error)]
#[error("`{}` cannot be read: {cause}", path.display())]
pub struct ScriptError {
    path: PathBuf,
    cause: Box<dyn std::error::Error + Send + Sync>,
}

type Fallible<T> = Result<T, Box<dyn std::error::Error + Send + Sync>>;

impl Script {
    /// Reads a file that stands alone: nothing beside it can be imported, because its folder may be a workspace.
    pub fn read(path: &Path) -> Result<Self, ScriptError> {
        let read = || -> Fallible<Self> {
            if std::fs::metadata(path)?.len() > limits::DEFINITION_BYTES as u64 {
                Err(format!("it is over the limit of {} bytes for a definition", limits::DEFINITION_BYTES))?;
            }
            let source: Arc<str> = decode_text(&std::fs::read(path)?)?.into();
            let (path, version) = (std::path::absolute(path)?, Fingerprint::of(&*source));
            let (interpreter, reads_clock) = (DEFAULT_INTERPRETER.into(), mentions_clock(source.as_bytes()));
            Ok(Self { path, source, interpreter, import_from: Vec::new(), version, reads_clock })
        };
        read().map_err(|cause| ScriptError { path: path.to_owned(), cause })
    }

    /// Lets it import from its own folder and from the profile's, and makes its approvals cover the profile's code.
    pub fn in_profile(mut self, profile: &Path) -> Result<Self, ScriptError> {
        let mut cover = || -> Fallible<()> {
            let (folder, mut version) = (Workspace::open(profile)?, Hasher::new());
            version.fingerprint(self.version);
            for pattern in PROFILE_CODE {
                for path in Glob::new(pattern)?.find(&folder)? {
                    let code = folder.read(&path)?;
                    self.reads_clock |= mentions_clock(&code);
                    version.part(path.as_str()).part(code);
                }
            }
            self.version = version.finish();
            self.import_from = self.path.parent().map(Path::to_owned).into_iter().collect();
            self.import_from.push(std::path::absolute(profile)?);
            self.import_from.dedup();
            Ok(())
        };
        cover().map_err(|cause| ScriptError { path: profile.to_owned(), cause })?;
        Ok(self)
    }

    /// Runs it with this interpreter, if one is given, and not with the `python3` on the path.
    pub fn with_interpreter(self, interpreter: Option<&Path>) -> Self {
        Self { interpreter: interpreter.map_or(self.interpreter, Path::to_owned), ..self }
    }

    /// Its text.
    pub fn source(&self) -> &str {
        &self.source
    }

    /// The workflow. No interpreter starts until a pass walks it.
    pub fn into_program(self, id: &str, manifest: Manifest) -> Program {
        let (version, reads_clock, script) = (self.version, self.reads_clock, Arc::new(self));
        let run = move |flow, inputs| crate::host::run(script.clone(), flow, inputs);
        Program::new(id, run).with_manifest(manifest).source(version.as_bytes()).reads_clock(reads_clock)
    }

    /// Imports it, and says what is wrong: it does not load, it has no `run`, or it names a phase that is not declared.
    /// It blocks, as reading and compiling a definition does.
    pub fn check(&self, manifest: &Manifest) -> Vec<Diagnostic> {
        crate::review::check(self, manifest)
    }

    pub(crate) fn name(&self) -> std::borrow::Cow<'_, str> {
        self.path.file_name().unwrap_or_default().to_string_lossy()
    }
}

fn mentions_clock(code: &[u8]) -> bool {
    let mut words = code.split(|byte| !byte.is_ascii_alphabetic());
    words.any(|word| CLOCK_WORDS.iter().any(|clock| clock.as_bytes() == word))
}
