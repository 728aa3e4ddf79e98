//! The traced system calls, and what their arguments mean.

use libc::{AT_EMPTY_PATH, AT_FDCWD, AT_REMOVEDIR, AT_SYMLINK_FOLLOW, AT_SYMLINK_NOFOLLOW, c_long};
use rustix::fs::OFlags;

// `libc` lacks these two for ARM64.
pub const SYS_FCHMODAT2: c_long = 452;
const SYS_RENAMEAT: c_long = if cfg!(target_arch = "x86_64") { 264 } else { 38 };

/// How a call names a file.
#[derive(Clone, Copy)]
pub struct Name {
    /// The descriptor that a relative path starts from.
    pub start: i32,
    /// Where the path lies in the caller's memory, or zero if `start` itself is meant.
    pub address: u64,
    pub last: Last,
    /// Whether an empty path means `start` itself.
    pub may_be_empty: bool,
}

/// What a call does if the last part of its path is a link.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Last {
    Follow,
    /// Follows it only if a slash comes after.
    Inspect,
    /// Adds or removes the name itself.
    Entry,
}

pub enum Call {
    Open {
        name: Name,
        flags: OFlags,
        mode: u32,
    },
    Probe(Name),
    Access {
        name: Name,
        mode: u32,
    },
    Execute(Name),
    List(Name),
    Change(Name, Change),
    Rename {
        from: Name,
        to: Name,
        flags: u32,
    },
    Link {
        from: Name,
        to: Name,
    },
    Connect {
        socket: i32,
        address: u64,
        length: usize,
    },
    Fork,
    HandleEndedChildren {
        action: u64,
    },
    /// Signals or adjusts a process, or a group if negative.
    Aim(i32),
}

/// A change to one file.
#[derive(Clone, Copy)]
pub enum Change {
    MakeFolder { mode: u32 },
    MakeSpecialFile,
    MakeLink { target: u64 },
    Remove { is_folder: bool },
    Truncate { length: u64 },
    SetMode(u32),
    SetTimes { address: u64 },
}

type Decoder = (c_long, fn([u64; 6]) -> Call);

const HERE: u64 = AT_FDCWD as u64;

#[rustfmt::skip]
pub const ALWAYS_TRACED: &[Decoder] = &[
    (libc::SYS_openat, |[start, path, flags, mode, ..]| open(start, path, flags, mode)),
    (libc::SYS_readlinkat, |[start, path, ..]| Call::Probe(name(start, path, Last::Inspect))),
    (libc::SYS_faccessat, |[start, path, mode, ..]| access(flagged(start, path, 0), mode)),
    (libc::SYS_faccessat2, |[start, path, mode, flags, ..]| access(flagged(start, path, flags), mode)),
    (libc::SYS_chdir, |[path, ..]| Call::Probe(plain(path))),
    (libc::SYS_execve, |[path, ..]| Call::Execute(plain(path))),
    (libc::SYS_execveat, |[start, path, _, _, flags, _]| Call::Execute(flagged(start, path, flags))),
    (libc::SYS_getdents64, |[folder, ..]| Call::List(descriptor(folder))),
    (libc::SYS_mkdirat, |[start, path, mode, ..]| make_folder(start, path, mode)),
    (libc::SYS_mknodat, |[start, path, ..]| Call::Change(entry(start, path), Change::MakeSpecialFile)),
    (libc::SYS_symlinkat, |[target, start, path, ..]| Call::Change(entry(start, path), Change::MakeLink { target })),
    (libc::SYS_unlinkat, |[start, path, flags, ..]| remove(start, path, has(flags, AT_REMOVEDIR))),
    (SYS_RENAMEAT, |[start, from, to_start, to, ..]| rename(entry(start, from), entry(to_start, to), 0)),
    (libc::SYS_renameat2, |[start, from, to_start, to, flags, _]| rename(entry(start, from), entry(to_start, to), flags)),
    (libc::SYS_linkat, |[start, from, to_start, to, flags, _]| link(start, from, entry(to_start, to), flags)),
    (libc::SYS_truncate, |[path, length, ..]| Call::Change(plain(path), Change::Truncate { length })),
    (libc::SYS_fchmod, |[file, mode, ..]| set_mode(descriptor(file), mode)),
    (libc::SYS_fchmodat, |[start, path, mode, ..]| set_mode(flagged(start, path, 0), mode)),
    (SYS_FCHMODAT2, |[start, path, mode, flags, ..]| set_mode(flagged(start, path, flags), mode)),
    (libc::SYS_utimensat, |[start, path, address, flags, ..]| {
        Call::Change(flagged(start, path, flags), Change::SetTimes { address })
    }),
    (libc::SYS_connect, |[socket, address, length, ..]| {
        Call::Connect { socket: socket as i32, address, length: length as u32 as usize }
    }),
    #[cfg(target_arch = "x86_64")] (libc::SYS_open, |[path, flags, mode, ..]| open(HERE, path, flags, mode)),
    #[cfg(target_arch = "x86_64")] (libc::SYS_creat, |[path, mode, ..]| {
        open(HERE, path, (libc::O_CREAT | libc::O_WRONLY | libc::O_TRUNC) as u64, mode)
    }),
    #[cfg(target_arch = "x86_64")] (libc::SYS_stat, |[path, ..]| Call::Probe(plain(path))),
    #[cfg(target_arch = "x86_64")] (libc::SYS_lstat, |[path, ..]| Call::Probe(name(HERE, path, Last::Inspect))),
    #[cfg(target_arch = "x86_64")] (libc::SYS_readlink, |[path, ..]| Call::Probe(name(HERE, path, Last::Inspect))),
    #[cfg(target_arch = "x86_64")] (libc::SYS_access, |[path, mode, ..]| access(plain(path), mode)),
    #[cfg(target_arch = "x86_64")] (libc::SYS_getdents, |[folder, ..]| Call::List(descriptor(folder))),
    #[cfg(target_arch = "x86_64")] (libc::SYS_mkdir, |[path, mode, ..]| make_folder(HERE, path, mode)),
    #[cfg(target_arch = "x86_64")] (libc::SYS_mknod, |[path, ..]| Call::Change(entry(HERE, path), Change::MakeSpecialFile)),
    #[cfg(target_arch = "x86_64")] (libc::SYS_symlink, |[target, path, ..]| {
        Call::Change(entry(HERE, path), Change::MakeLink { target })
    }),
    #[cfg(target_arch = "x86_64")] (libc::SYS_unlink, |[path, ..]| remove(HERE, path, false)),
    #[cfg(target_arch = "x86_64")] (libc::SYS_rmdir, |[path, ..]| remove(HERE, path, true)),
    #[cfg(target_arch = "x86_64")] (libc::SYS_rename, |[from, to, ..]| rename(entry(HERE, from), entry(HERE, to), 0)),
    #[cfg(target_arch = "x86_64")] (libc::SYS_link, |[from, to, ..]| link(HERE, from, entry(HERE, to), 0)),
    #[cfg(target_arch = "x86_64")] (libc::SYS_chmod, |[path, mode, ..]| set_mode(plain(path), mode)),
    #[cfg(target_arch = "x86_64")] (libc::SYS_fork, |_| Call::Fork),
    #[cfg(target_arch = "x86_64")] (libc::SYS_vfork, |_| Call::Fork),
];

/// The filter passes these on only for some arguments.
const SOMETIMES_TRACED: &[Decoder] = &[
    (libc::SYS_newfstatat, |[start, path, _, flags, ..]| Call::Probe(flagged(start, path, flags))),
    (libc::SYS_statx, |[start, path, flags, ..]| Call::Probe(flagged(start, path, flags))),
    (libc::SYS_clone, |_| Call::Fork),
    (libc::SYS_rt_sigaction, |[_, action, ..]| Call::HandleEndedChildren { action }),
];

/// Traced where no process namespace hides the host's processes.
pub const AIMED_AT_PROCESSES: &[Decoder] = &[
    (libc::SYS_kill, aim),
    (libc::SYS_tkill, aim),
    (libc::SYS_tgkill, aim),
    (libc::SYS_rt_sigqueueinfo, aim),
    (libc::SYS_rt_tgsigqueueinfo, aim),
    (libc::SYS_prlimit64, aim),
    (libc::SYS_sched_setaffinity, aim),
    (libc::SYS_sched_setattr, aim),
    (libc::SYS_sched_setparam, aim),
    (libc::SYS_sched_setscheduler, aim),
    (libc::SYS_setpriority, |[kind, id, ..]| Call::Aim(if kind as u32 == 0 { id as i32 } else { -1 })),
];

pub fn decode(number: c_long, arguments: [u64; 6]) -> Option<Call> {
    let mut decoders = SOMETIMES_TRACED.iter().chain(ALWAYS_TRACED).chain(AIMED_AT_PROCESSES);
    decoders.find(|(known, _)| *known == number).map(|(_, decode)| decode(arguments))
}

fn has(flags: u64, flag: i32) -> bool {
    flags as i32 & flag != 0
}

fn name(start: u64, address: u64, last: Last) -> Name {
    Name { start: start as i32, address, last, may_be_empty: false }
}

fn plain(address: u64) -> Name {
    name(HERE, address, Last::Follow)
}

fn entry(start: u64, address: u64) -> Name {
    name(start, address, Last::Entry)
}

fn descriptor(file: u64) -> Name {
    name(file, 0, Last::Follow)
}

fn flagged(start: u64, address: u64, flags: u64) -> Name {
    let last = if has(flags, AT_SYMLINK_NOFOLLOW) { Last::Inspect } else { Last::Follow };
    Name { may_be_empty: has(flags, AT_EMPTY_PATH), ..name(start, address, last) }
}

fn open(start: u64, address: u64, flags: u64, mode: u64) -> Call {
    let flags = OFlags::from_bits_retain(flags as u32);
    let keeps_link = flags.contains(OFlags::NOFOLLOW) || flags.contains(OFlags::CREATE | OFlags::EXCL);
    let name = name(start, address, if keeps_link { Last::Inspect } else { Last::Follow });
    Call::Open { name, flags, mode: mode as u32 }
}

fn access(name: Name, mode: u64) -> Call {
    Call::Access { name, mode: mode as u32 }
}

fn make_folder(start: u64, address: u64, mode: u64) -> Call {
    Call::Change(entry(start, address), Change::MakeFolder { mode: mode as u32 })
}

fn remove(start: u64, address: u64, is_folder: bool) -> Call {
    Call::Change(entry(start, address), Change::Remove { is_folder })
}

fn rename(from: Name, to: Name, flags: u64) -> Call {
    Call::Rename { from, to, flags: flags as u32 }
}

fn link(start: u64, address: u64, to: Name, flags: u64) -> Call {
    let last = if has(flags, AT_SYMLINK_FOLLOW) { Last::Follow } else { Last::Inspect };
    Call::Link { from: Name { last, ..flagged(start, address, flags) }, to }
}

fn set_mode(name: Name, mode: u64) -> Call {
    Call::Change(name, Change::SetMode(mode as u32))
}

fn aim([process, ..]: [u64; 6]) -> Call {
    Call::Aim(process as i32)
}
