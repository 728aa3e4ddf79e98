//! Makes the changes that a command asks for in its workspace, each after the trace has agreed and saved what it needs.
//!
//! A call that is bound to fail is not announced as a change. It only found something out, so it is noted as a probe.

use std::os::fd::AsFd;

use rustix::fs::{self, AtFlags, CWD, FileType, Mode, OFlags, RenameFlags, Timespec, Timestamps};
use rustix::io::{Errno, Result};

use super::calls::{Change, Name};
use super::listener::{Answer, Caller};
use super::record::Use;
use super::resolve::{Entry, Place};
use super::{Tracer, opened};
use crate::platform::view::Kind;

/// What a call needs to find at a name.
#[derive(Clone, Copy)]
enum Needs {
    Nothing,
    Something,
    Either,
}

impl Tracer<'_> {
    pub(super) fn open_to_change(&self, caller: &Caller, name: Name, flags: OFlags, mode: u32) -> Result<Answer> {
        let writes = matches!(flags & OFlags::ACCMODE, OFlags::WRONLY | OFlags::RDWR);
        if flags.contains(OFlags::TRUNC) && !writes {
            // Before Linux 6.2 Landlock would let this empty a file that is only readable.
            return Err(Errno::ACCESS);
        }
        let Some(place) = self.resolve(caller, name)?.filter(|place| self.acts_for_command(place)) else {
            return Ok(Answer::Continue);
        };
        if flags.contains(OFlags::TMPFILE) {
            return Err(Errno::OPNOTSUPP);
        }
        let needs = match (flags.contains(OFlags::CREATE), flags.contains(OFlags::EXCL)) {
            (true, true) => Needs::Nothing,
            (true, false) => Needs::Either,
            (false, _) => Needs::Something,
        };
        let (entry, found) = self.find(caller, &place, needs)?;
        match found {
            Some(FileType::Directory) => return Err(Errno::ISDIR),
            None if place.must_be_folder => return Err(Errno::ISDIR),
            _ if !flags.intersects(OFlags::TRUNC | OFlags::EXCL) => self.record.note(&place, Use::Read),
            _ => {}
        }
        let mut flags = flags;
        if writes || found.is_none() {
            self.record.before_change(&place)?;
        } else {
            flags.remove(OFlags::CREATE);
        }
        opened(entry.open(flags | OFlags::NONBLOCK, caller.masked(mode)? | Mode::RUSR)?, flags)
    }

    pub(super) fn change(&self, caller: &Caller, name: Name, change: Change) -> Result<Answer> {
        // Landlock does not guard these on every kernel, so they are never left to the command.
        let is_unguarded = matches!(change, Change::Truncate { .. } | Change::SetMode(_) | Change::SetTimes { .. });
        let place = match self.resolve(caller, name)? {
            Some(place) if self.acts_for_command(&place) => place,
            _ if !is_unguarded => return Ok(Answer::Continue),
            Some(place) if place.kind() == Some(Kind::Scratch) => place,
            Some(place) if place.kind() != Some(Kind::Device) => return Err(Errno::ACCESS),
            // Nothing that outlasts the command: a pipe, a deleted file, `/dev/null`.
            _ => return Ok(Answer::Done),
        };
        match change {
            Change::MakeFolder { mode } => {
                let (entry, _) = self.find(caller, &place, Needs::Nothing)?;
                self.record.before_change(&place)?;
                fs::mkdirat(&entry.folder, &entry.name, caller.masked(mode)? | Mode::RWXU)
            }
            Change::MakeLink { target } => {
                let target = caller.read_path(target)?;
                let entry = self.prepare_link(caller, &place)?;
                fs::symlinkat(target, &entry.folder, &entry.name)
            }
            Change::MakeSpecialFile => {
                Err(self.record.refuse("a pipe or device cannot be made in the workspace; make it in $TMPDIR".into()))
            }
            Change::Remove { is_folder } => self.remove(caller, &place, is_folder),
            Change::Truncate { length } => {
                let (entry, _) = self.prepare_amendment(caller, &place)?;
                fs::ftruncate(entry.open(OFlags::WRONLY | OFlags::NONBLOCK, Mode::empty())?, length)
            }
            // Who may enter the workspace is not for a command to say, but archivers try when they unpack `.`.
            Change::SetMode(_) | Change::SetTimes { .. } if place.is_region() => Ok(()),
            Change::SetMode(mode) => {
                let (entry, is_folder) = self.prepare_amendment(caller, &place)?;
                // The engine must stay able to read a file, and to undo changes in a folder.
                let kept = if is_folder { Mode::RWXU } else { Mode::RUSR };
                let (_held, path) = entry.pin()?;
                fs::chmodat(CWD, path, Mode::from_raw_mode(mode & 0o777) | kept, AtFlags::empty())
            }
            Change::SetTimes { address } => {
                let times = read_times(caller, address)?;
                let (entry, _) = self.prepare_amendment(caller, &place)?;
                fs::utimensat(&entry.folder, &entry.name, &times, AtFlags::SYMLINK_NOFOLLOW)
            }
        }
        .map(|()| Answer::Done)
    }

    pub(super) fn rename(&self, caller: &Caller, from: Name, to: Name, flags: u32) -> Result<Answer> {
        let Some((from, to)) = self.resolve_pair(caller, from, to)? else { return Ok(Answer::Continue) };
        let flags = RenameFlags::from_bits_retain(flags);
        if !RenameFlags::NOREPLACE.contains(flags) {
            return Err(Errno::INVAL);
        }
        if [&from, &to].iter().any(|place| self.setup.view.beneath(&place.path).next().is_some()) {
            return Err(Errno::BUSY);
        }
        let (source, moved) = self.find(caller, &from, Needs::Something)?;
        let (target, replaced) =
            self.find(caller, &to, if flags.is_empty() { Needs::Either } else { Needs::Nothing })?;
        let moves_folder = moved == Some(FileType::Directory);
        match (moves_folder, replaced) {
            _ if from.path == to.path => return Ok(Answer::Done),
            _ if to.path.starts_with(&from.path) => return Err(Errno::INVAL),
            (false, None) if to.must_be_folder => return Err(Errno::NOTDIR),
            (_, Some(replaced)) => self.check_removable(&to, &target, replaced, moves_folder)?,
            (_, None) => {}
        }
        self.record.before_move(&from, &to)?;
        fs::renameat_with(&source.folder, &source.name, &target.folder, &target.name, flags).map(|()| Answer::Done)
    }

    pub(super) fn link(&self, caller: &Caller, from: Name, to: Name) -> Result<Answer> {
        let Some((from, to)) = self.resolve_pair(caller, from, to)? else { return Ok(Answer::Continue) };
        self.find(caller, &to, Needs::Nothing)?;
        // The old name counts as changed, since whatever is written under the new one reaches it.
        let (source, is_folder) = self.prepare_amendment(caller, &from)?;
        if is_folder {
            return Err(Errno::PERM);
        }
        let target = self.prepare_link(caller, &to)?;
        fs::linkat(&source.folder, &source.name, &target.folder, &target.name, AtFlags::empty()).map(|()| Answer::Done)
    }

    fn remove(&self, caller: &Caller, place: &Place, is_folder: bool) -> Result<()> {
        if place.is_region() {
            return Err(Errno::BUSY);
        }
        let (entry, found) = self.find(caller, place, Needs::Something)?;
        self.check_removable(place, &entry, found.ok_or(Errno::NOENT)?, is_folder)?;
        self.record.before_removal(place)?;
        fs::unlinkat(&entry.folder, &entry.name, if is_folder { AtFlags::REMOVEDIR } else { AtFlags::empty() })
    }

    fn check_removable(&self, place: &Place, entry: &Entry, found: FileType, as_folder: bool) -> Result<()> {
        let (errno, how) = match (found == FileType::Directory, as_folder) {
            (true, false) => (Errno::ISDIR, Use::Probe),
            (false, true) => (Errno::NOTDIR, Use::Probe),
            (true, true) if !is_empty(entry)? => (Errno::NOTEMPTY, Use::Listing),
            _ => return Ok(()),
        };
        self.record.note(place, how);
        Err(errno)
    }

    fn acts_for_command(&self, place: &Place) -> bool {
        place.kind() == Some(Kind::Workspace) || place.is_redirected(self.setup.isolation)
    }

    /// `None` if the kernel can be left to it.
    fn resolve_pair(&self, caller: &Caller, from: Name, to: Name) -> Result<Option<(Place<'_>, Place<'_>)>> {
        let (Some(from), Some(to)) = (self.resolve(caller, from)?, self.resolve(caller, to)?) else { return Ok(None) };
        match (self.acts_for_command(&from), self.acts_for_command(&to)) {
            (false, false) => Ok(None),
            _ if from.kind() == to.kind() => Ok(Some((from, to))),
            // Programs then copy, which is traced like any other write.
            _ => Err(Errno::XDEV),
        }
    }

    fn prepare_link(&self, caller: &Caller, place: &Place) -> Result<Entry> {
        let (entry, _) = self.find(caller, place, Needs::Nothing)?;
        if place.must_be_folder {
            return Err(Errno::NOENT);
        }
        self.record.before_change(place)?;
        Ok(entry)
    }

    /// For a change that keeps some of what is there. Also says whether that is a folder.
    fn prepare_amendment(&self, caller: &Caller, place: &Place) -> Result<(Entry, bool)> {
        let (entry, found) = self.find(caller, place, Needs::Something)?;
        let is_folder = found == Some(FileType::Directory);
        self.record.note(place, Use::Read);
        if is_folder { self.record.check_unprotected(place) } else { self.record.before_change(place) }?;
        Ok((entry, is_folder))
    }

    fn find(&self, caller: &Caller, place: &Place, needs: Needs) -> Result<(Entry, Option<FileType>)> {
        caller.still_waits()?;
        let found = place.entry().and_then(|entry| match (entry.file_type()?, needs) {
            (Some(_), Needs::Nothing) => Err(Errno::EXIST),
            (None, Needs::Something) => Err(Errno::NOENT),
            (found, _) => Ok((entry, found)),
        });
        found.inspect_err(|_| self.record.note(place, Use::Probe))
    }
}

fn is_empty(entry: &Entry) -> Result<bool> {
    let folder = entry.open(OFlags::DIRECTORY, Mode::empty())?;
    Ok(fs::Dir::read_from(folder.as_fd())?.flatten().all(|child| matches!(child.file_name().to_bytes(), b"." | b"..")))
}

fn read_times(caller: &Caller, address: u64) -> Result<Timestamps> {
    let read = |offset: u64| -> Result<Timespec> {
        if address == 0 {
            return Ok(Timespec { tv_sec: 0, tv_nsec: fs::UTIME_NOW });
        }
        let word = |offset| caller.read_word(address.wrapping_add(offset)).map(u64::cast_signed);
        Ok(Timespec { tv_sec: word(offset)?, tv_nsec: word(offset + 8)? })
    };
    Ok(Timestamps { last_access: read(0)?, last_modification: read(16)? })
}
