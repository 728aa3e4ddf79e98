//! One command in one lane, from its start until nothing of it is left.

use std::io::{self, PipeReader, Read};
use std::os::fd::{AsFd, BorrowedFd};
use std::path::Path;
use std::{fs, mem};

use cairn_engine::{Activity, CommandOutput, StepContext, Stream};
use cairn_language::Command;
use cairn_workspace::decode_text;
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::fs::OFlags;

use super::capture::Capture;
use super::channel::{self, Job, Report};
use super::environment::Variables;
use super::error::Error;
use super::lane::{Isolation, Lane, unexpected};
use super::meter::Meter;
use super::tracer::{Listener, Record, Tracer};
use crate::Limits;

const OUTPUT_FILE: &str = ".cairn-output";
const SCRIPT_FILE: &str = ".cairn-script";

/// The kernel allows one argument 128 KiB.
const LONGEST_INLINE_SCRIPT: usize = 64 << 10;

const STDERR_KEPT: usize = 4 << 10;

pub struct Execution<'a> {
    pub command: Command,
    pub variables: Variables,
    /// The Unix socket of the host that the command may connect to.
    pub socket: Option<&'a Path>,
    pub limits: Limits,
    pub record: Record<'a>,
    pub context: &'a StepContext,
    /// Becomes readable when the command is to be stopped.
    pub stop: PipeReader,
}

impl Execution<'_> {
    /// After an error the command may still be running, and the lane must be dropped to end it.
    pub fn run(mut self, lane: &mut Lane) -> Result<CommandOutput, Error> {
        let ((stdout, stdout_end), (stderr, stderr_end)) = (io::pipe()?, io::pipe()?);
        channel::send(&lane.control, &self.job(lane)?, &[stdout_end.as_fd(), stderr_end.as_fd()])?;
        drop((stdout_end, stderr_end));
        let mut captures = [Capture::new(stdout), Capture::new(stderr)];
        let exit_code = self.supervise(lane, &mut captures)?;
        let [stdout, stderr] = captures.map(|capture| capture.text);
        let mut stderr = stderr[stderr.ceil_char_boundary(stderr.len().saturating_sub(STDERR_KEPT))..].to_owned();
        // All that the command itself can say is "permission denied".
        if let Some(refusal) = self.record.into_refusal().filter(|_| exit_code != 0) {
            stderr = format!("{}\nsandbox: {refusal}\n", stderr.trim_end());
        }
        let output_file = read_output_file(&lane.setup.scratch.temporary().join(OUTPUT_FILE), self.limits.output)?;
        Ok(CommandOutput { exit_code, stdout, stderr, output_file, traced: lane.setup.isolation != Isolation::None })
    }

    fn job(&mut self, lane: &Lane) -> io::Result<Job> {
        let temporary = lane.setup.temporary();
        let mut variables = mem::take(&mut self.variables);
        variables.entry("HOME".into()).or_insert_with(|| temporary.clone().into());
        variables.insert("CAIRN_OUTPUT".into(), temporary.join(OUTPUT_FILE).into());
        variables.insert("TMPDIR".into(), temporary.into());
        let mut python_path = lane.setup.scratch.python_hook().into_os_string();
        python_path
            .extend(variables.get("PYTHONPATH").into_iter().flat_map(|granted| [":".as_ref(), granted.as_os_str()]));
        variables.insert("PYTHONPATH".into(), python_path);
        let shell = |script| vec!["/bin/sh".to_owned(), "-c".to_owned(), script, "sh".to_owned()];
        let mut arguments = match &mut self.command {
            Command::Argv(arguments) => mem::take(arguments),
            Command::Shell(script) if script.len() <= LONGEST_INLINE_SCRIPT => shell(mem::take(script)),
            Command::Shell(script) => {
                fs::write(lane.setup.scratch.temporary().join(SCRIPT_FILE), script)?;
                shell(format!(". \"$TMPDIR/{SCRIPT_FILE}\""))
            }
        }
        .into_iter();
        Ok(Job { program: arguments.next().unwrap_or_default(), arguments: arguments.collect(), variables })
    }

    fn supervise(&self, lane: &mut Lane, captures: &mut [Capture; 2]) -> Result<i32, Error> {
        let tracer = Tracer { setup: &lane.setup, root: &lane.root, record: &self.record, socket: self.socket };
        let mut meter = Meter::new(self.limits);
        let (mut listener, mut exit_code) = (None::<Listener>, None);
        let mut buffer = Vec::new();
        let mut printed = 0;
        loop {
            // Once the command has ended, all that it printed is in the pipes.
            let patience = if exit_code.is_some() { Default::default() } else { meter.check(&mut lane.census)? };
            let [stop, control, traced, outputs @ ..] = wait(
                [
                    Some(self.stop.as_fd()),
                    exit_code.is_none().then(|| lane.control.as_fd()),
                    listener.as_ref().map(AsFd::as_fd),
                    captures[0].pipe.as_ref().map(AsFd::as_fd),
                    captures[1].pipe.as_ref().map(AsFd::as_fd),
                ],
                patience,
            )?;
            if !stop.is_empty() {
                return Err(Error::Stopped);
            }
            if let Some(exit_code) = exit_code.filter(|_| outputs.iter().all(PollFlags::is_empty)) {
                return Ok(exit_code);
            }
            match &listener {
                Some(listener) if traced.contains(PollFlags::IN) => {
                    tracer.serve(listener, &mut lane.census, &mut meter)?;
                }
                Some(_) if traced.contains(PollFlags::HUP) => listener = None,
                _ => {}
            }
            for ((capture, events), stream) in captures.iter_mut().zip(outputs).zip([Stream::Stdout, Stream::Stderr]) {
                if events.is_empty() {
                    continue;
                }
                buffer.resize(64 << 10, 0);
                let (length, text) = capture.read(&mut buffer)?;
                printed += length as u64;
                if printed > self.limits.output {
                    return Err(Error::Output(self.limits.output));
                }
                if !text.is_empty() {
                    self.context.report(Activity::Output { stream, text: text.to_owned() });
                }
            }
            if !control.is_empty() {
                match channel::receive(&lane.control)? {
                    (Report::Listening, mut descriptors) => listener = descriptors.pop().map(Listener::new),
                    (Report::Ended { exit_code: code }, _) => exit_code = Some(code),
                    (Report::Unable(reason), _) => return Err(io::Error::other(reason).into()),
                    (report, _) => return Err(unexpected(&report)),
                }
            }
        }
    }
}

/// What has happened to each source by the time that one is readable or patience runs out.
fn wait<const N: usize>(sources: [Option<BorrowedFd>; N], patience: std::time::Duration) -> io::Result<[PollFlags; N]> {
    let mut polled: Vec<_> = sources.iter().flatten().map(|source| PollFd::new(source, PollFlags::IN)).collect();
    let timeout = Timespec::try_from(patience).map_err(io::Error::other)?;
    rustix::io::retry_on_intr(|| poll(&mut polled, Some(&timeout)))?;
    let mut events = polled.iter().map(PollFd::revents);
    Ok(sources.map(|source| source.and_then(|_| events.next()).unwrap_or(PollFlags::empty())))
}

/// The command chose what is at this path, so a link is not followed and a pipe is not waited for.
fn read_output_file(path: &Path, limit: u64) -> Result<Option<String>, Error> {
    let flags = OFlags::RDONLY | OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::CLOEXEC;
    let file = match rustix::fs::open(path, flags, rustix::fs::Mode::empty()) {
        Ok(file) => fs::File::from(file),
        Err(rustix::io::Errno::NOENT) => return Ok(None),
        Err(errno) => return Err(Error::OutputFile(errno.into())),
    };
    let mut bytes = Vec::new();
    file.take(limit.saturating_add(1)).read_to_end(&mut bytes).map_err(Error::OutputFile)?;
    if bytes.len() as u64 > limit {
        return Err(Error::Output(limit));
    }
    let text = decode_text(&bytes).map_err(|error| Error::OutputFile(io::Error::other(error)))?;
    Ok((!text.is_empty()).then(|| text.into_owned()))
}
