//! Why a command did not run to its end.

use std::io;
use std::path::PathBuf;

use cairn_engine::StepError;

#[derive(Debug, thiserror::Error)]
pub(crate) enum Error {
    #[error(
        "commands cannot be isolated on this machine: {0}. \
         Choose another `--sandbox` mode; `--sandbox none` runs them with all of your rights"
    )]
    NoIsolation(String),
    #[error("the sandbox cannot give commands `{}`: {source}. Check the path in the settings", path.display())]
    Grant { path: PathBuf, source: io::Error },
    #[error("the command was ended at the memory limit of {}; use less, or raise the limit", size(*.0))]
    Memory(u64),
    #[error("the command was ended at the limit of {0} processes and threads; start fewer at once, or raise the limit")]
    Processes(u64),
    #[error("the command was ended at the output limit of {}; write large results to a file", size(*.0))]
    Output(u64),
    #[error("`$CAIRN_OUTPUT` cannot be read: {0}")]
    OutputFile(io::Error),
    #[error("the command was stopped")]
    Stopped,
    #[error("the sandbox failed while running a command: {0}")]
    Broken(#[from] io::Error),
}

impl From<Error> for StepError {
    fn from(error: Error) -> Self {
        match error {
            Error::NoIsolation(_) | Error::Grant { .. } => Self::Fatal(error.to_string()),
            _ => Self::Failed(error.to_string()),
        }
    }
}

impl From<rustix::io::Errno> for Error {
    fn from(errno: rustix::io::Errno) -> Self {
        Self::Broken(errno.into())
    }
}

fn size(bytes: u64) -> String {
    if bytes.is_multiple_of(1 << 20) { format!("{} MiB", bytes >> 20) } else { format!("{bytes} bytes") }
}
