//! A server on loopback, with a data folder and a scripted model of its own.

use std::fs;
use std::path::Path;

use cairn_runtime::{Options, Role, Settings};
use cairn_server::Server;
use cairn_testkit::{Hold, ScriptedModel};
use serde_json::json;
use tempfile::TempDir;
use tokio::net::TcpListener;
use tokio::task::{JoinHandle, JoinSet};
use tokio_util::sync::CancellationToken;

use crate::backing::Backing;
use crate::client::Client;

pub const TOKEN: &str = "token-of-the-first-user";

pub struct Site {
    /// The first user.
    pub admin: Client,
    /// Answers a prompt marked `ECHO <<text>>` with that text, and one marked `SLOW` once `slow` is released.
    pub model: ScriptedModel,
    pub slow: Hold,
    serving: Serving,
    backing: Backing,
    home: TempDir,
}

struct Serving {
    stop: CancellationToken,
    task: JoinHandle<std::io::Result<()>>,
    beside: JoinSet<()>,
}

async fn serve(
    home: &Path,
    backing: &Backing,
    model: &ScriptedModel,
    adapt: impl FnOnce(Server) -> Server,
) -> (Client, Serving) {
    let flags = |name: &str| match name {
        "data" | "apps" => Some(home.join(name).display().to_string()),
        "model" => Some("openai:scripted".into()),
        "model_url" => Some(model.url()),
        "embedder" => Some("none".into()),
        "token" => Some(TOKEN.into()),
        _ => None,
    };
    let settings = Settings::resolve(&flags, &|_| None, None).unwrap();
    let stop = CancellationToken::new();
    let (runtime, beside) = backing.runtime(settings, Options { role: Role::Server, ..Options::default() }, &stop);
    runtime.ensure_first_token().await.unwrap();
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let admin = Client {
        http: cairn_model::http_client().no_proxy().build().unwrap(),
        origin: format!("http://{}", listener.local_addr().unwrap()),
        prefix: String::new(),
        token: Some(TOKEN.into()),
    };
    let task = tokio::spawn(adapt(Server::new(runtime)).run(listener, stop.clone().cancelled_owned()));
    (admin, Serving { stop, task, beside })
}

impl Site {
    pub async fn start() -> Self {
        Self::start_with(|server| server).await
    }

    pub async fn start_with(adapt: impl FnOnce(Server) -> Server) -> Self {
        let (home, model, slow) = (TempDir::new().unwrap(), ScriptedModel::start(), Hold::new());
        model.on_call("ECHO", |call| json!({"text": call.argument()}));
        model.on("SLOW", [slow.then(json!({"text": "at last"}))]);
        let backing = Backing::new();
        let (admin, serving) = serve(home.path(), &backing, &model, adapt).await;
        let site = Self { admin, model, slow, serving, backing, home };
        site.profile("default", "{}");
        site
    }

    /// Gives the app `test` a profile.
    pub fn profile(&self, name: &str, settings: &str) {
        let folder = self.home.path().join("apps/test/profiles").join(name);
        fs::create_dir_all(&folder).unwrap();
        fs::write(folder.join("_profile.json"), settings).unwrap();
    }

    /// Stops the server as a signal would, and starts another on its data.
    pub async fn restart(&mut self) {
        self.serving.stop.cancel();
        (&mut self.serving.task).await.unwrap().unwrap();
        std::mem::take(&mut self.serving.beside).join_all().await;
        (self.admin, self.serving) = serve(self.home.path(), &self.backing, &self.model, |server| server).await;
    }

    /// A new ordinary user.
    pub async fn user(&self, name: &str) -> Client {
        self.admin.post("/users", json!({"name": name})).await.ok();
        let issued = self.admin.post(&format!("/users/{name}/tokens"), json!({})).await.ok();
        self.admin.holding(issued["secret"].as_str())
    }
}

impl Drop for Site {
    fn drop(&mut self) {
        self.slow.release();
    }
}
