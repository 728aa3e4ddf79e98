//! Answers a command's traced system calls, and reports them to the step's trace.
//!
//! A call that only looks is noted and then left to the kernel. A call that changes the workspace is made here, on a
//! private copy of its arguments, because the command itself has no right to make it.

pub mod calls;
mod changes;
mod listener;
mod record;
mod resolve;
mod sockets;

use std::io;
use std::os::fd::OwnedFd;
use std::path::{Component, Path};

use rustix::fs::{Access, AtFlags, FileType, Mode, OFlags};
use rustix::io::{Errno, Result};

use self::calls::{Call, Name};
use self::listener::{Answer, Caller};
pub use self::listener::{Listener, may_read_memory};
pub use self::record::Record;
use self::record::Use;
use self::resolve::{Place, open_exactly, within_own_process};
use super::census::Census;
use super::error::Error;
use super::lane::{Isolation, Setup};
use super::meter::Meter;
use super::view::Kind;

pub struct Tracer<'a> {
    pub setup: &'a Setup,
    /// The root folder as commands see it.
    pub root: &'a OwnedFd,
    pub record: &'a Record<'a>,
    /// The Unix socket of the host that this command may connect to.
    pub socket: Option<&'a Path>,
}

impl Tracer<'_> {
    /// Answers one call. The listener must be readable.
    pub fn serve(&self, listener: &Listener, census: &mut Census, meter: &mut Meter) -> std::result::Result<(), Error> {
        let Some((caller, call)) = listener.receive() else { return Ok(()) };
        let answer = match call {
            Some(Call::Open { name, flags, mode }) => self.open(&caller, name, flags, mode, census),
            Some(Call::Probe(name)) => self.observe(&caller, name, Use::Probe),
            Some(Call::Execute(name)) => self.observe(&caller, name, Use::Read),
            Some(Call::List(name)) => self.list(&caller, name),
            Some(Call::Access { name, mode }) => self.access(&caller, name, mode),
            Some(Call::Change(name, change)) => self.change(&caller, name, change),
            Some(Call::Rename { from, to, flags }) => self.rename(&caller, from, to, flags),
            Some(Call::Link { from, to }) => self.link(&caller, from, to),
            Some(Call::Connect { socket, address, length }) => self.connect(&caller, socket, address, length),
            Some(Call::Fork) => Ok(meter.admit_process(census).map(|()| Answer::Continue)?),
            Some(Call::HandleEndedChildren { action }) => Ok(restart_interrupted_calls(&caller, action)),
            Some(Call::Aim(target)) => aim(target, census),
            None => Err(Errno::NOSYS),
        };
        caller.answer(answer);
        Ok(())
    }

    fn observe(&self, caller: &Caller, name: Name, how: Use) -> Result<Answer> {
        self.look(caller, name, how).map(|_| Answer::Continue)
    }

    /// Notes a use of a file, and gives its place unless there is certainly no more to do.
    fn look(&self, caller: &Caller, name: Name, how: Use) -> Result<Option<Place<'_>>> {
        let given = caller.read_name(name)?;
        if self.is_plainly_system(&given) {
            return Ok(None);
        }
        let Some(place) = self.resolve_path(caller, name.start, &given, name.last)? else { return Ok(None) };
        let is_on_the_way = || self.setup.view.beneath(&place.path).next().is_some();
        // Landlock would say "denied", which programs that look for optional files take worse than "missing".
        if matches!(place.kind(), None | Some(Kind::Hidden)) && !is_on_the_way() {
            return Err(Errno::NOENT);
        }
        if self.record.is_in_journals(&place) && place.relative().components().count() > 1 {
            return Err(Errno::NOENT);
        }
        self.record.note(&place, how);
        Ok(Some(place))
    }

    /// The journals' folder looks empty. It is no input, and `grep -r` would find something new in it at each run.
    fn list(&self, caller: &Caller, folder: Name) -> Result<Answer> {
        let place = self.look(caller, folder, Use::Listing)?;
        Ok(if place.is_some_and(|place| self.record.is_in_journals(&place)) { Answer::Done } else { Answer::Continue })
    }

    fn open(&self, caller: &Caller, name: Name, flags: OFlags, mode: u32, census: &Census) -> Result<Answer> {
        if flags.contains(OFlags::PATH) {
            return self.observe(caller, name, Use::Probe);
        }
        if flags.intersects(OFlags::ACCMODE | OFlags::CREATE | OFlags::TRUNC) {
            return self.open_to_change(caller, name, flags, mode);
        }
        let Some(place) = self.look(caller, name, Use::Read)? else { return Ok(Answer::Continue) };
        if self.setup.isolation == Isolation::Namespaces {
            return Ok(Answer::Continue);
        }
        match place.region {
            Some(region) if region.kind == Kind::Processes => open_process_file(caller, &place, flags, census),
            Some(region) if region.kind == Kind::Hidden => Ok(Answer::Continue),
            Some(region) if region.carved || place.is_redirected(self.setup.isolation) => {
                opened(place.entry()?.open(flags | OFlags::NONBLOCK, Mode::empty())?, flags)
            }
            _ => Ok(Answer::Continue),
        }
    }

    /// To the kernel the workspace is read-only, so the question whether a file can be written is answered here.
    fn access(&self, caller: &Caller, name: Name, mode: u32) -> Result<Answer> {
        let mode = Access::from_bits_truncate(mode);
        match self.look(caller, name, Use::Probe)? {
            Some(place) if place.kind() == Some(Kind::Workspace) && mode.contains(Access::WRITE_OK) => {
                let entry = place.entry()?;
                rustix::fs::accessat(&entry.folder, &entry.name, mode, AtFlags::empty()).map(|()| Answer::Done)
            }
            _ => Ok(Answer::Continue),
        }
    }
}

/// Hands over a file that was opened with `O_NONBLOCK`, lest a pipe or a device hold up the tracer.
fn opened(file: OwnedFd, flags: OFlags) -> Result<Answer> {
    if !matches!(
        FileType::from_raw_mode(rustix::fs::fstat(&file)?.st_mode),
        FileType::RegularFile | FileType::Directory
    ) {
        return Err(Errno::ACCESS);
    }
    rustix::fs::fcntl_setfl(&file, flags)?;
    Ok(Answer::Opened { file, close_on_exec: flags.contains(OFlags::CLOEXEC) })
}

/// Without a process namespace Landlock closes all of `/proc`, and the command's own part is opened for it.
fn open_process_file(caller: &Caller, place: &Place, flags: OFlags, census: &Census) -> Result<Answer> {
    let mut parts = place.relative().components();
    let (process, rest) = match within_own_process(&place.path) {
        Some(rest) => (caller.thread, rest),
        None => match parts.next().and_then(|part| part.as_os_str().to_str()?.parse().ok()) {
            Some(process) => (process, parts.as_path()),
            None => return Ok(Answer::Continue),
        },
    };
    let describes_host = rest.components().any(|part| part == Component::Normal("net".as_ref()));
    if describes_host || !census.contains(process) {
        return Err(Errno::NOENT);
    }
    let file = open_exactly(&Path::new(&format!("/proc/{process}")).join(rest), flags | OFlags::NONBLOCK)?;
    opened(file, flags)
}

/// The host's processes do not exist, as far as a command can tell.
fn aim(target: i32, census: &mut Census) -> Result<Answer> {
    let is_own = if target < 0 { census.contains_group(target.wrapping_neg()) } else { census.contains(target) };
    if is_own { Ok(Answer::Continue) } else { Err(Errno::SRCH) }
}

/// Adds `SA_RESTART` to a handler for `SIGCHLD`.
///
/// A signal can interrupt a call that waits for the tracer, even one that otherwise never fails that way. Shells do not
/// expect it: `dash` would fail to fork, or find a file missing, whenever a background job happened to end just then.
fn restart_interrupted_calls(caller: &Caller, action: u64) -> Answer {
    if action != 0 {
        let flags = action.wrapping_add(8);
        // If the memory cannot be changed, the handler is installed as it is.
        caller.read_word(flags).and_then(|word| caller.write_word(flags, word | libc::SA_RESTART as u64)).ok();
    }
    Answer::Continue
}

fn errno_of(error: &io::Error) -> Errno {
    Errno::from_io_error(error).unwrap_or(Errno::IO)
}
