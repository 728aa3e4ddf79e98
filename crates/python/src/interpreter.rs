//! The interpreter's process. It and all that it starts end when this is dropped, and when Cairn dies.

use std::io;
use std::os::fd::OwnedFd;
use std::path::Path;
use std::process::Stdio;
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process, kill_process_group};
use tokio::io::AsyncWriteExt;
use tokio::net::UnixStream;
use tokio::net::unix::pipe;
use tokio::process::{Child, Command};

use crate::package::BOOT;

/// Leads the process group. Its input ends when Cairn does, however that happens, and unlike a thread in the interpreter
/// it cannot be held up by the author's code.
const GUARD: &str = "read -r _; kill -s KILL 0";
/// Isolated from the current folder and the `PYTHON*` variables; no `.pyc` files; unbuffered; UTF-8 in any locale.
const OPTIONS: [&str; 4] = ["-I", "-B", "-u", "-Xutf8"];
/// How long an interpreter that is ending may take to run its exit handlers or to say where it hung.
const GRACE: Duration = Duration::from_secs(2);

pub(crate) struct Interpreter {
    guard: Child,
    process: Child,
}

/// The ways to a started interpreter.
pub(crate) struct Channels {
    pub socket: UnixStream,
    /// Its standard output and error.
    pub output: pipe::Receiver,
}

impl Interpreter {
    /// Starts `program` and sends it `orders`. The error is a message for the user.
    pub async fn start(program: &Path, orders: &[u8]) -> Result<(Self, Channels), String> {
        let (interpreter, mut channels) = Self::spawn(program, orders.len()).map_err(|error| {
            let help = "install Python 3.10 or later, or name the interpreter in CAIRN_INTERPRETER";
            format!("`{}` cannot be started: {error}; {help}", program.display())
        })?;
        // If it has already ended, its output says why.
        let _ = channels.socket.write_all(orders).await;
        Ok((interpreter, channels))
    }

    fn spawn(program: &Path, length: usize) -> io::Result<(Self, Channels)> {
        let mut guard = Command::new("/bin/sh");
        guard.args(["-c", GUARD]).stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
        let guard = guard.process_group(0).spawn()?;
        let group = pid(&guard).ok_or(io::ErrorKind::NotFound)?;

        let (ours, theirs) = std::os::unix::net::UnixStream::pair()?;
        let (output, printed) = io::pipe()?;
        let mut command = Command::new(program);
        command.args(OPTIONS).args(["-c", BOOT, &length.to_string()]).process_group(group.as_raw_pid());
        command.stdin(OwnedFd::from(theirs)).stdout(printed.try_clone()?).stderr(printed);
        let interpreter = Self { guard, process: command.kill_on_drop(true).spawn()? };
        ours.set_nonblocking(true)?;
        let (socket, output) = (UnixStream::from_std(ours)?, pipe::Receiver::from_owned_fd(output.into())?);
        Ok((interpreter, Channels { socket, output }))
    }

    /// Waits until it has ended by itself.
    pub async fn ends(&mut self) {
        let _ = self.process.wait().await;
    }

    /// Gives it a moment to end, and says how it did.
    pub async fn finish(&mut self) -> String {
        match tokio::time::timeout(GRACE, self.process.wait()).await {
            Ok(Ok(status)) => status.to_string(),
            _ => "it closed its socket".to_owned(),
        }
    }

    /// Makes it print where each of its threads is, and end.
    pub fn interrogate(&self) {
        pid(&self.process).into_iter().for_each(|process| _ = kill_process(process, Signal::USR1));
    }
}

impl Drop for Interpreter {
    fn drop(&mut self) {
        // The guard is never waited for, so its id cannot have passed to another group.
        pid(&self.guard).into_iter().for_each(|group| _ = kill_process_group(group, Signal::KILL));
    }
}

fn pid(child: &Child) -> Option<Pid> {
    Pid::from_raw(child.id()?.try_into().ok()?)
}
