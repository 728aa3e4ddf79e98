//! The seccomp filter: which system calls go to the tracer, and which are refused outright.

use std::io;
use std::os::fd::{FromRawFd, OwnedFd};

use libc::{c_long, sock_filter};

use super::lane::{Isolation, Setup};
use super::tracer::calls::{self, SYS_FCHMODAT2};

#[cfg(target_arch = "x86_64")]
const ARCHITECTURE: u32 = 0xC000_003E;
#[cfg(target_arch = "aarch64")]
const ARCHITECTURE: u32 = 0xC000_00B7;

const ALLOW: u32 = libc::SECCOMP_RET_ALLOW;
const TRACE: u32 = libc::SECCOMP_RET_USER_NOTIF;
const PRETEND: u32 = fail(0);
const FORBID: u32 = fail(libc::EPERM);
/// Programs take this for an old kernel, and use an older call that is traced.
const ABSENT: u32 = fail(libc::ENOSYS);

const fn fail(errno: i32) -> u32 {
    libc::SECCOMP_RET_ERRNO | errno.cast_unsigned()
}

/// Calls that would get around the tracer or the bounds, or that open much of the kernel for no ordinary need.
#[rustfmt::skip]
const NEVER: &[c_long] = &[
    libc::SYS_io_uring_setup, libc::SYS_io_uring_enter, libc::SYS_io_uring_register, libc::SYS_openat2,
    libc::SYS_clone3, libc::SYS_unshare, libc::SYS_setns, libc::SYS_chroot, libc::SYS_pivot_root, libc::SYS_mount,
    libc::SYS_open_tree, libc::SYS_fsopen, libc::SYS_name_to_handle_at, libc::SYS_open_by_handle_at, libc::SYS_ptrace,
    libc::SYS_process_vm_readv, libc::SYS_process_vm_writev, libc::SYS_process_madvise, libc::SYS_pidfd_getfd,
    libc::SYS_kcmp, libc::SYS_migrate_pages, libc::SYS_move_pages, libc::SYS_ioprio_set, libc::SYS_bpf,
    libc::SYS_perf_event_open, libc::SYS_userfaultfd, libc::SYS_fanotify_init, libc::SYS_syslog, libc::SYS_keyctl,
    libc::SYS_add_key, libc::SYS_request_key, libc::SYS_memfd_create, libc::SYS_memfd_secret,
    #[cfg(target_arch = "x86_64")] libc::SYS_utime,
    #[cfg(target_arch = "x86_64")] libc::SYS_utimes,
    #[cfg(target_arch = "x86_64")] libc::SYS_futimesat,
];

/// Calls that reach the host's objects unless a namespace stands between.
#[rustfmt::skip]
const ONLY_IN_NAMESPACES: &[c_long] = &[
    libc::SYS_shmget, libc::SYS_shmat, libc::SYS_shmctl, libc::SYS_semget, libc::SYS_semop, libc::SYS_semtimedop,
    libc::SYS_semctl, libc::SYS_msgget, libc::SYS_msgsnd, libc::SYS_msgrcv, libc::SYS_msgctl, libc::SYS_mq_open,
    libc::SYS_mq_unlink, libc::SYS_pidfd_open, libc::SYS_pidfd_send_signal, libc::SYS_inotify_init1,
    #[cfg(target_arch = "x86_64")] libc::SYS_inotify_init,
];

/// Landlock does not guard ownership. Archivers set it as a matter of course, so the call succeeds and does nothing.
#[rustfmt::skip]
const OWNERSHIP: &[c_long] = &[
    libc::SYS_fchown, libc::SYS_fchownat,
    #[cfg(target_arch = "x86_64")] libc::SYS_chown,
    #[cfg(target_arch = "x86_64")] libc::SYS_lchown,
];

/// Nor does it guard extended attributes, which programs do without on many file systems.
#[rustfmt::skip]
const ATTRIBUTES: &[c_long] = &[
    libc::SYS_setxattr, libc::SYS_lsetxattr, libc::SYS_fsetxattr,
    libc::SYS_removexattr, libc::SYS_lremovexattr, libc::SYS_fremovexattr,
];

/// Calls newer than this one (`mseal`) have not been reviewed. The x32 calls are numbered above it too.
const NEWEST_CALL: u32 = SYS_FCHMODAT2 as u32 + 10;

/// If the masked argument is one of the values, the verdict applies.
struct Case<'a> {
    argument: u32,
    mask: i32,
    values: &'a [i32],
    verdict: u32,
}

fn when(argument: u32, values: &[i32], verdict: u32) -> Case<'_> {
    when_masked(argument, -1, values, verdict)
}

fn when_masked(argument: u32, mask: i32, values: &[i32], verdict: u32) -> Case<'_> {
    Case { argument, mask, values, verdict }
}

#[derive(Clone)]
pub struct Filter(Vec<sock_filter>);

impl Filter {
    pub fn new(setup: &Setup) -> io::Result<Self> {
        // SAFETY: the pointer is to a constant of the type that this operation reads.
        if unsafe { libc::syscall(libc::SYS_seccomp, libc::SECCOMP_GET_ACTION_AVAIL, 0, &TRACE) } != 0 {
            return Err(io::Error::other("seccomp notification is missing or turned off"));
        }
        let mut filter = Self(vec![
            load(4),
            jump(libc::BPF_JEQ, ARCHITECTURE, 1, 0),
            give(libc::SECCOMP_RET_KILL_PROCESS),
            load(0),
            jump(libc::BPF_JGT, NEWEST_CALL, 0, 1),
            give(ABSENT),
        ]);
        filter.guard_arguments();
        filter.guard_sockets(setup.network);
        filter.always(NEVER.iter().copied(), ABSENT);
        filter.always(OWNERSHIP.iter().copied(), PRETEND);
        filter.always(ATTRIBUTES.iter().copied(), fail(libc::EOPNOTSUPP));
        filter.always(calls::ALWAYS_TRACED.iter().map(|(number, _)| *number), TRACE);
        if setup.isolation != Isolation::Namespaces {
            filter.guard_other_processes();
        }
        filter.0.push(give(ALLOW));
        Ok(filter)
    }

    /// Applies the filter to this process and all that it starts, and returns the listener for traced calls.
    pub fn install(&self) -> io::Result<OwnedFd> {
        let program = libc::sock_fprog { len: self.0.len() as u16, filter: self.0.as_ptr().cast_mut() };
        // Without this flag (before Linux 5.19) a signal can make a command repeat a call that the tracer has made.
        for optional in [libc::SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV, 0] {
            let flags = libc::SECCOMP_FILTER_FLAG_NEW_LISTENER | optional;
            // SAFETY: `program` points at `len` instructions, which the kernel copies and does not change.
            let listener = unsafe { libc::syscall(libc::SYS_seccomp, libc::SECCOMP_SET_MODE_FILTER, flags, &program) };
            if listener >= 0 {
                // SAFETY: the kernel has just made this descriptor for us.
                return Ok(unsafe { OwnedFd::from_raw_fd(listener as i32) });
            }
        }
        Err(io::Error::last_os_error())
    }

    fn guard_arguments(&mut self) {
        const F_SETOWN_EX: i32 = 15;
        const TERMINAL_REQUESTS: i32 = 0x5400;
        let namespaces = libc::CLONE_NEWUSER | libc::CLONE_NEWNS | libc::CLONE_NEWPID | libc::CLONE_NEWNET;
        self.rule(libc::SYS_clone, &[when_masked(0, namespaces, &[0], TRACE)], FORBID);
        // The C library spells `fstat` this way, and an open file has been traced already.
        self.rule(libc::SYS_newfstatat, &[when_masked(3, libc::AT_EMPTY_PATH, &[0], TRACE)], ALLOW);
        self.rule(libc::SYS_statx, &[when_masked(2, libc::AT_EMPTY_PATH, &[0], TRACE)], ALLOW);
        self.rule(libc::SYS_rt_sigaction, &[when(0, &[libc::SIGCHLD], TRACE)], ALLOW);
        // Other requests can change a file that was opened only for reading.
        self.rule(libc::SYS_ioctl, &[when_masked(1, 0xFF00, &[TERMINAL_REQUESTS], ALLOW)], fail(libc::ENOTTY));
        // These send a signal to any process, or make the host wait to open a file.
        self.rule(libc::SYS_fcntl, &[when(1, &[libc::F_SETOWN, F_SETOWN_EX, libc::F_SETLEASE], FORBID)], ALLOW);
        // The tracer must stay able to read the command's memory, and the only one to answer its calls.
        self.rule(libc::SYS_prctl, &[when(0, &[libc::PR_SET_DUMPABLE], PRETEND)], ALLOW);
        let listener = libc::SECCOMP_FILTER_FLAG_NEW_LISTENER as i32;
        self.rule(libc::SYS_seccomp, &[when_masked(1, listener, &[0], ALLOW)], FORBID);
    }

    /// A Unix datagram socket can send to any address without `connect`, so there are none.
    fn guard_sockets(&mut self, network: bool) {
        const TYPE: i32 = 0xF;
        let refuse = fail(libc::EACCES);
        let internet = when(0, &[libc::AF_INET, libc::AF_INET6], if network { ALLOW } else { refuse });
        let unconnected = when_masked(1, TYPE, &[libc::SOCK_DGRAM, libc::SOCK_RAW], refuse);
        let cases = [internet, unconnected, when(0, &[libc::AF_UNIX], ALLOW)];
        self.rule(libc::SYS_socket, &cases, refuse);
        self.rule(libc::SYS_socketpair, &cases, refuse);
    }

    fn guard_other_processes(&mut self) {
        self.always(ONLY_IN_NAMESPACES.iter().copied(), ABSENT);
        for (number, _) in calls::AIMED_AT_PROCESSES {
            // Zero means the caller or its group, except where the first argument says what kind of id follows.
            let oneself: &[i32] = if *number == libc::SYS_setpriority { &[] } else { &[0] };
            self.rule(*number, &[when(0, oneself, ALLOW)], TRACE);
        }
    }

    fn always(&mut self, numbers: impl Iterator<Item = c_long>, verdict: u32) {
        numbers.for_each(|number| self.rule(number, &[], verdict));
    }

    /// The first rule for a call decides it, and within a rule the first case that applies.
    fn rule(&mut self, number: c_long, cases: &[Case], otherwise: u32) {
        let mut body = Vec::new();
        for case in cases {
            // The low half of the argument, on these little-endian machines. The kernel reads no more of an `int`.
            body.push(load(16 + 8 * case.argument));
            body.push(statement(libc::BPF_ALU | libc::BPF_AND | libc::BPF_K, case.mask.cast_unsigned()));
            for value in case.values {
                body.extend([jump(libc::BPF_JEQ, value.cast_unsigned(), 0, 1), give(case.verdict)]);
            }
        }
        body.push(give(otherwise));
        self.0.push(jump(libc::BPF_JEQ, number as u32, 0, body.len() as u8));
        self.0.append(&mut body);
    }
}

fn statement(code: u32, operand: u32) -> sock_filter {
    sock_filter { code: code as u16, jt: 0, jf: 0, k: operand }
}

fn load(offset: u32) -> sock_filter {
    statement(libc::BPF_LD | libc::BPF_W | libc::BPF_ABS, offset)
}

fn give(verdict: u32) -> sock_filter {
    statement(libc::BPF_RET | libc::BPF_K, verdict)
}

fn jump(comparison: u32, value: u32, if_true: u8, if_false: u8) -> sock_filter {
    sock_filter { jt: if_true, jf: if_false, ..statement(libc::BPF_JMP | comparison | libc::BPF_K, value) }
}
