//! The variables that a command starts with. Nothing of the host's comes through but what is named here.

use std::collections::BTreeMap;
use std::env;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use super::view::{Kind, View};
use crate::{Credential, Mode, Settings};

pub type Variables = BTreeMap<String, OsString>;

const SYSTEM_PATH: &[&str] = &["/usr/local/bin", "/usr/bin", "/bin"];

/// The folders in which programs are looked for, before any is dropped for being out of sight.
pub fn search_path(settings: &Settings) -> Vec<PathBuf> {
    let granted = settings.variables.iter().rfind(|(name, _)| name == "PATH").map(|(_, path)| path.into());
    let path: OsString = granted.or_else(|| env::var_os("PATH")).unwrap_or_default();
    let mut folders: Vec<PathBuf> = Vec::new();
    for folder in env::split_paths(&path).chain(SYSTEM_PATH.iter().map(PathBuf::from)) {
        if folder.is_absolute() && !folders.contains(&folder) {
            folders.push(folder);
        }
    }
    folders
}

/// What every command of a sandbox gets.
pub fn common(settings: &Settings, workspace: &Path, search_path: &[PathBuf], view: &View) -> Variables {
    let is_visible = |folder: &&PathBuf| {
        settings.mode == Mode::None || view.region_of(folder).is_some_and(|region| region.kind != Kind::Hidden)
    };
    let mut variables = Variables::from([
        // The same on every machine, so that `sort` and `date` are too.
        ("LANG".into(), "C.UTF-8".into()),
        ("PYTHONDONTWRITEBYTECODE".into(), "1".into()),
        // Python would otherwise hold its output back, as it writes to a pipe.
        ("PYTHONUNBUFFERED".into(), "1".into()),
        ("PWD".into(), workspace.into()),
    ]);
    variables.extend(env::var_os("PYENV_VERSION").map(|version| ("PYENV_VERSION".into(), version)));
    let nodes = settings.nodes.as_ref().and_then(|nodes| nodes.canonicalize().ok());
    variables.extend(nodes.map(|nodes| ("CAIRN_NODES".into(), nodes.into())));
    variables.extend(owned(&settings.variables));
    variables.insert("PATH".into(), env::join_paths(search_path.iter().filter(is_visible)).unwrap_or_default());
    variables
}

/// What a trusted command gets besides.
pub fn trusted(credential: &Credential) -> impl Iterator<Item = (String, OsString)> {
    let socket = credential.socket.iter().map(|socket| ("CAIRN_SOCKET".into(), socket.into()));
    owned(&credential.variables).chain(socket)
}

fn owned(variables: &[(String, String)]) -> impl Iterator<Item = (String, OsString)> {
    variables.iter().map(|(name, value)| (name.clone(), value.into()))
}
