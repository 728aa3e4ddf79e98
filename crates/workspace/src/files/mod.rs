//! Access to a workspace's files, confined to its folder.

mod fence;
mod overlay;
mod records;
mod staged;
mod write;

use std::borrow::Cow;
use std::fs::{File, Metadata};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::sync::atomic::AtomicBool;
use std::time::SystemTime;

use cap_std::fs::{Dir, OpenOptions};
use parking_lot::{Mutex, RwLock};
use rustc_hash::FxHashMap;
use rustix::fs::{AtFlags, FileType, Stat, statat};
use tokio::runtime::{Handle, RuntimeFlavor};
use unicode_normalization::UnicodeNormalization;

pub use self::fence::Fence;
pub use self::records::Records;
pub use self::staged::Staged;
use crate::error::At;
use crate::stat_cache::{Stamp, StatCache};
use crate::{FileError, FileErrorKind, Fingerprint, State, WorkspacePath};

/// An open workspace. No operation follows a link out of its folder.
pub struct Workspace {
    root: PathBuf,
    dir: Dir,
    /// How listed names are written on disk, where that is not their normal form.
    spellings: RwLock<FxHashMap<WorkspacePath, PathBuf>>,
    stat_cache: OnceLock<Mutex<StatCache>>,
    unsynced: AtomicBool,
    /// The folder whose files are [laid over](Self::overlaid) the others.
    layer: Option<WorkspacePath>,
    fence: Option<Box<dyn Fence>>,
}

/// One name in a folder.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Child {
    /// Its whole path.
    pub path: WorkspacePath,
    /// What it is.
    pub kind: ChildKind,
}

/// What a name in a folder is. Pipes, sockets and devices are not listed.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ChildKind {
    /// A regular file.
    File,
    /// A folder.
    Folder,
    /// A symbolic link.
    Link,
}

impl Workspace {
    /// Opens an existing folder.
    pub fn open(root: &Path) -> io::Result<Self> {
        let named = |error: io::Error| io::Error::new(error.kind(), format!("cannot open {}: {error}", root.display()));
        let root = root.canonicalize().map_err(named)?;
        let dir = Dir::open_ambient_dir(&root, cap_std::ambient_authority()).map_err(named)?;
        Ok(Self {
            root,
            dir,
            spellings: RwLock::default(),
            stat_cache: OnceLock::new(),
            unsynced: false.into(),
            layer: None,
            fence: None,
        })
    }

    /// The folder, with links resolved.
    pub fn root(&self) -> &Path {
        &self.root
    }

    /// The path in this workspace of an absolute path whose links are resolved, if it lies here.
    pub fn relative(&self, absolute: &Path) -> Option<WorkspacePath> {
        self.adopt(absolute.strip_prefix(&self.root).ok()?)
    }

    /// Names a relative path that came from the disk, and remembers how it is written there.
    fn adopt(&self, on_disk: &Path) -> Option<WorkspacePath> {
        let names: Vec<_> = on_disk.iter().map(|name| name.to_string_lossy()).collect();
        let path = WorkspacePath::folder(&names.join("/")).ok()?;
        if Path::new(path.as_str()) != on_disk && !path.is_root() {
            self.spellings.write().insert(path.clone(), on_disk.to_owned());
        }
        Some(path)
    }

    /// The relative path as it is written on disk, which may be in another Unicode normal form.
    pub fn spelling<'a>(&self, path: &'a WorkspacePath) -> Cow<'a, Path> {
        let text = if path.is_root() { "." } else { path.as_str() };
        let exists = |relative: &Path| self.root.join(relative).symlink_metadata().is_ok();
        if text.is_ascii() || exists(text.as_ref()) {
            return Path::new(text).into();
        }
        if let Some(known) = self.spellings.read().get(path).filter(|known| exists(known)) {
            return known.clone().into();
        }
        let folder = path.parent().filter(|folder| !folder.is_root());
        let folder = folder.as_ref().map(|folder| self.spelling(folder)).unwrap_or_default();
        let decomposed = folder.join(path.name().nfd().collect::<String>());
        if exists(&decomposed) { decomposed.into() } else { folder.join(path.name()).into() }
    }

    /// Opens a regular file for reading.
    pub fn open_file(&self, path: &WorkspacePath) -> Result<(File, Metadata), FileError> {
        let file = open_for_reading(&self.dir, &self.source(path), 0).at(path)?;
        let metadata = file.metadata().at(path)?;
        if metadata.is_file() { Ok((file, metadata)) } else { Err(FileError::new(path, FileErrorKind::NotAFile)) }
    }

    /// A file's bytes.
    pub fn read(&self, path: &WorkspacePath) -> Result<Vec<u8>, FileError> {
        let (file, metadata) = self.open_file(path)?;
        read_whole(file, &metadata).at(path)
    }

    /// A file's bytes, with the state that describes exactly those bytes.
    pub fn read_with_state(&self, path: &WorkspacePath) -> Result<(Vec<u8>, State), FileError> {
        let now = SystemTime::now();
        let (file, metadata) = self.open_file(path)?;
        let bytes = read_whole(file, &metadata).at(path)?;
        let content = Fingerprint::of(&bytes);
        self.learn(path, Stamp::of(&metadata), now, content);
        let state = State::File { size: bytes.len() as u64, content };
        Ok((bytes, state))
    }

    /// The text of a link's target.
    pub fn read_link(&self, path: &WorkspacePath) -> Result<PathBuf, FileError> {
        self.dir.read_link_contents(self.spelling(path)).at(path)
    }

    /// Whether a regular file is there, or a link to one in the workspace.
    pub fn is_file(&self, path: &WorkspacePath) -> bool {
        self.dir.metadata(self.source(path)).is_ok_and(|metadata| metadata.is_file())
    }

    /// The metadata of whatever is at `path`, without following a last link.
    pub fn metadata(&self, path: &WorkspacePath) -> Option<Metadata> {
        self.root.join(self.source(path)).symlink_metadata().ok()
    }

    /// Like [`metadata`](Self::metadata), without walking the way to the workspace again.
    fn stat(&self, path: &WorkspacePath) -> Option<Stat> {
        statat(&self.dir, &*self.source(path), AtFlags::SYMLINK_NOFOLLOW).ok()
    }

    /// When the file last changed in any way, in nanoseconds since the epoch.
    pub fn changed_at(&self, path: &WorkspacePath) -> Option<u64> {
        self.stat(path).map(|found| Stamp::from(&found).changed)
    }

    /// What is at `path` now. A file is hashed only if its metadata has changed since it last was.
    pub fn state(&self, path: &WorkspacePath) -> Result<State, FileError> {
        let Some(found) = self.stat(path) else { return Ok(State::Absent) };
        let state = match FileType::from_raw_mode(found.st_mode) {
            FileType::Directory => Ok(State::Folder),
            FileType::Symlink => {
                self.read_link(path).map(|target| State::Link(Fingerprint::of(target.as_os_str().as_encoded_bytes())))
            }
            FileType::RegularFile => {
                let stamp = Stamp::from(&found);
                let known = self.stat_cache().lock().get(path, stamp);
                known.map_or_else(|| self.hash(path), |content| Ok(State::File { size: stamp.size, content }))
            }
            _ => Ok(State::Absent),
        };
        match state {
            Err(FileError { kind: FileErrorKind::Missing | FileErrorKind::Outside, .. }) => Ok(State::Absent),
            other => other,
        }
    }

    fn hash(&self, path: &WorkspacePath) -> Result<State, FileError> {
        let now = SystemTime::now();
        let (file, metadata) = self.open_file(path)?;
        let (content, size) = working_through(metadata.len(), || Fingerprint::of_reader(file)).at(path)?;
        self.learn(path, Stamp::of(&metadata), now, content);
        Ok(State::File { size, content })
    }

    fn learn(&self, path: &WorkspacePath, stamp: Stamp, read_at: SystemTime, content: Fingerprint) {
        if stamp.was_settled_at(read_at) {
            let mut cache = self.stat_cache().lock();
            if cache.get(path, stamp) != Some(content) {
                cache.insert(path, stamp, content);
            }
        }
    }

    fn stat_cache(&self) -> &Mutex<StatCache> {
        self.stat_cache.get_or_init(|| StatCache::decode(&self.read(&StatCache::path()).unwrap_or_default()).into())
    }

    /// Stores the hashes learnt so far. Failing to costs only time, so it is not reported.
    ///
    /// It must follow a [`sync`](Self::sync), or after a power cut it could vouch for a file that is torn.
    pub fn save_stat_cache(&self) {
        let Some(cache) = self.stat_cache.get() else { return };
        let exists = |path: &str| WorkspacePath::new(path).is_ok_and(|path| self.metadata(&path).is_some());
        if let Some(bytes) = cache.lock().encode(exists) {
            let _ = self.stage(&StatCache::path()).and_then(|staged| staged.fill(|file| file.write_all(&bytes)));
        }
    }

    fn list_on_disk(&self, folder: &WorkspacePath) -> Result<Vec<Child>, FileError> {
        let on_disk = self.spelling(folder);
        let mut children = Vec::new();
        for entry in self.dir.read_dir(&on_disk).at(folder)? {
            let entry = entry.at(folder)?;
            let kind = match entry.file_type().at(folder)? {
                kind if kind.is_file() => ChildKind::File,
                kind if kind.is_dir() => ChildKind::Folder,
                kind if kind.is_symlink() => ChildKind::Link,
                _ => continue,
            };
            let name = entry.file_name();
            let path = folder.child(&name.to_string_lossy());
            if name != path.name() {
                let spelling = if folder.is_root() { name.into() } else { on_disk.join(name) };
                self.spellings.write().insert(path.clone(), spelling);
            }
            children.push(Child { path, kind });
        }
        children.sort_unstable_by(|left, right| left.path.cmp(&right.path));
        match children.windows(2).find(|pair| pair[0].path == pair[1].path) {
            None => Ok(children),
            Some(twins) => {
                let cause = "two files have this name, in different Unicode forms; rename one".to_owned();
                Err(FileError::new(&twins[0].path, FileErrorKind::Unreadable(cause)))
            }
        }
    }

    /// Everything beneath a folder, each folder before what it holds. Links are not followed.
    pub fn walk(&self, folder: &WorkspacePath) -> Result<Vec<Child>, FileError> {
        let mut found = self.list(folder)?;
        let mut next = 0;
        while let Some(child) = found.get(next) {
            if child.kind == ChildKind::Folder {
                found.extend(self.list(&child.path)?);
            }
            next += 1;
        }
        Ok(found)
    }

    /// The path that `path` leads to once every link is followed, as far as it exists.
    pub fn resolve(&self, path: &WorkspacePath) -> Result<WorkspacePath, FileError> {
        // Looking at each component is several times cheaper than asking the kernel for the real name.
        let mut places =
            std::iter::successors(Some(path.clone()), WorkspacePath::parent).filter(|place| !place.is_root());
        if !places
            .any(|place| self.stat(&place).is_some_and(|found| FileType::from_raw_mode(found.st_mode).is_symlink()))
        {
            return Ok(path.clone());
        }
        match self.dir.canonicalize(self.spelling(path)).at(path) {
            Ok(real) => self.adopt(&real).ok_or_else(|| FileError::new(path, FileErrorKind::Outside)),
            Err(error) if error.is_missing() => self.resolve_folder_of(path),
            Err(error) => Err(error),
        }
    }

    /// Like [`resolve`](Self::resolve), but a link in the last place is not followed.
    pub fn resolve_folder_of(&self, path: &WorkspacePath) -> Result<WorkspacePath, FileError> {
        match path.parent().filter(|folder| !folder.is_root()) {
            Some(folder) => Ok(self.resolve(&folder)?.child(path.name())),
            None => Ok(path.clone()),
        }
    }
}

/// Does `work` on a file of this size. If that takes long, an async thread first hands its other tasks to another.
fn working_through<T>(size: u64, work: impl FnOnce() -> T) -> T {
    const LARGE: u64 = 4 << 20;
    let can_hand_over =
        || Handle::try_current().is_ok_and(|tasks| tasks.runtime_flavor() == RuntimeFlavor::MultiThread);
    if size > LARGE && can_hand_over() { tokio::task::block_in_place(work) } else { work() }
}

/// `flags` are further ones for the system's `open`.
fn open_for_reading(folder: &Dir, path: &Path, flags: u32) -> io::Result<File> {
    let mut options = OpenOptions::new();
    // Opening a named pipe would otherwise wait for a writer.
    cap_std::fs::OpenOptionsExt::custom_flags(&mut options, (rustix::fs::OFlags::NONBLOCK.bits() | flags) as i32);
    Ok(folder.open_with(path, options.read(true))?.into_std())
}

fn read_whole(mut file: File, metadata: &Metadata) -> io::Result<Vec<u8>> {
    // Asking for a byte more than is there shows, in one call, both the content and that it has not grown.
    let expected = usize::try_from(metadata.len()).map_err(io::Error::other)?;
    let mut bytes = vec![0; expected + 1];
    let got = file.read(&mut bytes)?;
    bytes.truncate(got);
    if got != expected {
        file.read_to_end(&mut bytes)?;
    }
    Ok(bytes)
}
