//! Resumable, verified downloads from Hugging Face or a mirror of it.

use std::io::{BufRead, BufReader, SeekFrom};
use std::path::{Path, PathBuf};
use std::time::Duration;

use reqwest::header::RANGE;
use reqwest::{Client, Response, StatusCode};
use ring::digest::{Context, SHA1_FOR_LEGACY_USE_ONLY, SHA256};
use serde::Deserialize;
use tokio::fs::{self, File};
use tokio::io::{AsyncSeekExt, AsyncWriteExt, BufWriter};

use super::{hex, short_hash};
use crate::error::LoadError;
use crate::{LocalModels, background};

/// How long a connection may stay silent before it counts as broken.
const SILENCE: Duration = Duration::from_secs(120);

/// How many attempts in a row may bring no new byte.
const FRUITLESS_ATTEMPTS: u32 = 3;

const BUFFER: usize = 1 << 20;

/// An entry of a repository's listing.
#[derive(Clone, Deserialize)]
pub struct RemoteFile {
    pub path: String,
    #[serde(default)]
    pub size: u64,
    /// Git's name for the content, or for the pointer to it if the file is large.
    oid: String,
    lfs: Option<LargeFile>,
}

#[derive(Clone, Deserialize)]
struct LargeFile {
    /// The SHA-256 of the content.
    oid: String,
}

impl RemoteFile {
    fn checksum(&self) -> &str {
        self.lfs.as_ref().map_or(&self.oid, |large| &large.oid)
    }

    /// Deletes the file at `path` unless it has this content.
    fn verify(self, path: PathBuf) -> Result<PathBuf, LoadError> {
        let mut hash = Context::new(if self.lfs.is_some() { &SHA256 } else { &SHA1_FOR_LEGACY_USE_ONLY });
        if self.lfs.is_none() {
            hash.update(format!("blob {}\0", self.size).as_bytes());
        }
        let mut file = BufReader::with_capacity(BUFFER, std::fs::File::open(&path).map_err(LoadError::file(&path))?);
        while let bytes @ [_, ..] = file.fill_buf().map_err(LoadError::file(&path))? {
            hash.update(bytes);
            let length = bytes.len();
            file.consume(length);
        }
        if hex(hash.finish().as_ref()) == self.checksum() {
            return Ok(path);
        }
        std::fs::remove_file(&path).map_err(LoadError::file(&path))?;
        Err(LoadError::Corrupt { file: self.path })
    }
}

/// One model's repository.
pub struct Hub<'a> {
    client: Client,
    endpoint: &'a str,
    token: Option<&'a str>,
    repository: &'a str,
}

impl<'a> Hub<'a> {
    pub fn new(settings: &'a LocalModels, repository: &'a str) -> Result<Self, LoadError> {
        let endpoint = settings.endpoint.trim_end_matches('/');
        // Large files lie on another host, to which `reqwest` does not pass the token on.
        let client = cairn_model::http_client().redirect(reqwest::redirect::Policy::default()).read_timeout(SILENCE);
        let client = client.build().map_err(|cause| network_fault(endpoint, &cause))?;
        Ok(Self { client, endpoint, token: settings.token.as_deref(), repository })
    }

    pub async fn list(&self) -> Result<Vec<RemoteFile>, LoadError> {
        let response = self.get(&format!("api/models/{}/tree/main?recursive=true", self.repository), 0).await?;
        let listing = response.bytes().await.map_err(|cause| network_fault(self.endpoint, &cause))?;
        serde_json::from_slice(&listing).map_err(|_| self.fault("its answer is not a list of files"))
    }

    /// Completes the copy of `file` in `folder`, reporting how many of its bytes are at hand.
    pub async fn fetch(
        &self,
        file: &RemoteFile,
        folder: &Path,
        report: &(dyn Fn(u64) + Sync),
    ) -> Result<PathBuf, LoadError> {
        fs::create_dir_all(folder).await.map_err(LoadError::file(folder))?;
        // Named by content, so that parts of two revisions are never joined.
        let path = folder.join(short_hash(file.checksum()));
        let length = async || fs::metadata(&path).await.map_or(0, |metadata| metadata.len());
        let (mut held, mut most, mut fruitless) = (length().await, 0, 0);
        report(held);
        while held < file.size {
            most = most.max(held);
            let fault = match self.receive(file, &path, held, report).await {
                Ok(()) => self.fault(&format!("{} ended early", file.path)),
                Err(fault @ LoadError::Network { .. }) => fault,
                Err(fault) => return Err(fault),
            };
            held = length().await;
            fruitless = if held > most { 0 } else { fruitless + 1 };
            if fruitless == FRUITLESS_ATTEMPTS {
                return Err(fault);
            }
            tokio::time::sleep(Duration::from_millis(500) * fruitless).await;
        }
        let file = file.clone();
        background::run(move |_| file.verify(path)).await
    }

    /// One attempt to receive what follows the `held` bytes at `path`.
    async fn receive(
        &self,
        remote: &RemoteFile,
        path: &Path,
        held: u64,
        report: &(dyn Fn(u64) + Sync),
    ) -> Result<(), LoadError> {
        let mut response = self.get(&format!("{}/resolve/main/{}", self.repository, remote.path), held).await?;
        // A server may ignore the range and send it all.
        let mut done = if response.status() == StatusCode::PARTIAL_CONTENT { held } else { 0 };
        let mut file = File::options()
            .create(true)
            .write(true)
            .truncate(done == 0)
            .open(path)
            .await
            .map_err(LoadError::file(path))?;
        file.seek(SeekFrom::Start(done)).await.map_err(LoadError::file(path))?;
        let mut file = BufWriter::with_capacity(BUFFER, file);
        let outcome = loop {
            match response.chunk().await {
                Ok(Some(chunk)) if done < remote.size => {
                    file.write_all(&chunk).await.map_err(LoadError::file(path))?;
                    done += chunk.len() as u64;
                    report(done);
                }
                Ok(_) => break Ok(()),
                Err(cause) => break Err(network_fault(self.endpoint, &cause)),
            }
        };
        file.flush().await.map_err(LoadError::file(path))?;
        outcome
    }

    async fn get(&self, path: &str, offset: u64) -> Result<Response, LoadError> {
        let mut request = self.client.get(format!("{}/{path}", self.endpoint));
        if let Some(token) = self.token {
            request = request.bearer_auth(token);
        }
        if offset > 0 {
            request = request.header(RANGE, format!("bytes={offset}-"));
        }
        let response = request.send().await.map_err(|cause| network_fault(self.endpoint, &cause))?;
        match response.status().as_u16() {
            200 | 206 => Ok(response),
            status @ (401 | 403 | 404) => Err(LoadError::NotOffered { endpoint: self.endpoint.to_owned(), status }),
            _ => Err(self.fault(&format!("it answered {}", response.status()))),
        }
    }

    fn fault(&self, cause: &str) -> LoadError {
        LoadError::Network { endpoint: self.endpoint.to_owned(), cause: cause.to_owned() }
    }
}

/// The innermost cause is the one that says something, such as "Connection refused".
fn network_fault(endpoint: &str, error: &dyn std::error::Error) -> LoadError {
    match error.source() {
        Some(cause) => network_fault(endpoint, cause),
        None => LoadError::Network { endpoint: endpoint.to_owned(), cause: error.to_string() },
    }
}
