//! One user's requests.

use reqwest::header::{CONTENT_TYPE, HeaderMap};
use reqwest::{Method, RequestBuilder};
use serde_json::{Value, json};

/// Sends requests as one user, to paths beneath one URL.
#[derive(Clone)]
pub struct Client {
    pub http: reqwest::Client,
    pub origin: String,
    pub prefix: String,
    pub token: Option<String>,
}

pub struct Reply {
    pub status: u16,
    pub headers: HeaderMap,
    pub body: Vec<u8>,
}

impl Reply {
    pub async fn to(request: RequestBuilder) -> Self {
        let response = request.send().await.unwrap();
        let (status, headers) = (response.status().as_u16(), response.headers().clone());
        Self { status, headers, body: response.bytes().await.unwrap().into() }
    }

    pub fn text(&self) -> String {
        String::from_utf8_lossy(&self.body).into_owned()
    }

    pub fn header(&self, name: &str) -> &str {
        self.headers[name].to_str().unwrap()
    }

    /// The JSON of a success; `null` if it has no body.
    #[track_caller]
    pub fn ok(&self) -> Value {
        assert!(self.status < 300, "{}: {}", self.status, self.text());
        if self.body.is_empty() { Value::Null } else { serde_json::from_slice(&self.body).unwrap() }
    }

    /// One field of each record in a list.
    #[track_caller]
    pub fn each(&self, list: &str, field: &str) -> Value {
        self.ok()[list].as_array().unwrap().iter().map(|record| record[field].clone()).collect()
    }

    /// The detail of a problem document with this status.
    #[track_caller]
    pub fn refused(&self, status: u16) -> String {
        assert_eq!(self.status, status, "{}", self.text());
        assert_eq!(self.header("content-type"), "application/problem+json");
        let problem: Value = serde_json::from_slice(&self.body).unwrap();
        assert_eq!(problem["status"], status);
        problem["detail"].as_str().filter(|detail| !detail.is_empty()).unwrap().to_owned()
    }
}

impl Client {
    pub fn beneath(&self, path: &str) -> Self {
        Self { prefix: format!("{}{path}", self.prefix), ..self.clone() }
    }

    /// The same user at the URL of `other`.
    pub fn visiting(&self, other: &Self) -> Self {
        Self { prefix: other.prefix.clone(), ..self.clone() }
    }

    pub fn holding(&self, token: Option<&str>) -> Self {
        Self { token: token.map(str::to_owned), ..self.clone() }
    }

    pub fn id(&self) -> &str {
        self.prefix.rsplit('/').next().unwrap()
    }

    pub fn request(&self, method: Method, path: &str) -> RequestBuilder {
        let request = self.http.request(method, format!("{}{}{path}", self.origin, self.prefix));
        self.token.iter().fold(request, RequestBuilder::bearer_auth)
    }

    pub async fn send(&self, method: Method, path: &str, body: Value) -> Reply {
        Reply::to(self.request(method, path).header(CONTENT_TYPE, "application/json").body(body.to_string())).await
    }

    pub async fn call(&self, method: Method, path: &str) -> Reply {
        Reply::to(self.request(method, path)).await
    }

    pub async fn get(&self, path: &str) -> Reply {
        self.call(Method::GET, path).await
    }

    pub async fn delete(&self, path: &str) -> Reply {
        self.call(Method::DELETE, path).await
    }

    pub async fn post(&self, path: &str, body: Value) -> Reply {
        self.send(Method::POST, path, body).await
    }

    /// A client for a new item.
    pub async fn item(&self) -> Self {
        let item = self.post("/a/test/items", json!({"title": "t", "profile": "default"})).await.ok();
        self.beneath(&format!("/a/test/items/{}", item["id"].as_str().unwrap()))
    }

    pub async fn write(&self, path: &str, content: impl Into<reqwest::Body>) -> Reply {
        Reply::to(self.request(Method::PUT, &format!("/files/{path}")).body(content)).await
    }

    /// Gives an item the workflow `w`.
    pub async fn define(&self, steps: Value) {
        self.write(".workflows/w.json", json!({"id": "w", "steps": steps}).to_string()).await.ok();
    }

    /// A client for the run that a trigger answered with.
    #[track_caller]
    pub fn run_of(&self, triggered: &Reply) -> Self {
        self.beneath(&format!("/runs/{}", triggered.ok()["id"].as_str().unwrap()))
    }

    /// Starts the workflow `w`.
    pub async fn start(&self) -> Self {
        self.run_of(&self.call(Method::POST, "/run?workflow_id=w").await)
    }

    /// Runs the workflow `w` until it ends or pauses.
    pub async fn run(&self) -> Self {
        let run = self.start().await;
        run.rest().await;
        run
    }

    /// A run's record, once it has ended or paused.
    pub async fn rest(&self) -> Value {
        self.get("?wait=60s").await.ok()
    }
}

pub fn agent(name: &str, prompt: &str) -> Value {
    json!({"type": "agent", "name": name, "prompt": prompt, "outputs": {"text": "str"}, "retries": 0})
}

pub fn gate() -> Value {
    json!({"type": "gate", "name": "review", "title": "Go on?"})
}
