//! Reading Cairn's own files, which are many and small.

use std::io::{self, Read};
use std::path::Path;

use cap_std::fs::Dir;

use super::{Workspace, open_for_reading};
use crate::error::At;
use crate::{FileError, WorkspacePath};

/// A folder of Cairn's own files, held open so that the way to it is not looked up again for each.
pub struct Records(Dir);

impl Records {
    /// The bytes of the file at the relative path `name`, spelt as it is on disk.
    pub fn read(&self, name: &str) -> io::Result<Vec<u8>> {
        read(&self.0, name.as_ref())
    }
}

impl Workspace {
    /// Like [`read`](Self::read), in fewer system calls.
    pub fn read_record(&self, path: &WorkspacePath) -> Result<Vec<u8>, FileError> {
        read(&self.dir, &self.source(path)).at(path)
    }

    /// Opens a folder of records. Nothing if there is none, or if a layer may hold others in their place.
    pub fn records(&self, folder: &WorkspacePath) -> Option<Records> {
        self.layer.is_none().then(|| self.dir.open_dir(self.spelling(folder)).ok().map(Records))?
    }
}

fn read(folder: &Dir, path: &Path) -> io::Result<Vec<u8>> {
    // The first reading of a file would otherwise be a write too, of its time of access. Only its owner may prevent that.
    #[cfg(target_os = "linux")]
    let file = match open_for_reading(folder, path, rustix::fs::OFlags::NOATIME.bits()) {
        Err(error) if error.kind() == io::ErrorKind::PermissionDenied => open_for_reading(folder, path, 0),
        opened => opened,
    };
    #[cfg(not(target_os = "linux"))]
    let file = open_for_reading(folder, path, 0);
    let (mut file, mut start) = (file?, [0; 2048]);
    let length = file.read(&mut start)?;
    let mut bytes = start[..length].to_vec();
    if length == start.len() && file.metadata()?.is_file() {
        file.read_to_end(&mut bytes)?;
    }
    Ok(bytes)
}
