//! Documents and their versions.

use std::collections::HashSet;
use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};

use cairn_knowledge::{Filed, Upload, Version};
use cairn_workspace::WorkspacePath;
use clap::{Args, Subcommand};
use futures_util::future::join_all;
use indicatif::DecimalBytes;
use serde_json::json;

use super::{Session, confirm, every};
use crate::error::{Error, Exit, Result};
use crate::terminal::table::table;
use crate::terminal::{tell_error, text};

#[derive(Subcommand)]
pub enum Command {
    /// File documents directly, with no workflow
    Add {
        collection: String,
        #[arg(required = true)]
        files: Vec<PathBuf>,
        /// A summary to keep with each
        #[arg(long, value_name = "TEXT")]
        digest: Option<String>,
        /// Replace a document of the same name that came from elsewhere
        #[arg(long)]
        replace: bool,
    },
    /// Save a document's file
    Get {
        #[command(flatten)]
        at: Named,
        /// The new file to write
        #[arg(long, short, value_name = "FILE")]
        output: PathBuf,
        /// An earlier version
        #[arg(long, value_name = "NUMBER")]
        version: Option<u32>,
    },
    /// List a document's versions
    Versions(Named),
    /// Make an earlier version the newest
    Restore {
        #[command(flatten)]
        at: Named,
        version: u32,
    },
    /// Move a document, with its versions, to another collection
    Move {
        #[command(flatten)]
        at: Named,
        to: String,
    },
    /// Delete a document with its versions and vectors
    Purge {
        #[command(flatten)]
        at: Named,
        /// Do not ask first
        #[arg(long, short)]
        yes: bool,
    },
}

#[derive(Args)]
pub struct Named {
    collection: String,
    /// Its path in the collection, or its id
    document: String,
}

pub async fn execute(command: Command, session: Session<'_>) -> Result<Exit> {
    let Session { context, knowledge, user } = session;
    match command {
        Command::Add { collection, files, digest, replace } => {
            let upload =
                |path, bytes| Upload { collection: collection.clone(), path, bytes, digest: digest.clone(), replace };
            knowledge.collection(user, &collection).await?;
            add(&files, upload, session).await
        }
        Command::Get { at, output, version } => {
            let bytes = knowledge.content(user, &at.collection, &at.document, version).await?;
            let written = File::create_new(context.folder().join(&output)).and_then(|mut file| file.write_all(&bytes));
            written.map_err(|cause| Error::at(&output, cause))?;
            let path = output.to_string_lossy();
            context.answer(&json!({"path": path, "size": bytes.len()}), || format!("Saved {}.", text::line(&path)))
        }
        Command::Versions(at) => {
            let versions = knowledge.versions(user, &at.collection, &at.document).await?;
            context.answer(&json!({"versions": versions}), || {
                let row = |version: Version| {
                    let Version { version, filed, author, size, digest, .. } = version;
                    let size = DecimalBytes(size).to_string();
                    vec![version.to_string(), text::moment(filed), author.to_string(), size, digest.unwrap_or_default()]
                };
                table(&["version", "filed", "by", "size", "digest"], versions.into_iter().map(row))
            })
        }
        Command::Restore { at, version } => {
            let restored = knowledge.restore(user, &at.collection, &at.document, version).await?;
            context.finish_vectors().await?;
            context.answer(&restored, || format!("Restored version {version} as version {}.", restored.latest.version))
        }
        Command::Move { at, to } => {
            let moved = knowledge.move_document(user, &at.collection, &at.document, &to).await?;
            context.answer(&moved, || text::line(&format!("Moved `{}` to `{to}`.", moved.path)))
        }
        Command::Purge { at, yes } => {
            let doomed = knowledge.document(user, &at.collection, &at.document).await?;
            let loss = format!("`{}` with {}", doomed.path, text::count(doomed.latest.version, "version"));
            confirm(context, yes, &loss).await?;
            knowledge.purge(user, &at.collection, &doomed.id).await?;
            context.answer(&doomed, || format!("Deleted {}.", text::line(&loss)))
        }
    }
}

pub async fn list(collection: &str, Session { context, knowledge, user }: Session<'_>) -> Result<Exit> {
    let fetch = async |page: &_| knowledge.documents(user, collection, page).await;
    let mut documents = every(fetch, |document| &document.id).await?;
    documents.sort_by(|left, right| left.path.cmp(&right.path));
    context.answer(&json!({"documents": documents}), || {
        let rows = documents.into_iter().map(|document| {
            let Version { version, filed, digest, .. } = document.latest;
            vec![document.path, version.to_string(), text::moment(filed), digest.unwrap_or_default()]
        });
        table(&["path", "version", "filed", "digest"], rows)
    })
}

struct Source {
    file: PathBuf,
    path: WorkspacePath,
    size: u64,
}

/// Files that are filed at once, and so share their flushes to disk.
#[derive(Default)]
struct Batch {
    paths: HashSet<WorkspacePath>,
    bytes: u64,
}

impl Batch {
    const MOST_FILES: usize = 1024;
    const MOST_BYTES: u64 = 16 << 20;

    /// A second file of one name waits for the next batch, so that the one named last is the newest version.
    fn takes(&mut self, source: Option<&Source>) -> bool {
        let Some(Source { path, size, .. }) = source else { return true };
        self.bytes += size;
        let has_room = self.paths.len() < Self::MOST_FILES && self.bytes <= Self::MOST_BYTES;
        (has_room || self.paths.is_empty()) && self.paths.insert(path.clone())
    }
}

/// A file that cannot be filed does not keep the others out.
async fn add(
    files: &[PathBuf],
    upload: impl Fn(WorkspacePath, Vec<u8>) -> Upload,
    session: Session<'_>,
) -> Result<Exit> {
    let Session { context, knowledge, user } = session;
    let workspace = context.workspace()?;
    let locate = |named: &Path| -> Result<Source> {
        let file = context.folder().join(named).canonicalize().map_err(|cause| Error::at(named, cause))?;
        let by_name = || WorkspacePath::new(&file.file_name().unwrap_or_default().to_string_lossy());
        let path = workspace.relative(&file).map_or_else(by_name, Ok)?;
        let size = file.metadata().map_err(|cause| Error::at(named, cause))?.len();
        cairn_knowledge::admit_size(path.as_str(), size)?;
        Ok(Source { file, path, size })
    };
    let file_one = async |named: &Path, source: Result<Source>| -> Result<Filed> {
        let Source { file, path, .. } = source?;
        let bytes = std::fs::read(&file).map_err(|cause| Error::at(named, cause))?;
        Ok(knowledge.ingest(user, upload(path, bytes)).await?)
    };
    let mut sources = files.iter().map(|named| (named, locate(named))).peekable();
    let mut outcomes = Vec::with_capacity(files.len());
    while sources.peek().is_some() {
        let mut batch = Batch::default();
        let together = std::iter::from_fn(|| sources.next_if(|(_, source)| batch.takes(source.as_ref().ok())));
        outcomes.extend(join_all(together.map(|(named, source)| file_one(named, source))).await);
    }
    let (mut filed, mut failures) = (Vec::new(), Vec::new());
    for (file, outcome) in files.iter().zip(outcomes) {
        match outcome {
            Ok(document) => filed.push(document),
            Err(Error::Message(error, _)) => {
                tell_error(&error);
                failures.push(json!({"path": file.to_string_lossy(), "error": error}));
            }
            Err(other) => return Err(other),
        }
    }
    context.finish_vectors().await?;
    context.answer(&json!({"filed": filed, "failures": failures}), || {
        table(&["path", "action"], filed.iter().map(|each| vec![each.path.clone(), text::word(each.action)]))
    })?;
    Ok(match (filed.len(), failures.len()) {
        (_, 0) => Exit::Done,
        (0, _) => Exit::Error,
        _ => Exit::DoneWithFailures,
    })
}
