//! The file system as a command may see it. Mounts, Landlock rules and the tracer's answers all derive from this.

use std::fs;
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::channel::path_as_bytes;
use super::error::Error;
use crate::Settings;

const PROGRAMS: &[&str] = &["/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/nix/store", "/gnu/store"];

const PROGRAM_DATA: &[&str] =
    &["/var/cache/fontconfig", "/var/lib/texmf", "/var/lib/ghostscript", "/sys/devices/system/cpu"];

/// `/etc` also holds other services' secrets, so commands get only what ordinary programs need of it.
const CONFIGURATION: &str = "alternatives ca-certificates crypto-policies fonts gai.conf group host.conf hosts \
    ld.so.cache libreoffice locale.alias localtime magic mime.types nsswitch.conf os-release papersize passwd perl \
    pki/ca-trust pki/tls/cert.pem pki/tls/certs pki/tls/openssl.cnf protocols R resolv.conf services ssl/cert.pem \
    ssl/certs ssl/openssl.cnf terminfo texmf timezone";

/// The beginnings of names in `/etc` that end in a version.
const VERSIONED_CONFIGURATION: &[&str] = &["ImageMagick", "java", "ld-musl", "python"];

const DEVICES: &[&str] = &["/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom"];

const DESCRIPTOR_LINKS: &[(&str, &str)] = &[
    ("/dev/fd", "/proc/self/fd"),
    ("/dev/stdin", "/proc/self/fd/0"),
    ("/dev/stdout", "/proc/self/fd/1"),
    ("/dev/stderr", "/proc/self/fd/2"),
];

/// What a part of the file system is to a command.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Kind {
    /// Traced. The command can only read it; the tracer makes changes on its behalf.
    Workspace,
    /// Traced and read-only.
    Nodes,
    /// The system's programs: read-only, and taken to hold no link into the workspace.
    System,
    /// Read-only by the operator's choice, or because it holds an interpreter.
    Granted,
    /// A link to `Region::host`.
    Link,
    /// A harmless device.
    Device,
    /// Private to the command, and writable.
    Scratch,
    /// `/proc`.
    Processes,
    /// Unreadable, though it lies within something readable.
    Hidden,
}

/// A file, or a folder with all beneath it that no deeper region claims.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Region {
    /// Where the command finds it.
    #[serde(with = "path_as_bytes")]
    pub path: PathBuf,
    /// Where the host keeps it, free of links.
    #[serde(with = "path_as_bytes")]
    pub host: PathBuf,
    pub kind: Kind,
    /// Whether something hidden lies within.
    pub carved: bool,
}

impl Region {
    fn new(path: impl Into<PathBuf>, host: impl Into<PathBuf>, kind: Kind) -> Self {
        Self { path: path.into(), host: host.into(), kind, carved: false }
    }
}

/// Regions in order, each after those that contain it.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct View {
    regions: Vec<Region>,
}

impl View {
    /// What the lanes of one sandbox have in common.
    pub fn new(workspace: &Path, settings: &Settings, interpreters: &[PathBuf]) -> Result<Self, Error> {
        let mut view = Self::default();
        let mut require =
            |path: &Path, kind| view.grant(path, kind).map_err(|source| Error::Grant { path: path.to_owned(), source });
        require(workspace, Kind::Workspace)?;
        if let Some(nodes) = settings.nodes.as_deref().filter(|nodes| nodes.exists()) {
            require(nodes, Kind::Nodes)?;
        }
        for path in &settings.read_only {
            require(path, Kind::Granted)?;
        }
        let optional = (system_paths().map(|path| (path, Kind::System)))
            .chain(DEVICES.iter().map(|path| (path.into(), Kind::Device)))
            .chain(interpreters.iter().map(|path| (path.clone(), Kind::Granted)));
        for (path, kind) in optional {
            // No machine has them all.
            view.grant(&path, kind).ok();
        }
        for (path, target) in DESCRIPTOR_LINKS {
            view.add_link(Path::new(path), Path::new(target));
        }
        view.add(Region::new("/proc", "/proc", Kind::Processes));
        for path in settings.hidden.iter().filter_map(|path| path.canonicalize().ok()) {
            view.hide(&path);
        }
        Ok(view)
    }

    /// Adds a lane's private folders, each given as where commands find it and where the host keeps it.
    pub fn with_scratch(&self, folders: &[(&Path, &Path)]) -> Self {
        let mut view = self.clone();
        for (path, host) in folders {
            view.add(Region::new(path, host, Kind::Scratch));
        }
        view
    }

    /// Adds a read-only folder whose path holds no link.
    pub fn add_granted(&mut self, folder: &Path) {
        self.add(Region::new(folder, folder, Kind::Granted));
    }

    pub fn regions(&self) -> &[Region] {
        &self.regions
    }

    /// The deepest region that holds a normalised absolute path.
    pub fn region_of(&self, path: &Path) -> Option<&Region> {
        self.regions.iter().rev().find(|region| is_within(path, &region.path))
    }

    /// The regions at or beneath a path.
    pub fn beneath(&self, path: &Path) -> impl Iterator<Item = &Region> {
        self.regions.iter().filter(move |region| is_within(&region.path, path))
    }

    fn grant(&mut self, path: &Path, kind: Kind) -> io::Result<()> {
        let real = path.canonicalize()?;
        let covered = self.region_of(&real).map(|region| region.kind);
        // Whatever lies in the workspace stays traced and writable.
        if covered != Some(Kind::Workspace) && (covered.is_none() || kind == Kind::Nodes) {
            self.add(Region::new(&real, &real, kind));
        }
        self.add_link(&std::path::absolute(path)?.components().collect::<PathBuf>(), &real);
        Ok(())
    }

    fn add_link(&mut self, path: &Path, target: &Path) {
        let is_plain = !path.components().any(|part| part == std::path::Component::ParentDir);
        if is_plain && self.region_of(path).is_none() && self.beneath(path).next().is_none() {
            self.add(Region::new(path, target, Kind::Link));
        }
    }

    fn hide(&mut self, path: &Path) {
        let is_readable = |region: &Region| region.kind != Kind::Hidden && region.path != path;
        if self.region_of(path).is_some_and(is_readable) {
            for region in &mut self.regions {
                region.carved |= is_within(path, &region.path);
            }
            self.add(Region::new(path, path, Kind::Hidden));
        }
    }

    fn add(&mut self, region: Region) {
        let position = self.regions.partition_point(|other| other.path <= region.path);
        self.regions.insert(position, region);
    }
}

/// `Path::starts_with` for normalised paths, without its parsing: this runs for each region at each traced call.
fn is_within(path: &Path, folder: &Path) -> bool {
    let folder = folder.as_os_str().as_bytes();
    matches!(path.as_os_str().as_bytes().strip_prefix(folder), Some([] | [b'/', ..])) || folder == b"/"
}

fn system_paths() -> impl Iterator<Item = PathBuf> {
    let versioned = fs::read_dir("/etc").into_iter().flatten().flatten().filter(|entry| {
        VERSIONED_CONFIGURATION.iter().any(|start| entry.file_name().as_bytes().starts_with(start.as_bytes()))
    });
    (PROGRAMS.iter().chain(PROGRAM_DATA).map(PathBuf::from))
        .chain(CONFIGURATION.split_whitespace().map(|name| Path::new("/etc").join(name)))
        .chain(versioned.map(|entry| entry.path()))
}
