//! Puts a model into the cache, ready to be mapped.
//!
//! A model's folder holds `lock`, `download/` (files named by checksum), `staging/` and, last,
//! `ready-…/`. That appears by a rename and never changes, so using it needs no lock.

mod hub;
mod progress;

use std::fs::{self, File, TryLockError};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use cairn_model::ModelError;
use ring::digest::{SHA256, digest};

use self::hub::{Hub, RemoteFile};
pub use self::progress::{Notice, Observer, Progress};
use crate::error::{LoadError, require};
use crate::{DEFAULT_CHAT_MODEL, DEFAULT_EMBEDDER, LocalModels, background, files, weights};

/// The version of what a ready folder holds. One of another version is made again.
const FORMAT: u32 = 1;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    Chat,
    Embedding,
}

/// Refuses a model by its small files, before its weights are fetched.
pub type Check = fn(&Path) -> Result<(), LoadError>;

enum Source {
    Hub(String),
    Folder(PathBuf),
}

pub struct Installer {
    /// The model's full name.
    pub name: String,
    source: Source,
    purpose: Purpose,
    settings: LocalModels,
}

impl Installer {
    pub fn new(settings: &LocalModels, name: &str, purpose: Purpose) -> Result<Self, ModelError> {
        let name = match (name, purpose) {
            ("", Purpose::Chat) => DEFAULT_CHAT_MODEL,
            ("", Purpose::Embedding) => DEFAULT_EMBEDDER,
            _ => name,
        };
        let full_name = format!("local:{name}");
        let source = if Path::new(name).is_absolute() {
            Source::Folder(name.into())
        } else if name.split_once('/').is_some_and(|(owner, name)| is_plain(owner) && is_plain(name)) {
            Source::Hub(name.to_owned())
        } else {
            return Err(LoadError::BadName.of_model(&full_name));
        };
        Ok(Self { name: full_name, source, purpose, settings: settings.clone() })
    }

    /// The model's ready folder, which is made first if need be.
    pub async fn install(&self, check: Check) -> Result<PathBuf, LoadError> {
        let cache = self.settings.cache.as_deref().ok_or(LoadError::NoHome)?;
        let (home, version) = match &self.source {
            Source::Hub(repository) => (cache.join("hub").join(repository), "main".to_owned()),
            Source::Folder(folder) => (cache.join("folders").join(short_hash(&self.name)), stamp(folder)?),
        };
        let ready = home.join(format!("ready-{FORMAT}-{version}"));
        if ready.is_dir() {
            return Ok(ready);
        }

        let _ending = Ending(self);
        let lock = self.lock(&home).await?;
        if ready.is_dir() {
            return Ok(ready);
        }
        let (staging, download) = (home.join("staging"), home.join("download"));
        remove_folders(&home, |name| name == "staging")?;
        let sources = match &self.source {
            Source::Hub(repository) => self.download(repository, &download, &staging, check).await?,
            Source::Folder(folder) => copy_description(folder, &staging, check)?,
        };

        let (name, observer) = (self.name.clone(), self.settings.observer.clone());
        background::run(move |wanted| {
            // The lock lasts as long as this thread writes, even if the caller has gone.
            let _lock = lock;
            weights::quantise(&sources, &staging, &|done, total| {
                if wanted() {
                    observer(&name, Progress::Preparing { done, total });
                }
            })?;
            remove_folders(&home, |name| name.starts_with("ready-"))?;
            fs::rename(&staging, &ready).map_err(LoadError::file(&ready))?;
            remove_folders(&home, |name| name == "download")?;
            Ok(ready)
        })
        .await
    }

    /// Waits until no other process is installing this model.
    async fn lock(&self, home: &Path) -> Result<File, LoadError> {
        fs::create_dir_all(home).map_err(LoadError::file(home))?;
        let path = home.join("lock");
        let file = File::create(&path).map_err(LoadError::file(&path))?;
        match file.try_lock() {
            Ok(()) => Ok(file),
            Err(TryLockError::Error(cause)) => Err(LoadError::file(&path)(cause)),
            Err(TryLockError::WouldBlock) => {
                self.report(Progress::Waiting);
                background::run(move |_| file.lock().map(|()| file).map_err(LoadError::file(&path))).await
            }
        }
    }

    /// Puts the small files in `staging`, and gives the paths of the weights in `download`.
    async fn download(
        &self,
        repository: &str,
        download: &Path,
        staging: &Path,
        check: Check,
    ) -> Result<Vec<PathBuf>, LoadError> {
        let hub = Hub::new(&self.settings, repository)?;
        let mut listing = hub.list().await?;
        let weights: Vec<_> = listing.extract_if(.., |file| is_weights(&file.path)).collect();
        listing.retain(|file| files::ALL.contains(&&*file.path));
        require_files(listing.iter().chain(&weights).map(|file| &*file.path))?;

        let total = listing.iter().chain(&weights).map(|file| file.size).fold(0, u64::saturating_add);
        let folder = download.parent().unwrap_or(download).to_owned();
        let notice = Notice { repository: repository.to_owned(), purpose: self.purpose, bytes: total, folder };
        self.report(Progress::Notice(notice));

        let mut before = 0;
        let mut fetch = |file: RemoteFile| {
            let (hub, start) = (&hub, before);
            before += file.size;
            let report = move |done| self.report(Progress::Downloading { done: start + done, total });
            async move { hub.fetch(&file, download, &report).await }
        };
        for file in listing {
            let target = staging.join(&file.path);
            copy(&fetch(file).await?, &target)?;
        }
        check(staging)?;
        let mut sources = Vec::new();
        for file in weights {
            sources.push(fetch(file).await?);
        }
        Ok(sources)
    }

    fn report(&self, progress: Progress) {
        (self.settings.observer)(&self.name, progress);
    }
}

/// Reports [`Progress::Ended`] however the installation ends.
struct Ending<'a>(&'a Installer);

impl Drop for Ending<'_> {
    fn drop(&mut self) {
        self.0.report(Progress::Ended);
    }
}

/// Whether `part` is safe as one segment of a path and of a URL.
fn is_plain(part: &str) -> bool {
    part.starts_with(|first: char| first.is_ascii_alphanumeric())
        && part.chars().all(|character| character.is_ascii_alphanumeric() || "-_.".contains(character))
}

/// Whether `name` is the file of weights or one of its shards.
fn is_weights(name: &str) -> bool {
    name == "model.safetensors" || (name.starts_with("model-") && name.ends_with(".safetensors") && is_plain(name))
}

fn require_files<'a>(mut names: impl Iterator<Item = &'a str> + Clone) -> Result<(), LoadError> {
    for needed in [files::CONFIG, files::TOKENIZER] {
        require(names.clone().any(|name| name == needed), &format!("it has no {needed}"))?;
    }
    require(names.any(is_weights), "it has no model.safetensors")
}

/// The names of a model's files in a user's folder.
fn list_folder(folder: &Path) -> Result<Vec<String>, LoadError> {
    let mut names = list(folder)?;
    names.retain(|name| is_weights(name));
    names.extend(files::ALL.into_iter().filter(|name| folder.join(name).is_file()).map(str::to_owned));
    names.sort();
    require_files(names.iter().map(String::as_str))?;
    Ok(names)
}

/// Changes whenever a file of the model in `folder` does. Hashing gigabytes at each start would
/// cost more than most runs.
fn stamp(folder: &Path) -> Result<String, LoadError> {
    let mut description = String::new();
    for name in list_folder(folder)? {
        let path = folder.join(&name);
        let metadata = path.metadata().map_err(LoadError::file(&path))?;
        description += &format!("{name} {} {:?}\n", metadata.len(), metadata.modified().ok());
    }
    Ok(short_hash(&description))
}

/// Puts the small files of `folder` in `staging`, and gives the paths of its weights.
fn copy_description(folder: &Path, staging: &Path, check: Check) -> Result<Vec<PathBuf>, LoadError> {
    check(folder)?;
    let (weights, small): (Vec<_>, Vec<_>) = list_folder(folder)?.into_iter().partition(|name| is_weights(name));
    for name in small {
        copy(&folder.join(&name), &staging.join(&name))?;
    }
    Ok(weights.iter().map(|name| folder.join(name)).collect())
}

fn copy(source: &Path, target: &Path) -> Result<(), LoadError> {
    let mut source = File::open(source).map_err(LoadError::file(source))?;
    let mut write = || {
        fs::create_dir_all(target.parent().ok_or(ErrorKind::InvalidInput)?)?;
        let mut target = File::create(target)?;
        std::io::copy(&mut source, &mut target)?;
        target.sync_all()
    };
    write().map_err(LoadError::file(target))
}

fn list(folder: &Path) -> Result<Vec<String>, LoadError> {
    fs::read_dir(folder)
        .and_then(|entries| entries.map(|entry| Ok(entry?.file_name().to_string_lossy().into_owned())).collect())
        .map_err(LoadError::file(folder))
}

fn remove_folders(home: &Path, unwanted: impl Fn(&str) -> bool) -> Result<(), LoadError> {
    for path in list(home)?.iter().filter(|name| unwanted(name)).map(|name| home.join(name)) {
        fs::remove_dir_all(&path).map_err(LoadError::file(&path))?;
    }
    Ok(())
}

fn short_hash(text: &str) -> String {
    hex(&digest(&SHA256, text.as_bytes()).as_ref()[..8])
}

fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}
