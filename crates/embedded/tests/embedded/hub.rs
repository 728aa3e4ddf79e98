//! A loopback server that answers like Hugging Face, and fails as it is told to.

use std::collections::VecDeque;
use std::sync::Arc;

use parking_lot::Mutex;
use ring::digest::{Algorithm, SHA1_FOR_LEGACY_USE_ONLY, SHA256, digest};
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpStream};

use crate::tiny::Files;

pub const REPOSITORY: &str = "owner/tiny";

/// What happens to one request for the weights.
#[derive(Clone, Copy, PartialEq)]
pub enum Fault {
    /// The connection closes after this many bytes.
    Break(usize),
    /// The connection falls silent after this many bytes.
    Stall(usize),
    IgnoreRange,
    FlipByte,
    Overloaded,
}

#[derive(Default)]
struct State {
    files: Files,
    faults: VecDeque<Fault>,
    /// The head of each request, in lower case.
    requests: Vec<String>,
}

pub struct Hub {
    pub url: String,
    state: Arc<Mutex<State>>,
}

impl Hub {
    pub async fn start(files: Files, faults: &[Fault]) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let state = Arc::new(Mutex::new(State { files, faults: faults.to_vec().into(), requests: Vec::new() }));
        let hub = Self { url: format!("http://{}", listener.local_addr().unwrap()), state: state.clone() };
        tokio::spawn(async move {
            while let Ok((stream, _)) = listener.accept().await {
                tokio::spawn(serve(stream, state.clone()));
            }
        });
        hub
    }

    pub fn requests(&self) -> Vec<String> {
        self.state.lock().requests.clone()
    }

    /// The offset at which each request for the weights began.
    pub fn weight_offsets(&self) -> Vec<usize> {
        self.requests().iter().filter(|head| head.contains("model.safetensors")).map(|head| offset(head)).collect()
    }
}

async fn serve(stream: TcpStream, state: Arc<Mutex<State>>) -> std::io::Result<()> {
    let mut stream = BufReader::new(stream);
    let mut head = String::new();
    while stream.read_line(&mut head).await? > 2 {}
    let (status, mut body, fault) = answer(&mut state.lock(), head.to_lowercase());
    let head = format!("HTTP/1.1 {status} \r\ncontent-length: {}\r\nconnection: close\r\n\r\n", body.len());
    match fault {
        Some(Fault::Break(length) | Fault::Stall(length)) => body.truncate(length),
        Some(Fault::FlipByte) => body[5000] ^= 1,
        _ => {}
    }
    stream.write_all(&[head.as_bytes(), &body].concat()).await?;
    if let Some(Fault::Stall(_)) = fault {
        stream.fill_buf().await?;
    }
    Ok(())
}

fn answer(state: &mut State, head: String) -> (u16, Vec<u8>, Option<Fault>) {
    state.requests.push(head.clone());
    let path = head.split(' ').nth(1).unwrap();
    if path.starts_with(&format!("/api/models/{REPOSITORY}/tree/main")) {
        return (200, listing(&state.files).to_string().into_bytes(), None);
    }
    let Some(name) = path.strip_prefix(&format!("/{REPOSITORY}/resolve/main/")) else { return (404, Vec::new(), None) };
    let fault = state.faults.pop_front_if(|_| name == "model.safetensors");
    match (fault, offset(&head)) {
        (Some(Fault::Overloaded), _) => (503, Vec::new(), fault),
        (Some(Fault::IgnoreRange), _) | (_, 0) => (200, state.files[name].clone(), fault),
        (_, offset) => (206, state.files[name][offset..].to_vec(), fault),
    }
}

fn offset(head: &str) -> usize {
    head.split_once("range: bytes=").map_or(0, |(_, range)| range.split('-').next().unwrap().parse().unwrap())
}

fn listing(files: &Files) -> Value {
    let hash = |algorithm: &'static Algorithm, bytes: &[u8]| {
        digest(algorithm, bytes).as_ref().iter().map(|byte| format!("{byte:02x}")).collect::<String>()
    };
    let entry = |(name, bytes): (&String, &Vec<u8>)| {
        let blob = [format!("blob {}\0", bytes.len()).as_bytes(), bytes].concat();
        let large = name.ends_with(".safetensors").then(|| json!({"oid": hash(&SHA256, bytes)}));
        json!({"path": name, "size": bytes.len(), "oid": hash(&SHA1_FOR_LEGACY_USE_ONLY, &blob), "lfs": large})
    };
    files.iter().map(entry).collect()
}
