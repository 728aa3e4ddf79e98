//! Decides what a command may connect to.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use rustix::fs::OFlags;
use rustix::io::{Errno, Result};
use rustix::net::{self, AddressFamily, SocketAddrUnix, SocketFlags, SocketType};

use super::Tracer;
use super::calls::Last;
use super::listener::{Answer, Caller};
use super::resolve::pin;
use crate::platform::census::Fields;
use crate::platform::view::Kind;

impl Tracer<'_> {
    /// A Unix socket is reachable if the command made it in its temporary folder, or if it is the run's own.
    pub(super) fn connect(&self, caller: &Caller, socket: i32, address: u64, length: usize) -> Result<Answer> {
        let mut buffer = [0; size_of::<libc::sockaddr_storage>()];
        let bytes = buffer.get_mut(..length).ok_or(Errno::INVAL)?;
        caller.read(address, bytes)?;
        let (family, name) = bytes.split_first_chunk().ok_or(Errno::INVAL)?;
        if i32::from(u16::from_ne_bytes(*family)) != libc::AF_UNIX {
            return if self.setup.network { Ok(Answer::Continue) } else { Err(Errno::ACCESS) };
        }
        // An abstract address begins with a zero, so its path is empty.
        let path = Path::new(OsStr::from_bytes(name.split(|byte| *byte == 0).next().unwrap_or_default()));
        if path.as_os_str().is_empty() {
            return Err(Errno::CONNREFUSED);
        }
        let (_held, reachable) = if self.socket == Some(path) {
            pin(rustix::fs::open(path, OFlags::PATH | OFlags::CLOEXEC, rustix::fs::Mode::empty())?)?
        } else {
            let place = self.resolve_path(caller, libc::AT_FDCWD, path, Last::Follow)?;
            place.filter(|place| place.kind() == Some(Kind::Scratch)).ok_or(Errno::NOENT)?.entry()?.pin()?
        };
        connect_for(caller, socket, &reachable)
    }
}

/// The caller could change the address after it was checked, so a socket connected here takes the place of its own.
fn connect_for(caller: &Caller, socket: i32, path: &str) -> Result<Answer> {
    let flags = Fields::read(caller.thread, &format!("fdinfo/{socket}")).and_then(|fields| fields.octal("flags"));
    let flags = OFlags::from_bits_retain(flags.ok_or(Errno::BADF)?);
    let without_waiting = SocketFlags::CLOEXEC | SocketFlags::NONBLOCK;
    let connected = net::socket_with(AddressFamily::UNIX, SocketType::STREAM, without_waiting, None)?;
    net::connect(&connected, &SocketAddrUnix::new(path)?)?;
    rustix::fs::fcntl_setfl(&connected, flags & OFlags::NONBLOCK)?;
    caller.replace_descriptor(socket, &connected, flags.contains(OFlags::CLOEXEC))?;
    Ok(Answer::Done)
}
