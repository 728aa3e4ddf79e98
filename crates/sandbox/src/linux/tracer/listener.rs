//! The kernel's side of tracing: receiving a held system call, reading the caller's memory, and answering.

use std::ffi::OsString;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd};
use std::os::unix::ffi::OsStringExt;
use std::path::PathBuf;

use rustix::io::{Errno, Result};

use super::calls::{self, Call, Name};
use crate::platform::census::Fields;

/// The smallest size of a page. A read that stays within one either succeeds or fails as a whole.
const PAGE: u64 = 4096;

pub enum Answer {
    /// Let the kernel make the call. The caller can change its path meanwhile, so this must never grant anything.
    Continue,
    /// The tracer has made the call, and it succeeded.
    Done,
    /// The call returns this file.
    Opened { file: OwnedFd, close_on_exec: bool },
}

pub struct Listener(OwnedFd);

impl AsFd for Listener {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.as_fd()
    }
}

impl Listener {
    pub fn new(descriptor: OwnedFd) -> Self {
        const SYNCHRONOUS_WAKE_UP: u64 = 1;
        // Halves the cost of a traced call from Linux 6.6 on. An older kernel refuses it, which is harmless.
        // SAFETY: this request takes its argument by value.
        unsafe { libc::ioctl(descriptor.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_SET_FLAGS, SYNCHRONOUS_WAKE_UP) };
        Self(descriptor)
    }

    /// The next held call, or `None` if its caller has given up. The listener must be readable.
    pub fn receive(&self) -> Option<(Caller<'_>, Option<Call>)> {
        // SAFETY: the structure holds only integers.
        let mut notice: libc::seccomp_notif = unsafe { std::mem::zeroed() };
        // SAFETY: the request fills in a `seccomp_notif`.
        unsafe { self.request(libc::SECCOMP_IOCTL_NOTIF_RECV, &mut notice) }.ok()?;
        let caller = Caller { listener: self, id: notice.id, thread: notice.pid.cast_signed() };
        Some((caller, calls::decode(notice.data.nr.into(), notice.data.args)))
    }

    /// # Safety
    ///
    /// `T` must be the type that `request` reads or writes.
    unsafe fn request<T>(&self, request: libc::Ioctl, argument: &mut T) -> Result<()> {
        rustix::io::retry_on_intr(|| {
            // SAFETY: the pointer is valid and exclusive, and the caller vouches for its type.
            let result = unsafe { libc::ioctl(self.0.as_raw_fd(), request, &raw mut *argument) };
            check(result as isize).map(drop)
        })
    }
}

/// A thread of the command, held in a system call.
pub struct Caller<'a> {
    listener: &'a Listener,
    id: u64,
    /// Its id on the host.
    pub thread: i32,
}

impl Caller<'_> {
    /// Fails if the caller has gone, in which case what was read under its id may be another process's.
    pub fn still_waits(&self) -> Result<()> {
        // SAFETY: the request reads a `u64`.
        unsafe { self.listener.request(libc::SECCOMP_IOCTL_NOTIF_ID_VALID, &mut { self.id }) }
    }

    pub fn answer(&self, answer: Result<Answer>) {
        let mut response = libc::seccomp_notif_resp { id: self.id, val: 0, error: 0, flags: 0 };
        match answer {
            Ok(Answer::Continue) => response.flags = libc::SECCOMP_USER_NOTIF_FLAG_CONTINUE as u32,
            Ok(Answer::Done) => {}
            Ok(Answer::Opened { file, close_on_exec }) => {
                match self.add_descriptor(&file, libc::SECCOMP_ADDFD_FLAG_SEND, 0, close_on_exec) {
                    Ok(()) => return,
                    Err(errno) => response.error = -errno.raw_os_error(),
                }
            }
            Err(errno) => response.error = -errno.raw_os_error(),
        }
        // This fails only if the caller has gone.
        // SAFETY: the request reads a `seccomp_notif_resp`.
        unsafe { self.listener.request(libc::SECCOMP_IOCTL_NOTIF_SEND, &mut response) }.ok();
    }

    /// Makes the caller's descriptor `number` refer to `file`.
    pub fn replace_descriptor(&self, number: i32, file: &OwnedFd, close_on_exec: bool) -> Result<()> {
        self.add_descriptor(file, libc::SECCOMP_ADDFD_FLAG_SETFD, number, close_on_exec)
    }

    fn add_descriptor(&self, file: &OwnedFd, flags: libc::c_ulong, number: i32, close_on_exec: bool) -> Result<()> {
        let mut addition = libc::seccomp_notif_addfd {
            id: self.id,
            flags: flags as u32,
            srcfd: file.as_raw_fd().cast_unsigned(),
            newfd: number.cast_unsigned(),
            newfd_flags: if close_on_exec { libc::O_CLOEXEC.cast_unsigned() } else { 0 },
        };
        // SAFETY: the request reads a `seccomp_notif_addfd`.
        unsafe { self.listener.request(libc::SECCOMP_IOCTL_NOTIF_ADDFD, &mut addition) }
    }

    /// The permissions that a file made by the caller with `mode` gets.
    pub fn masked(&self, mode: u32) -> Result<rustix::fs::Mode> {
        let mask = Fields::status(self.thread).and_then(|status| status.octal("Umask")).ok_or(Errno::SRCH)?;
        Ok(rustix::fs::Mode::from_raw_mode(mode & !mask & 0o777))
    }

    /// The path that the caller gave, which is empty if it means a descriptor itself.
    pub fn read_name(&self, name: Name) -> Result<PathBuf> {
        if name.address == 0 {
            return Ok(PathBuf::new());
        }
        let path = self.read_path(name.address)?;
        if path.as_os_str().is_empty() && !name.may_be_empty { Err(Errno::NOENT) } else { Ok(path) }
    }

    pub fn read_path(&self, mut address: u64) -> Result<PathBuf> {
        let mut path = Vec::new();
        while path.len() < libc::PATH_MAX as usize {
            let mut buffer = [0; 256];
            let piece = &mut buffer[..(PAGE - address % PAGE).min(256) as usize];
            self.read(address, piece)?;
            if let Ok(end) = std::ffi::CStr::from_bytes_until_nul(piece) {
                path.extend_from_slice(end.to_bytes());
                return Ok(OsString::from_vec(path).into());
            }
            path.extend_from_slice(piece);
            address += piece.len() as u64;
        }
        Err(Errno::NAMETOOLONG)
    }

    pub fn read_word(&self, address: u64) -> Result<u64> {
        let mut bytes = [0; 8];
        self.read(address, &mut bytes)?;
        Ok(u64::from_ne_bytes(bytes))
    }

    pub fn read(&self, address: u64, buffer: &mut [u8]) -> Result<()> {
        read_memory(self.thread, address, buffer)
    }

    pub fn write_word(&self, address: u64, mut word: u64) -> Result<()> {
        self.still_waits()?;
        let local = libc::iovec { iov_base: (&raw mut word).cast(), iov_len: 8 };
        let remote = libc::iovec { iov_base: address as *mut _, iov_len: 8 };
        // SAFETY: `local` describes `word`, and the kernel checks `remote`.
        check(unsafe { libc::process_vm_writev(self.thread, &local, 1, &remote, 1, 0) }).map(drop)
    }
}

/// Whether the kernel lets this process read the memory of one of its descendants, as tracing needs.
pub fn may_read_memory(process: i32) -> bool {
    read_memory(process, 0, &mut [0]) == Err(Errno::FAULT)
}

fn read_memory(process: i32, address: u64, buffer: &mut [u8]) -> Result<()> {
    let local = libc::iovec { iov_base: buffer.as_mut_ptr().cast(), iov_len: buffer.len() };
    let remote = libc::iovec { iov_base: address as *mut _, iov_len: buffer.len() };
    // SAFETY: `local` describes `buffer`. The kernel checks `remote`, which is an address in another process.
    let length = check(unsafe { libc::process_vm_readv(process, &local, 1, &remote, 1, 0) })?;
    if length == buffer.len() { Ok(()) } else { Err(Errno::FAULT) }
}

fn check(result: isize) -> Result<usize> {
    usize::try_from(result).map_err(|_| super::errno_of(&std::io::Error::last_os_error()))
}
