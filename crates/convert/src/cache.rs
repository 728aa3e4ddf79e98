//! Conversions kept on disk, in one folder for each content so that a purge can remove them all.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use cairn_workspace::Fingerprint;
use serde::Serialize;
use serde::de::DeserializeOwned;

/// Raise this when a reader's output, or the form in which it is stored, changes.
const VERSION: u32 = 1;

/// Everything cached for one content. The cache only saves time, so a fault in it never fails a conversion.
pub(crate) struct Shelf {
    folder: Option<PathBuf>,
}

impl Shelf {
    /// Without a `root` nothing is kept, and the content is not even hashed.
    pub fn new(root: Option<&Path>, content: impl FnOnce() -> Fingerprint) -> Self {
        Self { folder: root.map(|root| root.join(content().to_string())) }
    }

    pub async fn get<T: DeserializeOwned>(&self, key: &str) -> Option<T> {
        let stored = tokio::fs::read(entry(self.folder.as_ref()?, key)).await.ok()?;
        serde_json::from_slice(&stored).ok()
    }

    pub async fn put(&self, key: &str, value: &impl Serialize) {
        let Some(folder) = &self.folder else { return };
        if let Err(error) = store(folder.clone(), key.to_owned(), value).await {
            tracing::warn!(folder = %folder.display(), %error, "a conversion could not be cached");
        }
    }

    pub async fn clear(&self) -> io::Result<()> {
        let Some(folder) = &self.folder else { return Ok(()) };
        match tokio::fs::remove_dir_all(folder).await {
            Err(error) if error.kind() != io::ErrorKind::NotFound => {
                Err(io::Error::new(error.kind(), format!("cannot remove {}: {error}", folder.display())))
            }
            _ => Ok(()),
        }
    }
}

fn entry(folder: &Path, key: &str) -> PathBuf {
    folder.join(format!("v{VERSION}-{key}.json"))
}

async fn store(folder: PathBuf, key: String, value: &impl Serialize) -> io::Result<()> {
    let json = serde_json::to_vec(value)?;
    tokio::task::spawn_blocking(move || {
        std::fs::create_dir_all(&folder)?;
        let mut file = tempfile::NamedTempFile::new_in(&folder)?;
        file.write_all(&json)?;
        file.persist(entry(&folder, &key))?;
        Ok(())
    })
    .await?
}
