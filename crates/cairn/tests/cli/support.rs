//! A folder, a scripted model and the binary.

use std::ops::Deref;
use std::process::Command;

use serde_json::{Value, json};

use crate::common::Home;
pub use crate::common::assert_holds;

pub struct Folder(Home);

impl Deref for Folder {
    type Target = Home;

    fn deref(&self) -> &Home {
        &self.0
    }
}

/// A command that has ended.
#[derive(Debug)]
pub struct Ended {
    pub code: i32,
    pub out: String,
    pub err: String,
}

impl Folder {
    pub fn new() -> Self {
        let home = Home::within(&std::env::temp_dir());
        home.model.on_call("ECHO", |call| json!({"text": call.argument()}));
        Self(home)
    }

    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = self.program(env!("CARGO_BIN_EXE_cairn"));
        command.args(arguments);
        command
    }

    /// Runs `cairn` and expects this exit code.
    #[track_caller]
    pub fn exits(&self, code: i32, arguments: &[&str]) -> Ended {
        let ended = end(self.command(arguments));
        assert_eq!(ended.code, code, "cairn {arguments:?}\n{}\n{}", ended.out, ended.err);
        ended
    }

    /// The same with `--json`, giving the one value printed.
    #[track_caller]
    pub fn json(&self, code: i32, arguments: &[&str]) -> Value {
        let ended = self.exits(code, &[arguments, &["--json"]].concat());
        serde_json::from_str(&ended.out).unwrap_or_else(|error| panic!("{error}: {ended:?}"))
    }

    /// Runs the command that `ended` printed on the line that holds `marker`, as a person would paste it.
    #[track_caller]
    pub fn paste(&self, ended: &Ended, marker: &str) -> Ended {
        let line = ended.out.lines().find(|line| line.contains(marker)).unwrap_or_else(|| panic!("{ended:?}"));
        let mut shell = self.program("sh");
        shell.args(["-c", line]);
        end(shell)
    }

    pub fn documents(&self, collection: &str) -> Vec<String> {
        let mut paths = texts(&self.json(0, &["kb", "list", collection])["documents"], "path");
        paths.sort();
        paths
    }
}

fn end(mut command: Command) -> Ended {
    let output = command.output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    Ended { code: output.status.code().unwrap(), out: text(output.stdout), err: text(output.stderr) }
}

/// One field of each object in a list.
pub fn texts(list: &Value, field: &str) -> Vec<String> {
    list.as_array().unwrap().iter().map(|entry| entry[field].as_str().unwrap().to_owned()).collect()
}

/// An agent step whose field `text` is `text`.
pub fn echo(name: &str, text: &str) -> Value {
    json!({"type": "agent", "name": name, "prompt": format!("ECHO <<{text}>>"), "outputs": {"text": "str"}, "retries": 0})
}
