//! A data folder, a workspace and a scripted model, and the binary pointed at them.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};

use cairn_testkit::ScriptedModel;
use serde_json::{Value, json};
use tempfile::TempDir;

use super::eventually;

pub const TOKEN: &str = "a-token-for-the-chaos-tests";

pub struct Site {
    home: TempDir,
    pub model: ScriptedModel,
}

/// A command that ended by itself.
#[derive(Debug)]
pub struct Ended {
    pub code: i32,
    pub answer: Value,
    pub said: String,
}

impl From<Output> for Ended {
    fn from(output: Output) -> Self {
        let said = String::from_utf8_lossy(&output.stderr).into_owned();
        let code = output.status.code().unwrap_or_else(|| panic!("{}: {said}", output.status));
        let answer = serde_json::from_slice(&output.stdout).unwrap_or_else(|error| panic!("{error}: {code}: {said}"));
        Self { code, answer, said }
    }
}

impl Site {
    pub fn new() -> Self {
        Self::within(&std::env::temp_dir())
    }

    pub fn within(folder: &Path) -> Self {
        let home = tempfile::tempdir_in(folder.canonicalize().unwrap()).unwrap();
        let site = Self { home, model: ScriptedModel::start() };
        fs::create_dir(site.path("")).unwrap();
        site
    }

    /// A path in the command line's workspace.
    pub fn path(&self, relative: &str) -> PathBuf {
        self.home.path().join("work").join(relative)
    }

    /// The workspace of an item that a server made.
    pub fn workspace_of(&self, item: &str) -> PathBuf {
        self.home.path().join("data/workspaces").join(item.rsplit('/').next().unwrap())
    }

    pub fn write(&self, path: &str, content: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(path).parent().unwrap()).unwrap();
        fs::write(self.path(path), content).unwrap();
    }

    pub fn read(&self, path: &str) -> String {
        fs::read_to_string(self.path(path)).unwrap_or_else(|error| panic!("{path}: {error}"))
    }

    /// Saves the workflow `w`, for the command line and as the app `chaos`.
    pub fn define(&self, steps: Value) {
        let definition = json!({"steps": steps}).to_string();
        self.write(".workflows/w.json", &definition);
        let profile = self.home.path().join("apps/chaos/profiles/default/workflows/w");
        fs::create_dir_all(&profile).unwrap();
        fs::write(profile.join("workflow.json"), definition).unwrap();
    }

    pub fn command(&self, arguments: &[&str]) -> Command {
        self.command_after(":", arguments)
    }

    /// The binary, in a process that first runs a line of shell.
    pub fn command_after(&self, preparation: &str, arguments: &[&str]) -> Command {
        let mut command = Command::new("sh");
        command.args(["-c", &format!("{preparation} && exec \"$@\""), "sh", env!("CARGO_BIN_EXE_cairn")]);
        command.args(arguments).arg("--json").current_dir(self.path("")).env_clear();
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
            .env("PATH", "/usr/bin:/bin")
            .env("HOME", self.home.path())
            .env("CAIRN_DATA", self.home.path().join("data"));
        command.envs(Some(self.home.path().join("apps")).filter(|apps| apps.exists()).map(|apps| ("CAIRN_APPS", apps)));
        command.env("CAIRN_MODEL", "openai:scripted").env("CAIRN_MODEL_URL", self.model.url());
        command.env("CAIRN_EMBEDDER", "none").env("CAIRN_TOKEN", TOKEN).env("CAIRN_LISTEN", "127.0.0.1:0");
        command.env("CAIRN_LOG_LEVEL", "error");
        command
    }

    /// Runs the binary, expects this exit code, and gives its answer.
    #[track_caller]
    pub fn exits(&self, code: i32, arguments: &[&str]) -> Value {
        let ended = Ended::from(self.command(arguments).output().unwrap());
        assert_eq!(ended.code, code, "cairn {arguments:?}: {ended:#?}");
        ended.answer
    }

    /// The folders in `/proc` of the processes that work here.
    pub fn processes(&self) -> Vec<PathBuf> {
        let processes = fs::read_dir("/proc").unwrap().flatten().map(|process| process.path());
        let works_here = |process: &PathBuf| {
            fs::read_link(process.join("cwd")).is_ok_and(|folder| folder.starts_with(self.home.path()))
        };
        processes.filter(works_here).collect()
    }

    #[track_caller]
    pub fn assert_nothing_runs(&self) {
        eventually("no process is left", || self.processes().is_empty());
    }
}

/// Every file beneath a folder, sorted.
pub fn files_in(folder: &Path) -> Vec<PathBuf> {
    let children = fs::read_dir(folder).into_iter().flatten().map(|child| child.unwrap().path());
    let mut files: Vec<_> =
        children.flat_map(|path| if path.is_dir() { files_in(&path) } else { vec![path] }).collect();
    files.sort();
    files
}
