//! Servers and workers as real processes, with a database, a volume and a scripted model.

use std::fs;
use std::path::PathBuf;
use std::process::Stdio;

use cairn_store::new_id;
use cairn_testkit::ScriptedModel;
use rustix::process::{Pid, Signal, WaitId, WaitIdOptions, kill_process, waitid};
use serde_json::Value;
use tempfile::TempDir;
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::process::{Child, Command};

use super::servers::{PostgresServer, TEMPORAL};
use super::variable;
use crate::client::Client;

const TOKEN: &str = "a-token-for-the-whole-fleet";

pub struct Fleet {
    pub model: ScriptedModel,
    pub postgres: PostgresServer,
    /// What each process is started with, by the name of its variable.
    pub settings: Vec<(&'static str, String)>,
    home: TempDir,
}

/// It is killed when dropped.
pub struct Process(Child);

impl Process {
    /// A process that is told to freeze has done so on return.
    pub fn signal(&self, signal: Signal) {
        let process = Pid::from_raw(self.0.id().unwrap().cast_signed()).unwrap();
        kill_process(process, signal).unwrap();
        if signal == Signal::STOP {
            waitid(WaitId::Pid(process), WaitIdOptions::STOPPED).unwrap();
        }
    }

    /// Asks it to stop, and waits until it has.
    pub async fn stop(mut self) {
        self.signal(Signal::TERM);
        assert!(self.0.wait().await.unwrap().success());
    }
}

impl Fleet {
    pub fn new() -> Self {
        let (home, model, postgres) = (TempDir::new().unwrap(), ScriptedModel::start(), PostgresServer::start());
        let folder = |name| home.path().join(name).display().to_string();
        fs::create_dir_all(folder("apps/test/profiles/default")).unwrap();
        fs::create_dir(folder("data")).unwrap();
        let settings = vec![
            ("CAIRN_DATA", folder("data")),
            ("CAIRN_APPS", folder("apps")),
            ("CAIRN_DATABASE", postgres.new_database()),
            ("CAIRN_TEMPORAL", TEMPORAL.url()),
            ("CAIRN_TEMPORAL_QUEUE", new_id()),
            ("CAIRN_MODEL", "openai:scripted".into()),
            ("CAIRN_MODEL_URL", model.url()),
            ("CAIRN_EMBEDDER", "none".into()),
            ("CAIRN_TOKEN", TOKEN.into()),
            ("CAIRN_LISTEN", "127.0.0.1:0".into()),
            ("CAIRN_LOG_LEVEL", std::env::var("CAIRN_LOG_LEVEL").unwrap_or("error".into())),
        ];
        Self { model, postgres, settings, home }
    }

    pub fn workspace_of(&self, item: &Client) -> PathBuf {
        self.home.path().join("data/workspaces").join(item.id())
    }

    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(variable("CAIRN_TEST_BINARY"));
        command.args(arguments).arg("--json").env_clear().env("PATH", "/usr/bin:/bin").env("HOME", self.home.path());
        command.envs(self.settings.clone()).current_dir(self.home.path()).stdin(Stdio::null()).kill_on_drop(true);
        command
    }

    /// A process, once it has said that it is ready, and what it said.
    async fn start(&self, arguments: &[&str]) -> (Process, Value) {
        let mut child = self.command(arguments).stdout(Stdio::piped()).spawn().unwrap();
        let (mut output, mut said) = (BufReader::new(child.stdout.take().unwrap()), String::new());
        loop {
            assert!(output.read_line(&mut said).await.unwrap() > 0, "cairn {arguments:?} ended: {said}");
            if let Ok(said) = serde_json::from_str::<Value>(&said) {
                assert!(said["error"].is_null(), "cairn {arguments:?}: {said}");
                return (Process(child), said);
            }
        }
    }

    /// A server, and the first user's client of it.
    pub async fn server(&self) -> (Process, Client) {
        let (server, said) = self.start(&["serve"]).await;
        let http = cairn_model::http_client().no_proxy().build().unwrap();
        let origin = said["url"].as_str().unwrap().into();
        (server, Client { http, origin, prefix: String::new(), token: Some(TOKEN.into()) })
    }

    pub async fn worker(&self) -> Process {
        self.start(&["worker"]).await.0
    }
}
