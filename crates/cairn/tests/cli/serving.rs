//! `cairn serve` as a process, and `cairn user` beside it.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::Child;

use cairn_testkit::Hold;
use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};

use crate::support::{Folder, assert_holds, echo, texts};

struct Server {
    process: Child,
    address: String,
    /// The one that it printed, if it made one.
    token: Option<String>,
}

impl Server {
    fn start(folder: &Folder) -> Self {
        let arguments = ["serve", "--listen", "127.0.0.1:0", "--json", "--log-format", "json"];
        let mut process = folder.command(&arguments).spawn().unwrap();
        let out = serde_json::Deserializer::from_reader(process.stdout.as_mut().unwrap());
        let printed: Value = out.into_iter().next().unwrap().unwrap();
        let token = printed["sign_in"].as_str().map(|link| link.split_once("?token=").unwrap().1.to_owned());
        Self { process, address: printed["url"].as_str().unwrap().replace("http://", ""), token }
    }

    /// The status and JSON of the answer to a request such as `GET /me`.
    fn ask(&self, token: &str, request: &str, body: Value) -> (u16, Value) {
        let (mut connection, body, mut answer) =
            (TcpStream::connect(&self.address).unwrap(), body.to_string(), String::new());
        let head = format!(
            "Authorization: Bearer {token}\r\nContent-Type: application/json\r\nContent-Length: {}",
            body.len()
        );
        write!(connection, "{request} HTTP/1.0\r\n{head}\r\n\r\n{body}").unwrap();
        connection.read_to_string(&mut answer).unwrap();
        let (head, body) = answer.split_once("\r\n\r\n").unwrap();
        (head.split(' ').nth(1).unwrap().parse().unwrap(), serde_json::from_str(body).unwrap_or_default())
    }

    /// Sends SIGTERM, and gives the log.
    fn terminate(mut self) -> Vec<Value> {
        kill_process(Pid::from_child(&self.process), Signal::TERM).unwrap();
        let lines = BufReader::new(self.process.stderr.take().unwrap()).lines();
        let log = lines.map(|line| serde_json::from_str(&line.unwrap()).unwrap()).collect();
        assert!(self.process.wait().unwrap().success());
        log
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.process.kill().unwrap();
        self.process.wait().unwrap();
    }
}

#[test]
fn a_run_outlasts_a_termination_and_a_kill_and_the_log_keeps_no_secret() {
    let (folder, slow) = (Folder::new(), Hold::new());
    folder.model.on("SLOW", [slow.then("at last")]);
    let first = Server::start(&folder);
    let token = first.token.clone().unwrap();
    let id = |(_, made): (u16, Value)| made["id"].as_str().unwrap().to_owned();
    let item = format!("/a/weekly-report/items/{}", id(first.ask(&token, "POST /a/weekly-report/items", json!({}))));
    let steps = json!({"steps": [echo("a", "zanzibar"), {"type": "agent", "prompt": "SLOW", "out": "b.md"}]});
    first.ask(&token, &format!("PUT {item}/files/.workflows/w.json"), steps);
    first.ask(&token, "GET /kb/search?q=zanzibar", json!({}));
    let run = id(first.ask(&token, &format!("POST {item}/run?workflow_id=w"), json!({})));
    folder.model.wait_for_calls(2);
    let log = json!(first.terminate()).to_string();
    assert_holds(&log, &["/a/{slug}/items/{item}/run", "\"user\":\"admin\"", "\"status\":202"]);
    assert!(!log.contains("zanzibar") && !log.contains(&token), "{log}");

    let killed = Server::start(&folder);
    assert_eq!(killed.token, None);
    folder.model.wait_for_calls(3);
    drop(killed);

    slow.release();
    let (_, ended) = Server::start(&folder).ask(&token, &format!("GET {item}/runs/{run}?wait=60s"), json!({}));
    assert_eq!(ended["status"], "done");
    assert_eq!(folder.model.asked("ECHO"), ["zanzibar"]);
}

#[test]
fn a_running_server_sees_users_and_tokens_change() {
    let folder = Folder::new();
    let server = Server::start(&folder);
    let token = folder.exits(0, &["user", "add", "Clerk"]).out.trim().to_owned();
    let status = || server.ask(&token, "GET /me", json!({})).0;
    assert_eq!(status(), 200);
    folder.exits(0, &["user", "disable", "clerk"]);
    assert_eq!(status(), 401);
    assert_holds(&folder.exits(0, &["user", "list"]).out, &["administrator", "disabled"]);
    folder.exits(0, &["user", "enable", "clerk"]);
    assert_eq!(status(), 200);
    let ids = texts(&folder.json(0, &["user", "tokens", "clerk"])["tokens"], "id");
    folder.exits(0, &["user", "revoke", "clerk", &ids[0]]);
    assert_eq!(status(), 401);
    assert_holds(&folder.exits(1, &["serve", "--listen", &server.address]).err, &[&server.address, "--listen"]);
}
