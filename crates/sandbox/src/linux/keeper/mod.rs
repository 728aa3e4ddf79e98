//! The keeper: a lane's helper process, which starts each command and leaves none of its descendants alive.
//!
//! It is a process of its own so that it can still do that after the program is killed. It is the current executable
//! started afresh, not a fork, which would share a loaded model's memory and other threads' locks. A constructor takes
//! over before `main`, so the program that links this crate need not know.

mod mounts;
mod rules;

use std::io::{self, Write};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};
use std::{env, fs};

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::Errno;
use rustix::process::{self, Pid, PidfdFlags, Signal, WaitId, WaitIdOptions, WaitOptions};
use rustix::thread::{self, CapabilitySet, CapabilitySets};

use self::rules::Rules;
use super::census::all_processes;
use super::channel::{self, Job, Report};
use super::filter::Filter;
use super::lane::{Isolation, Setup};

const MARKER: &str = "CAIRN_SANDBOX_KEEPER";

/// How long an orphan that has ended may wait to be collected.
const COLLECTION_INTERVAL: Timespec = Timespec { tv_sec: 0, tv_nsec: 50_000_000 };

// SAFETY: the loader calls each entry of this section once, on the only thread, after the C library is ready.
#[unsafe(link_section = ".init_array")]
#[used]
static BEFORE_MAIN: extern "C" fn() = take_over;

/// Starts a keeper that is controlled through the other end of `control`.
pub fn spawn(control: UnixStream) -> io::Result<Child> {
    // Naming the constructor keeps it in the executable whatever the linker discards.
    std::hint::black_box(&BEFORE_MAIN);
    Command::new("/proc/self/exe")
        .arg0("sandbox-keeper")
        .env_clear()
        .envs(env::var_os("LD_LIBRARY_PATH").map(|path| ("LD_LIBRARY_PATH", path)))
        .env(MARKER, "1")
        .stdin(OwnedFd::from(control))
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .spawn()
}

extern "C" fn take_over() {
    if env::var_os(MARKER).is_some() {
        let exit_code = i32::from(keep().is_err());
        // SAFETY: ending at once is sound, and runs no exit handler of a program that never began.
        unsafe { libc::_exit(exit_code) }
    }
}

fn keep() -> io::Result<()> {
    // SAFETY: nothing in this new process owns a descriptor yet. Those inherited by accident must not reach commands.
    unsafe { libc::syscall(libc::SYS_close_range, 3, u32::MAX, 0) };
    let control = UnixStream::from(io::stdin().as_fd().try_clone_to_owned()?);
    // Out of reach of the terminal's signals, and of one sent to the program's group.
    process::setsid()?;
    thread::set_name(c"sandbox-keeper")?;
    let (setup, _) = channel::receive::<Setup>(&control)?;
    if let Err(error) = isolate_and_serve(&setup, &control) {
        // If the program is gone there is nobody to tell.
        channel::send(&control, &Report::Unable(error.to_string()), &[]).ok();
    }
    setup.scratch.remove();
    Ok(())
}

fn isolate_and_serve(setup: &Setup, control: &UnixStream) -> io::Result<()> {
    if setup.isolation != Isolation::Namespaces {
        return serve(setup, control, process::getpid().as_raw_pid());
    }
    let explain = |error| io::Error::other(format!("the kernel does not allow this user namespaces ({error})"));
    mounts::unshare(setup.network).map_err(explain)?;
    // Only a child enters the new process namespace. As its first process it takes all others with it when it ends.
    // SAFETY: this process has one thread, so the child may do anything that the parent could.
    match unsafe { libc::fork() } {
        -1 => Err(io::Error::last_os_error()),
        0 => {
            let served = id_on_host().and_then(|id| {
                mounts::enter(setup).map_err(explain)?;
                serve(setup, control, id)
            });
            if let Err(error) = served {
                channel::send(control, &Report::Unable(error.to_string()), &[]).ok();
            }
            // SAFETY: as in `take_over`. The parent tidies up, since it still sees the host's files.
            unsafe { libc::_exit(0) }
        }
        _ => Ok(process::wait(WaitOptions::empty()).map(drop)?),
    }
}

fn id_on_host() -> io::Result<i32> {
    fs::read_link("/proc/self")?.to_string_lossy().parse().map_err(io::Error::other)
}

fn serve(setup: &Setup, control: &UnixStream, id_on_host: i32) -> io::Result<()> {
    process::set_child_subreaper(Some(process::getpid()))?;
    process::chdir(&setup.workspace)?;
    let mut confinement = None;
    if setup.isolation != Isolation::None {
        let none = CapabilitySet::empty();
        thread::set_capabilities(None, CapabilitySets { effective: none, permitted: none, inheritable: none })?;
        thread::set_no_new_privs(true)?;
        confinement = Some((Rules::new(setup)?, Filter::new(setup)?));
    }
    channel::send(control, &Report::Ready { process: id_on_host }, &[fs::File::open("/")?.as_fd()])?;
    loop {
        let (job, outputs) = channel::receive::<Job>(control)?;
        let [stdout, stderr] = <[OwnedFd; 2]>::try_from(outputs).map_err(|_| Errno::BADF)?;
        let mut command = Command::new(&job.program);
        command.args(&job.arguments).env_clear().envs(&job.variables);
        command.stdin(Stdio::null()).stdout(stdout).stderr(stderr.try_clone()?);
        confine(&mut command, confinement.as_ref(), control)?;
        let exit_code = match command.spawn() {
            Ok(child) => wait_for(Pid::from_child(&child), control),
            Err(error) => explain_failed_start(&job.program, &error, stderr),
        };
        end_descendants();
        channel::send(control, &Report::Ended { exit_code: exit_code? }, &[])?;
    }
}

fn confine(command: &mut Command, confinement: Option<&(Rules, Filter)>, control: &UnixStream) -> io::Result<()> {
    let mut confinement = match confinement {
        Some((rules, filter)) => Some((rules.current()?, filter.clone(), control.try_clone()?)),
        None => None,
    };
    let before_exec = move || {
        // Its own session, so that signalling its group does not hit the keeper.
        process::setsid()?;
        process::set_parent_process_death_signal(Some(Signal::KILL))?;
        let Some((ruleset, filter, control)) = confinement.take() else { return Ok(()) };
        // A crash would otherwise hand the command's memory to the host's collector of core dumps.
        process::setrlimit(process::Resource::Core, process::Rlimit { current: Some(0), maximum: Some(0) })?;
        ruleset.restrict_self().map_err(io::Error::other)?;
        channel::send(&control, &Report::Listening, &[filter.install()?.as_fd()])
    };
    // SAFETY: the keeper has one thread, so no lock is held across the fork and the closure may allocate.
    unsafe { command.pre_exec(before_exec) };
    Ok(())
}

/// Words and exit codes as a shell would give them.
fn explain_failed_start(program: &str, error: &io::Error, stderr: OwnedFd) -> io::Result<i32> {
    let (reason, exit_code) = match error.kind() {
        io::ErrorKind::NotFound => ("not found".to_owned(), 127),
        _ => (error.to_string(), 126),
    };
    // One short write, because nobody may be reading any more.
    let program: String = program.chars().take(200).collect();
    // SAFETY: ignoring a signal installs no handler. Commands get the default back from `Command`.
    unsafe { libc::signal(libc::SIGPIPE, libc::SIG_IGN) };
    fs::File::from(stderr).write_all(format!("{program}: {reason}\n").as_bytes())?;
    Ok(exit_code)
}

/// The exit code of the command's first process, or an error as soon as the program hangs up.
fn wait_for(command: Pid, control: &UnixStream) -> io::Result<i32> {
    let handle = process::pidfd_open(command, PidfdFlags::empty())?;
    loop {
        let mut events = [PollFd::new(control, PollFlags::IN), PollFd::new(&handle, PollFlags::IN)];
        rustix::io::retry_on_intr(|| poll(&mut events, Some(&COLLECTION_INTERVAL)))?;
        if !events[0].revents().is_empty() {
            return Err(io::ErrorKind::ConnectionAborted.into());
        }
        while let Some((ended, status)) = process::wait(WaitOptions::NOHANG)? {
            if ended == command {
                return Ok(status.exit_status().unwrap_or_else(|| 128 + status.terminating_signal().unwrap_or(0)));
            }
        }
    }
}

/// Ends children until none is left; each one's own children become ours.
///
/// A child's id cannot pass to a stranger until we collect it, so no other process is ever hit. Nor can a command
/// outrun this: forking needs the tracer's consent, which ends with the command or at its limit.
fn end_descendants() {
    let peek = WaitIdOptions::EXITED | WaitIdOptions::NOHANG | WaitIdOptions::NOWAIT;
    while process::waitid(WaitId::All, peek).is_ok() {
        let is_child = |candidate: &Pid| process::waitid(WaitId::Pid(*candidate), peek).is_ok();
        let children = all_processes().filter_map(Pid::from_raw).filter(is_child);
        let killed: Vec<Pid> = children.filter(|child| process::kill_process(*child, Signal::KILL).is_ok()).collect();
        if killed.is_empty() {
            // Only an unconfined command can start what we may not end, through a setuid program.
            return;
        }
        for child in killed {
            process::waitpid(Some(child), WaitOptions::empty()).ok();
        }
    }
}
