//! `cairn serve`, and a client that tells a dead server from an answer.

use std::io::{Read, Write};
use std::net::TcpStream;

use serde_json::{Value, json};

use super::PATIENCE;
use super::killer::{Kill, Life};
use super::site::{Site, TOKEN};

pub struct Server {
    pub life: Life,
    /// None if it died before it listened.
    address: Option<String>,
}

impl Server {
    pub fn start(site: &Site) -> Self {
        Self::of(Life::begin(site.command(&["serve"]), &Kill::Never))
    }

    pub fn of(life: Life) -> Self {
        let address = life.first_answer().map(|said| said["url"].as_str().unwrap().replace("http://", ""));
        Self { life, address }
    }

    /// The status and the body; none if the server died first. `headers` are whole lines.
    pub fn exchange(&self, request: &str, headers: &str, body: &[u8]) -> Option<(u16, String)> {
        let mut connection = TcpStream::connect(self.address.as_ref().filter(|_| self.life.goes_on())?).ok()?;
        connection.set_read_timeout(Some(PATIENCE)).unwrap();
        // In HTTP/1.0 a body is simply all that comes until the connection closes.
        let head = format!("{request} HTTP/1.0\r\nAuthorization: Bearer {TOKEN}\r\n{headers}\r\n");
        connection.write_all(&[head.as_bytes(), body].concat()).ok()?;
        let mut response = String::new();
        connection.read_to_string(&mut response).ok()?;
        let (head, body) = response.split_once("\r\n\r\n")?;
        Some((head.split(' ').nth(1)?.parse().unwrap(), body.to_owned()))
    }

    pub fn send(&self, request: &str, headers: &str, body: &[u8]) -> Option<(u16, String)> {
        self.exchange(request, &format!("{headers}Content-Length: {}\r\n", body.len()), body)
    }

    /// The answer to a call that must succeed unless the server dies.
    #[track_caller]
    pub fn call(&self, request: &str, headers: &str, body: &[u8]) -> Option<Value> {
        let (status, text) = self.send(request, headers, body)?;
        assert!(status < 300, "{request}: {status} {text}");
        if status == 204 { Some(Value::Null) } else { serde_json::from_str(&text).ok() }
    }

    #[track_caller]
    pub fn get(&self, path: &str) -> Option<Value> {
        self.call(&format!("GET {path}"), "", b"")
    }

    #[track_caller]
    pub fn post(&self, path: &str, body: Value) -> Option<Value> {
        self.call(&format!("POST {path}"), "Content-Type: application/json\r\n", body.to_string().as_bytes())
    }

    /// Makes an item, and gives its path.
    pub fn new_item(&self) -> Option<String> {
        let item = self.post("/a/chaos/items", json!({"title": "Batch", "profile": "default"}))?;
        Some(format!("/a/chaos/items/{}", item["id"].as_str().unwrap()))
    }

    /// Uploads files and starts a run, once for each `key`, and gives the run's path.
    #[track_caller]
    pub fn trigger(&self, item: &str, key: &str, files: &[(String, String)]) -> Option<String> {
        let part = |(path, text): &(String, String)| {
            format!("--cut\r\nContent-Disposition: form-data; name=\"file\"; filename=\"{path}\"\r\n\r\n{text}\r\n")
        };
        let form = files.iter().map(part).collect::<String>() + "--cut--\r\n";
        let headers = format!("Content-Type: multipart/form-data; boundary=cut\r\nIdempotency-Key: {key}\r\n");
        let run = self.call(&format!("POST {item}/run"), &headers, form.as_bytes())?;
        Some(format!("{item}/runs/{}", run["id"].as_str().unwrap()))
    }

    /// The run, once it has come to rest, which must be in this status.
    #[track_caller]
    pub fn rests(&self, run: &str, status: &str) -> Option<Value> {
        let run = self.get(&format!("{run}?wait=100s"))?;
        assert!(run["status"] == status && run["failures"] == json!([]), "not {status}: {run:#}");
        Some(run)
    }
}
