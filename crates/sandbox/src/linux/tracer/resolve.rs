//! Works out which file a call names, following the working folder, descriptors and links as the kernel would.

use std::ffi::{OsStr, OsString};
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Component, Path, PathBuf};

use rustix::fs::{self, CWD, FileType, Mode, OFlags, ResolveFlags};
use rustix::io::{Errno, Result};

use super::Tracer;
use super::calls::{Last, Name};
use super::listener::Caller;
use super::record::Use;
use crate::platform::lane::Isolation;
use crate::platform::view::{Kind, Region};

const MOST_LINKS: usize = 40;

/// What a name leads to.
pub struct Place<'a> {
    /// Absolute and free of links, as the command sees it.
    pub path: PathBuf,
    /// `None` outside the view.
    pub region: Option<&'a Region>,
    /// Whether the name ended in a slash.
    pub must_be_folder: bool,
}

impl Place<'_> {
    pub fn kind(&self) -> Option<Kind> {
        self.region.map(|region| region.kind)
    }

    /// The path within its region.
    pub fn relative(&self) -> &Path {
        self.region.and_then(|region| self.path.strip_prefix(&region.path).ok()).unwrap_or(&self.path)
    }

    /// Whether this is the top of its region, such as the workspace itself.
    pub fn is_region(&self) -> bool {
        self.region.is_some_and(|region| region.path == self.path)
    }

    /// Whether the kernel would find something else here than the region that stands in for it.
    pub fn is_redirected(&self, isolation: Isolation) -> bool {
        let is_elsewhere = |region: &Region| region.kind == Kind::Scratch && region.path != region.host;
        isolation != Isolation::Namespaces && self.region.is_some_and(is_elsewhere)
    }

    /// Takes hold of the folder on the host that holds this place.
    pub fn entry(&self) -> Result<Entry> {
        let mut host = self.region.ok_or(Errno::ACCESS)?.host.clone();
        host.extend(self.relative());
        let name = host.file_name().ok_or(Errno::ACCESS)?.to_owned();
        host.pop();
        let entry = Entry { folder: open_exactly(&host, OFlags::PATH | OFlags::DIRECTORY)?, name };
        if self.must_be_folder && entry.file_type()?.is_some_and(|found| found != FileType::Directory) {
            return Err(Errno::NOTDIR);
        }
        Ok(entry)
    }
}

/// A name in a folder that is held open. No call on it follows a link, so it reaches the path that was checked
/// however commands rearrange the workspace meanwhile.
pub struct Entry {
    pub folder: OwnedFd,
    pub name: OsString,
}

impl Entry {
    /// `None` if nothing has this name.
    pub fn file_type(&self) -> Result<Option<FileType>> {
        match fs::statat(&self.folder, &self.name, fs::AtFlags::SYMLINK_NOFOLLOW) {
            Ok(status) => Ok(Some(FileType::from_raw_mode(status.st_mode))),
            Err(Errno::NOENT) => Ok(None),
            Err(errno) => Err(errno),
        }
    }

    pub fn open(&self, flags: OFlags, mode: Mode) -> Result<OwnedFd> {
        fs::openat(&self.folder, &self.name, flags | OFlags::NOFOLLOW | OFlags::CLOEXEC | OFlags::NOCTTY, mode)
    }

    pub fn pin(&self) -> Result<(OwnedFd, String)> {
        pin(self.open(OFlags::PATH, Mode::empty())?)
    }
}

/// Gives a path to a file that is held open, for calls that take only a path and would follow a link.
pub fn pin(file: OwnedFd) -> Result<(OwnedFd, String)> {
    if FileType::from_raw_mode(fs::fstat(&file)?.st_mode) == FileType::Symlink {
        return Err(Errno::OPNOTSUPP);
    }
    let path = format!("/proc/thread-self/fd/{}", file.as_raw_fd());
    Ok((file, path))
}

/// Opens a path of the host only if no part of it is a link.
pub fn open_exactly(path: &Path, flags: OFlags) -> Result<OwnedFd> {
    fs::openat2(CWD, path, flags | OFlags::CLOEXEC, Mode::empty(), ResolveFlags::NO_SYMLINKS)
}

impl<'a> Tracer<'a> {
    /// `None` for what has no path, such as a pipe or a deleted file.
    pub(super) fn resolve(&self, caller: &Caller, name: Name) -> Result<Option<Place<'a>>> {
        let given = caller.read_name(name)?;
        let bytes = given.as_os_str().as_bytes();
        if name.last == Last::Entry && matches!(bytes.rsplit(|byte| *byte == b'/').next(), Some(b"." | b"..")) {
            return Err(Errno::EXIST);
        }
        self.resolve_path(caller, name.start, &given, name.last)
    }

    pub(super) fn resolve_path(
        &self,
        caller: &Caller,
        start: i32,
        given: &Path,
        last: Last,
    ) -> Result<Option<Place<'a>>> {
        let bytes = given.as_os_str().as_bytes();
        let must_be_folder = bytes.ends_with(b"/") || bytes.ends_with(b"/.");
        let start = match start {
            _ if given.is_absolute() => Some(PathBuf::from("/")),
            libc::AT_FDCWD => self.held_path(caller, Path::new("cwd"))?,
            number => self.held_path(caller, Path::new(&format!("fd/{number}"))).map_err(|_| Errno::BADF)?,
        };
        let follows_last = last == Last::Follow || (last == Last::Inspect && must_be_folder);
        let path = match start {
            Some(start) => self.walk(caller, start, given, follows_last)?,
            None => None,
        };
        Ok(path.map(|path| Place { must_be_folder, ..self.place(path) }))
    }

    pub(super) fn place(&self, path: PathBuf) -> Place<'a> {
        Place { region: self.setup.view.region_of(&path), path, must_be_folder: false }
    }

    /// Most calls of most programs are for their own libraries, and need no more than this to be let through.
    pub(super) fn is_plainly_system(&self, path: &Path) -> bool {
        let is_plain = !path.as_os_str().as_bytes().windows(2).any(|pair| matches!(pair, b".." | b"//" | b"./"));
        let view = &self.setup.view;
        let is_system = |region: &Region| region.kind == Kind::System && !region.carved;
        is_plain
            && view.region_of(path).is_some_and(|region| match region.kind {
                Kind::Link => {
                    view.beneath(&region.host).all(is_system) && view.region_of(&region.host).is_some_and(is_system)
                }
                _ => is_system(region),
            })
    }

    fn walk(&self, caller: &Caller, mut path: PathBuf, given: &Path, follows_last: bool) -> Result<Option<PathBuf>> {
        let mut remaining: Vec<OsString> = reversed_parts(given).collect();
        let mut links = 0;
        while let Some(part) = remaining.pop() {
            if part == ".." {
                // Only a folder can be left again.
                if self.link_target(caller, &path.join(".")) == Err(Errno::NOTDIR) {
                    self.record.note(&self.place(path), Use::Probe);
                    return Err(Errno::NOTDIR);
                }
                path.pop();
                continue;
            }
            path.push(part);
            if remaining.is_empty() && !follows_last {
                break;
            }
            let target = match self.link_target(caller, &path) {
                Ok(Some(target)) => target,
                Ok(None) => return Ok(None),
                Err(Errno::INVAL) => continue,
                // The whole path is the one found missing, unless it turns back out of the missing part.
                Err(_) if !remaining.iter().any(|part| part == "..") => {
                    path.extend(remaining.iter().rev());
                    break;
                }
                Err(errno) => {
                    self.record.note(&self.place(path), Use::Probe);
                    return Err(errno);
                }
            };
            links += 1;
            if links > MOST_LINKS {
                return Err(Errno::LOOP);
            }
            self.record.note(&self.place(path.clone()), Use::Probe);
            path.pop();
            remaining.extend(reversed_parts(&target));
            if target.is_absolute() {
                path = PathBuf::from("/");
            }
        }
        Ok(Some(path))
    }

    /// `EINVAL` if the path is not a link, and `None` if it leads to something without a path.
    fn link_target(&self, caller: &Caller, path: &Path) -> Result<Option<PathBuf>> {
        if let Some(own) = within_own_process(path) {
            return if own.as_os_str().is_empty() { Err(Errno::INVAL) } else { self.held_path(caller, own) };
        }
        let relative = OsStr::from_bytes(&path.as_os_str().as_bytes()[1..]);
        let target = PathBuf::from(OsString::from_vec(fs::readlinkat(self.root, relative, Vec::new())?.into_bytes()));
        Ok(if path.starts_with("/proc") && path.components().count() > 3 { self.named(target) } else { Some(target) })
    }

    /// Where one of the links in the caller's folder of `/proc` points.
    fn held_path(&self, caller: &Caller, link: &Path) -> Result<Option<PathBuf>> {
        let target = fs::readlink(Path::new(&format!("/proc/{}", caller.thread)).join(link), Vec::new())?;
        Ok(self.named(OsString::from_vec(target.into_bytes()).into()))
    }

    /// The kernel marks a deleted file with a suffix, which a person may also have given to one that exists.
    fn named(&self, target: PathBuf) -> Option<PathBuf> {
        let relative = target.strip_prefix("/").ok()?;
        let is_marked = relative.as_os_str().as_bytes().ends_with(b" (deleted)");
        (!is_marked || fs::statat(self.root, relative, fs::AtFlags::SYMLINK_NOFOLLOW).is_ok()).then_some(target)
    }
}

/// The rest of a path under `/proc/self`, which to the tracer would mean the tracer.
pub fn within_own_process(path: &Path) -> Option<&Path> {
    path.strip_prefix("/proc/self").or_else(|_| path.strip_prefix("/proc/thread-self")).ok()
}

fn reversed_parts(path: &Path) -> impl Iterator<Item = OsString> {
    let parts = path.components().rev().filter(|part| matches!(part, Component::Normal(_) | Component::ParentDir));
    parts.map(|part| part.as_os_str().to_owned())
}
