//! The workspace, as code sees it. Inside a step's function each use is recorded for that step; outside, for later gates.

use cairn_workspace::{FileError, FileErrorKind, Fingerprint, Glob, WorkspacePath, decode_text};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::work::Request;
use super::{Error, Flow, Result, Settings};
use crate::ledger::Removed;
use crate::{Ingredients, Policy, Services, StepContext, StepError, Work};

/// Files named by globs. Its JSON form is one glob, a list, or `{"files": […], "except": […]}`, as in an input file.
#[derive(Debug, Clone, Default, PartialEq, Eq, Deserialize)]
#[serde(try_from = "Value")]
pub struct FileSet {
    /// The files that count; those directly in the upload folder, if it is left out.
    pub files: Option<Vec<String>>,
    /// Those that do not after all.
    pub except: Vec<String>,
}

impl From<&str> for FileSet {
    fn from(glob: &str) -> Self {
        Self { files: Some(vec![glob.to_owned()]), except: Vec::new() }
    }
}

impl TryFrom<Value> for FileSet {
    type Error = String;

    fn try_from(value: Value) -> Result<Self, String> {
        let globs = |value: &Value| match value {
            Value::Null => Ok(None),
            Value::String(glob) => Ok(Some(vec![glob.clone()])),
            list => Vec::deserialize(list)
                .map(Some)
                .map_err(|_| format!("files are named by a glob or a list of globs, not by {:.80}", list.to_string())),
        };
        Ok(match value {
            Value::Object(_) => {
                Self { files: globs(&value["files"])?, except: globs(&value["except"])?.unwrap_or_default() }
            }
            _ => Self { files: globs(&value)?, except: Vec::new() },
        })
    }
}

impl Flow {
    /// A file's bytes, without the changes of steps that come later in the workflow.
    pub fn read_bytes(&self, path: impl AsRef<str>) -> Result<Vec<u8>> {
        let path = WorkspacePath::new(path.as_ref())?;
        Ok(match &self.inside {
            Some(context) => context.trace().read(&path)?,
            None => {
                self.walk.gates.note_file(&path);
                self.scope.read(&path)?
            }
        })
    }

    /// A file's text.
    pub fn read(&self, path: impl AsRef<str>) -> Result<String> {
        let bytes = self.read_bytes(&path)?;
        Ok(decode_text(&bytes).map_err(|fault| unreadable(path.as_ref(), fault.to_string()))?.into_owned())
    }

    /// A JSON file's value.
    pub fn read_json<T: DeserializeOwned>(&self, path: impl AsRef<str>) -> Result<T> {
        let parsed = serde_json::from_str(&self.read(&path)?);
        parsed.map_err(|fault| unreadable(path.as_ref(), format!("it is not the JSON that was expected: {fault}")))
    }

    /// Writes a file as a step does: once, undoably, and keeping a person's later edits.
    pub async fn write(&self, path: impl AsRef<str>, content: impl AsRef<[u8]>) -> Result<()> {
        let (path, content) = (WorkspacePath::new(path.as_ref())?, content.as_ref());
        if let Some(context) = &self.inside {
            return Ok(context.trace().write(&path, content)?);
        }
        let settings = Settings::default();
        let request = Request { subject: Some(path.clone()), ..Request::new("write", &settings) };
        request.run(self, &WriteWork { path, content }).await.map(drop)
    }

    /// Writes a value as a JSON file.
    pub async fn write_json(&self, path: impl AsRef<str>, value: &impl Serialize) -> Result<()> {
        self.write(path, serde_json::to_string_pretty(value)? + "\n").await
    }

    /// The paths that match, sorted, without those that later steps created.
    pub fn glob(&self, files: impl Into<FileSet>) -> Result<Vec<String>> {
        let FileSet { files, except } = files.into();
        let except = except.iter().map(|pattern| Glob::new(pattern)).collect::<Result<Vec<_>, _>>()?;
        let mut found = Vec::new();
        for pattern in files.unwrap_or_else(|| vec![self.in_uploads("*")]) {
            found.extend(self.find(&Glob::new(&pattern)?)?);
        }
        found.retain(|path| !except.iter().any(|glob| glob.matches(path)));
        found.sort_unstable();
        found.dedup();
        Ok(found.iter().map(ToString::to_string).collect())
    }

    /// Every file in the workspace that a wildcard matches.
    pub fn files(&self) -> Result<Vec<String>> {
        self.glob("**/*")
    }

    /// Where the workspace is. What code reads there by itself is not recorded, unless it says so with
    /// [`note_read`](Self::note_read).
    pub fn folder(&self) -> &std::path::Path {
        self.scope.pass.workspace.root()
    }

    /// Records that the code is about to read, by itself, the file or folder at an absolute path.
    pub fn note_read(&self, absolute: &std::path::Path) -> Result<()> {
        let workspace = &self.scope.pass.workspace;
        let Some(path) = workspace.relative(absolute).filter(|path| !path.is_in_journals()) else { return Ok(()) };
        let is_folder = absolute.is_dir();
        match &self.inside {
            Some(context) if is_folder => context.trace().note_listing(&path),
            Some(context) => context.trace().note_read(&workspace.resolve(&path).unwrap_or(path)),
            None if is_folder => drop(self.find(&Glob::new(&within(&path, "*"))?)?),
            None => {
                self.walk.gates.note_file(&path);
                workspace
                    .resolve(&path)
                    .map_or(Ok(()), |real| self.scope.ensure_reviewed(&real))
                    .or_else(ignore_faults)?;
            }
        }
        Ok(self.scope.pass.check_running()?)
    }

    /// Records that a step's function is about to change, by itself, the file at an absolute path. Outside a
    /// function such a change counts as a person's.
    pub fn note_change(&self, absolute: &std::path::Path) -> Result<()> {
        let workspace = &self.scope.pass.workspace;
        match (workspace.relative(absolute), &self.inside) {
            (Some(path), Some(context)) => Ok(context.trace().before_change(&workspace.resolve(&path)?)?),
            _ => Ok(()),
        }
    }

    pub(super) fn in_uploads(&self, pattern: &str) -> String {
        within(&self.walk.program.upload_folder(&self.scope), pattern)
    }

    fn find(&self, glob: &Glob) -> Result<Vec<WorkspacePath>> {
        let Some(trace) = self.inside.as_ref().map(StepContext::trace) else {
            self.walk.gates.note_glob(glob);
            return Ok(self.scope.find(glob)?);
        };
        trace.depend_on_glob(glob)?;
        let position = trace.position().expect("a function runs as a step of a pass");
        Ok(self.scope.pass.find(position, glob, Removed::Always)?)
    }
}

/// The code's own attempt will meet the same fault, in the form that it expects.
fn ignore_faults(error: FileError) -> Result<()> {
    match Error::from(error) {
        Error::File(_) => Ok(()),
        halted => Err(halted),
    }
}

fn within(folder: &WorkspacePath, pattern: &str) -> String {
    if folder.is_root() { pattern.to_owned() } else { format!("{}/{pattern}", Glob::escape(folder.as_str())) }
}

fn unreadable(path: &str, cause: String) -> Error {
    WorkspacePath::new(path)
        .map_or_else(Error::from, |path| FileError::new(&path, FileErrorKind::Unreadable(cause)).into())
}

struct WriteWork<'a> {
    path: WorkspacePath,
    content: &'a [u8],
}

impl Work for WriteWork<'_> {
    fn ingredients(&self, _: &Services) -> Result<Ingredients, StepError> {
        Ok(Ingredients::default().with("content", Fingerprint::of(self.content)).with_json("path", &self.path))
    }

    fn policy(&self) -> Policy {
        Policy::default()
    }

    async fn perform(&self, context: &StepContext, _: Option<&Value>) -> Result<Value, StepError> {
        context.trace().write(&self.path, self.content)?;
        Ok(json!({"out": self.path, "bytes": self.content.len()}))
    }
}
