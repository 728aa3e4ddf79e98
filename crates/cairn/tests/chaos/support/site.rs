//! A data folder, a workspace and a scripted model, and the binary pointed at them.

use std::fs;
use std::ops::Deref;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use serde_json::Value;

use super::eventually;
use crate::common::Home;

pub const TOKEN: &str = "a-token-for-the-chaos-tests";

pub struct Site(Home);

impl Deref for Site {
    type Target = Home;

    fn deref(&self) -> &Home {
        &self.0
    }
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
        Self(Home::within(folder))
    }

    /// The workspace of an item that a server made.
    pub fn workspace_of(&self, item: &str) -> PathBuf {
        self.root().join("data/workspaces").join(item.rsplit('/').next().unwrap())
    }

    /// Saves the workflow `w`, for the command line and as the app `chaos`.
    pub fn define(&self, steps: Value) {
        self.0.define(steps);
        let profile = self.root().join("apps/chaos/profiles/default/workflows/w");
        fs::create_dir_all(&profile).unwrap();
        fs::copy(self.path(".workflows/w.json"), profile.join("workflow.json")).unwrap();
    }

    pub fn command(&self, arguments: &[&str]) -> Command {
        self.command_after(":", arguments)
    }

    /// The binary, in a process that first runs a line of shell.
    pub fn command_after(&self, preparation: &str, arguments: &[&str]) -> Command {
        let mut command = self.program("sh");
        command.args(["-c", &format!("{preparation} && exec \"$@\""), "sh", env!("CARGO_BIN_EXE_cairn")]);
        command.args(arguments).arg("--json");
        command.envs(Some(self.root().join("apps")).filter(|apps| apps.exists()).map(|apps| ("CAIRN_APPS", apps)));
        command.env("PATH", "/usr/bin:/bin").env("CAIRN_TOKEN", TOKEN).env("CAIRN_LISTEN", "127.0.0.1:0");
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
        let works_here =
            |process: &PathBuf| fs::read_link(process.join("cwd")).is_ok_and(|folder| folder.starts_with(self.root()));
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
