//! A lane's folder on the host, which holds its commands' temporary files.

use std::fs::{self, Permissions};
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::channel::path_as_bytes;

#[derive(Clone, Serialize, Deserialize)]
pub struct Scratch(#[serde(with = "path_as_bytes")] PathBuf);

impl Scratch {
    /// The folder outlives this value, so that the keeper can remove it even if the program is killed.
    pub fn create() -> io::Result<Self> {
        let mut builder = tempfile::Builder::new();
        let folder = builder.prefix("cairn-sandbox-").permissions(Permissions::from_mode(0o700)).tempdir()?;
        let scratch = Self(folder.path().canonicalize()?);
        for part in [scratch.temporary(), scratch.shared_memory(), scratch.new_root(), scratch.python_hook()] {
            fs::create_dir(part)?;
        }
        fs::write(scratch.python_hook().join("sitecustomize.py"), include_str!("sitecustomize.py"))?;
        let _kept = folder.keep();
        Ok(scratch)
    }

    /// What `$TMPDIR` leads to.
    pub fn temporary(&self) -> PathBuf {
        self.0.join("tmp")
    }

    /// What stands in for `/dev/shm`.
    pub fn shared_memory(&self) -> PathBuf {
        self.0.join("shm")
    }

    /// The first folder on `$PYTHONPATH`. Its one module makes imports traceable by name.
    pub fn python_hook(&self) -> PathBuf {
        self.0.join("python")
    }

    /// Where the root of a mount namespace is put together.
    pub fn new_root(&self) -> PathBuf {
        self.0.join("root")
    }

    /// Failure only leaves litter in the host's temporary folder, and nobody is left to tell.
    pub fn remove(&self) {
        remove(&self.0).ok();
    }
}

/// Removes a file or a folder, even one that a command left unwritable. No command may be running in it.
pub fn remove(path: &Path) -> io::Result<()> {
    if !path.symlink_metadata()?.is_dir() {
        return fs::remove_file(path);
    }
    let mut folders = vec![path.to_owned()];
    while let Some(folder) = folders.pop() {
        fs::set_permissions(&folder, Permissions::from_mode(0o700))?;
        for entry in fs::read_dir(folder)? {
            let entry = entry?;
            if entry.file_type()?.is_dir() {
                folders.push(entry.path());
            }
        }
    }
    fs::remove_dir_all(path)
}
