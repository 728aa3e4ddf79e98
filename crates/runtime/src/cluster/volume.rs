//! Telling a cluster's data folder from one machine's. Taken for the other kind, its workspaces would be run, or deleted,
//! by records that know nothing of them.

use std::fs::File;
use std::io::Write;
use std::path::Path;

use cairn_store::Database;

use crate::{Result, RuntimeError};

const MARK: &str = "cluster.txt";
const EXPLANATION: &str =
    "This folder's records are in PostgreSQL. While this file is here, Cairn needs CAIRN_DATABASE.\n";

pub(crate) fn is_shared(data: &Path) -> bool {
    data.join(MARK).is_file()
}

pub(crate) fn share(data: &Path) -> Result<()> {
    let mark = data.join(MARK);
    let written =
        File::create(&mark).and_then(|mut file| file.write_all(EXPLANATION.as_bytes()).and_then(|()| file.sync_all()));
    written.map_err(RuntimeError::host(&mark))
}

/// Makes sure that a folder is a cluster's.
pub(crate) fn join(data: &Path) -> Result<()> {
    let refuse = |problem| Err(RuntimeError::Invalid(format!("{} {problem}", data.display())));
    if is_shared(data) {
        Ok(())
    } else if !data.is_dir() {
        // Making it would hide a volume that is not mounted.
        refuse("does not exist; CAIRN_DATA must name the folder that all machines share")
    } else if Database::exists_in(data) {
        refuse("has records of its own; move them with `cairn migrate`, or set CAIRN_DATA to the cluster's folder")
    } else {
        share(data)
    }
}

pub(crate) fn require_unshared(data: &Path) -> Result<()> {
    if is_shared(data) {
        return Err(RuntimeError::Invalid(format!("{} belongs to a cluster; set CAIRN_DATABASE", data.display())));
    }
    Ok(())
}
