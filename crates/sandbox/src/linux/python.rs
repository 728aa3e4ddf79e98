//! Finds the Python installations on `PATH`, which usually lie in a home folder that commands must not see.

use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

/// The paths that commands must be able to read for the Python in `folder`, if there is one, to work.
pub fn installation(folder: &Path) -> Vec<PathBuf> {
    let Some(interpreter) = ["python3", "python"].iter().find_map(|name| folder.join(name).canonicalize().ok()) else {
        return Vec::new();
    };
    let Some(root) = folder.parent() else { return Vec::new() };
    if folder.ends_with("shims") && root.join("versions").is_dir() {
        return ["shims", "versions", "version", "bin", "libexec", "plugins", "pyenv.d"]
            .map(|part| root.join(part))
            .into();
    }
    let mut paths = interpreter.parent().map(base_installation).unwrap_or_default();
    if let Ok(configuration) = fs::read_to_string(root.join("pyvenv.cfg")) {
        // The environment may know its base by another name than the real one.
        let base = configuration.lines().filter_map(|line| line.split_once('=')).find(|(key, _)| key.trim() == "home");
        paths.extend(base.into_iter().flat_map(|(_, base)| base_installation(Path::new(base.trim()))));
        paths.extend(parts(root));
    } else if !paths.is_empty() {
        paths.push(folder.to_owned());
    }
    paths
}

/// Nothing unless the folder really belongs to an installation: a command can write a `pyvenv.cfg` in the workspace.
fn base_installation(programs: &Path) -> Vec<PathBuf> {
    let has_standard_library = |root: &&Path| {
        let mut libraries = fs::read_dir(root.join("lib")).into_iter().flatten().flatten();
        libraries.any(|entry| entry.file_name().as_bytes().starts_with(b"py") && entry.path().join("os.py").is_file())
    };
    programs.parent().filter(has_standard_library).map(parts).unwrap_or_default()
}

/// Never the root itself, which may be a project or the home folder, with private files beside the interpreter.
fn parts(root: &Path) -> Vec<PathBuf> {
    let mut parts = vec!["bin", "lib", "lib64", "include", "pyvenv.cfg"];
    if root.join("conda-meta").is_dir() {
        parts.extend(["conda-meta", "etc/fonts", "libexec", "share", "ssl"]);
    }
    parts.into_iter().map(|part| root.join(part)).filter(|part| is_beneath(part, root)).collect()
}

/// A link planted in an environment must not bring in what it points at.
fn is_beneath(part: &Path, root: &Path) -> bool {
    matches!((part.canonicalize(), root.canonicalize()), (Ok(part), Ok(root)) if part.starts_with(&root))
}
