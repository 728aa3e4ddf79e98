//! Runs parsers in a child process, where a hang, a stack overflow or an abort harms nobody.
//!
//! The child is this same program started again, which [`child`] takes over before `main`. So there is no second
//! binary to install or to keep at the same version, and a program that uses this crate has nothing to set up.
//!
//! The child reads a [`Request`] as one line of JSON and then the file. It writes `Result<_, Problem>` as JSON.

mod child;

use std::io;
use std::num::NonZero;
use std::process::{Output, Stdio};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use tokio::io::AsyncWriteExt;
use tokio::process::Command;
use tokio::sync::Semaphore;

use crate::{ImageLimits, Problem};

/// Set in the child's environment only.
const WORKER_VARIABLE: &str = "CAIRN_CONVERT_WORKER";

/// What one conversion may use. Plain text needs no limit.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Limits {
    /// How long a parser may run. Waiting for a turn, or for a vision model, does not count.
    pub time: Duration,
    /// How much memory a parser may take.
    pub memory_bytes: u64,
    /// How large the file may be.
    pub file_bytes: u64,
    /// How much text it may convert to.
    pub text_bytes: u64,
}

impl Default for Limits {
    fn default() -> Self {
        Self { time: Duration::from_secs(120), memory_bytes: 2 << 30, file_bytes: 512 << 20, text_bytes: 128 << 20 }
    }
}

impl Limits {
    pub(crate) fn admit(&self, bytes: &[u8]) -> Result<(), Problem> {
        if bytes.len() as u64 > self.file_bytes {
            Err(Problem::over_limit("its size is", self.file_bytes))
        } else {
            Ok(())
        }
    }
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) enum Job {
    /// Answered with sections, as are the next two.
    ReadHtml,
    ReadPdf,
    ReadOffice,
    /// Answered with one image.
    FitImage(ImageLimits),
    /// Answered with an image for each page.
    DrawPages(Vec<u32>, ImageLimits),
}

#[derive(Debug, Serialize, Deserialize)]
struct Request {
    job: Job,
    length: usize,
    memory_bytes: u64,
    text_bytes: u64,
}

/// Starts one child for each job, and at most one for each core at a time.
#[derive(Clone, Debug, Default)]
pub(crate) struct Workers {
    pub limits: Limits,
    turns: Arc<OnceLock<Semaphore>>,
}

impl Workers {
    /// Dropping the future kills the child.
    pub async fn run<T: DeserializeOwned>(&self, job: Job, bytes: &[u8]) -> Result<T, Problem> {
        let Limits { time, memory_bytes, text_bytes, .. } = self.limits;
        self.limits.admit(bytes)?;
        let cores = || Semaphore::new(std::thread::available_parallelism().map_or(1, NonZero::get));
        let _turn = self.turns.get_or_init(cores).acquire().await;
        let request = Request { job, length: bytes.len(), memory_bytes, text_bytes };
        let output = tokio::time::timeout(time, exchange(&request, bytes))
            .await
            .map_err(|_| Problem::TimedOut(time))?
            .map_err(|error| Problem::Worker(error.to_string()))?;
        if !output.status.success() {
            return Err(cause_of_death(&output, memory_bytes));
        }
        serde_json::from_slice(&output.stdout).map_err(|error| Problem::Worker(format!("a garbled answer: {error}")))?
    }
}

async fn exchange(request: &Request, bytes: &[u8]) -> io::Result<Output> {
    let mut line = serde_json::to_vec(request)?;
    line.push(b'\n');
    let mut child = command()?.spawn()?;
    // Held open until the child has ended: it takes the end of its input to mean that this process has died.
    let mut input = child.stdin.take().ok_or(io::ErrorKind::BrokenPipe)?;
    let send = async {
        input.write_all(&line).await?;
        input.write_all(bytes).await
    };
    // Sending fails only if the child has ended, and then its status says why.
    let (_sent, output) = tokio::join!(send, child.wait_with_output());
    output
}

fn command() -> io::Result<Command> {
    // This link still leads to the running program after an upgrade has replaced its file.
    let program = if cfg!(target_os = "linux") { "/proc/self/exe".into() } else { std::env::current_exe()? };
    let needed_to_start = ["LD_LIBRARY_PATH", "DYLD_LIBRARY_PATH", "DYLD_FALLBACK_LIBRARY_PATH", "PATH", "SystemRoot"];
    let mut command = Command::new(program);
    command
        .env_clear()
        .envs(needed_to_start.into_iter().filter_map(|name| Some((name, std::env::var_os(name)?))))
        .env(WORKER_VARIABLE, "1")
        // Otherwise mimalloc maps a writable gibibyte at once, which counts against the limit though it is unused.
        .env("MIMALLOC_ARENA_EAGER_COMMIT", "0")
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .kill_on_drop(true);
    // Out of reach of the terminal's Ctrl-C, which would make a sound file look as if it had crashed the parser.
    #[cfg(unix)]
    command.arg0("cairn-convert").process_group(0);
    Ok(command)
}

fn cause_of_death(output: &Output, memory_bytes: u64) -> Problem {
    let last_words = String::from_utf8_lossy(&output.stderr);
    if last_words.contains("memory allocation of") {
        return Problem::over_limit("the memory needed to unpack it is", memory_bytes);
    }
    #[cfg(unix)]
    {
        use rustix::process::Signal;
        let signal = std::os::unix::process::ExitStatusExt::signal(&output.status);
        if [Signal::KILL, Signal::TERM].iter().any(|sent| signal == Some(sent.as_raw())) {
            return Problem::Worker(format!("it was ended from outside, {}", output.status));
        }
    }
    match output.status.code() {
        Some(child::CANNOT_WORK) => Problem::Worker(last_words.trim().to_owned()),
        _ => Problem::damaged(format_args!("it crashed the parser, {}", output.status)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_busy_child_ends_when_its_parent_is_gone() {
        let page = "<div>".repeat(2_000_000);
        let request = Request { job: Job::ReadHtml, length: page.len(), memory_bytes: 1 << 30, text_bytes: 1 << 30 };
        let mut child = command().unwrap().spawn().unwrap();
        let mut input = child.stdin.take().unwrap();
        input.write_all(format!("{}\n{page}", serde_json::to_string(&request).unwrap()).as_bytes()).await.unwrap();
        // The kernel does just this for a process that was killed.
        drop(input);
        assert_eq!(child.wait().await.unwrap().code(), Some(child::CANNOT_WORK));
    }
}
