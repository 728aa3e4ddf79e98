//! What both test binaries stand on: a home with a workspace in it, a scripted model, and programs pointed at them.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use cairn_testkit::ScriptedModel;
use serde_json::{Value, json};
use tempfile::TempDir;

pub struct Home {
    folder: TempDir,
    pub model: ScriptedModel,
}

impl Home {
    pub fn within(parent: &Path) -> Self {
        let folder = tempfile::tempdir_in(parent.canonicalize().unwrap()).unwrap();
        let home = Self { folder, model: ScriptedModel::start() };
        fs::create_dir(home.path("")).unwrap();
        home
    }

    pub fn root(&self) -> &Path {
        self.folder.path()
    }

    /// A path in the command line's workspace.
    pub fn path(&self, relative: &str) -> PathBuf {
        self.root().join("work").join(relative)
    }

    pub fn write(&self, path: &str, content: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(path).parent().unwrap()).unwrap();
        fs::write(self.path(path), content).unwrap();
    }

    pub fn read(&self, path: &str) -> String {
        fs::read_to_string(self.path(path)).unwrap_or_else(|error| panic!("{path}: {error}"))
    }

    /// Saves the workflow `w`.
    pub fn define(&self, steps: Value) {
        self.write(".workflows/w.json", format!("{:#}", json!({"steps": steps})));
    }

    /// A program that starts in the workspace, and knows no settings but this home's.
    pub fn program(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command.current_dir(self.path("")).env_clear();
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command.env("PATH", std::env::var_os("PATH").unwrap()).env("HOME", self.root());
        command.env("CAIRN_DATA", self.root().join("data")).env("CAIRN_EMBEDDER", "none");
        command.env("CAIRN_MODEL", "openai:scripted").env("CAIRN_MODEL_URL", self.model.url());
        command
    }
}

#[track_caller]
pub fn assert_holds(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "`{part}` is not in:\n{text}");
    }
}
