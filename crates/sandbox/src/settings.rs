//! What the operator and the run decide about a sandbox.

use std::path::PathBuf;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

/// How commands are kept apart from the host.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Mode {
    /// Landlock and seccomp, within namespaces where the kernel allows them.
    #[default]
    Auto,
    /// Landlock, seccomp and namespaces, or no command at all.
    Namespaces,
    /// Landlock and seccomp alone.
    Landlock,
    /// No isolation and no tracing.
    None,
}

/// Text that names no [`Mode`].
#[derive(Debug, thiserror::Error)]
#[error("`{0}` is not a sandbox mode; use `auto`, `namespaces`, `landlock` or `none`")]
pub struct UnknownMode(String);

impl FromStr for Mode {
    type Err = UnknownMode;

    fn from_str(text: &str) -> Result<Self, UnknownMode> {
        match text {
            "auto" => Ok(Self::Auto),
            "namespaces" => Ok(Self::Namespaces),
            "landlock" => Ok(Self::Landlock),
            "none" => Ok(Self::None),
            _ => Err(UnknownMode(text.to_owned())),
        }
    }
}

/// Bounds on one command together with everything that it starts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Limits {
    /// Bytes of memory in use, not counting mapped files.
    pub memory: u64,
    /// Processes and threads at one time.
    pub processes: u64,
    /// Bytes of stdout and stderr together, and again of `$CAIRN_OUTPUT`.
    pub output: u64,
}

impl Default for Limits {
    fn default() -> Self {
        Self { memory: 4 << 30, processes: 1024, output: 16 << 20 }
    }
}

/// What a trusted workflow's own commands are given. One that a model wrote never is.
#[derive(Clone, Default)]
pub struct Credential {
    /// Variables such as the run's token.
    pub variables: Vec<(String, String)>,
    /// The one Unix socket of the host that such a command may connect to, named by `$CAIRN_SOCKET`.
    pub socket: Option<PathBuf>,
}

/// Everything about a sandbox but its workspace, which comes with each command.
#[derive(Clone, Default)]
pub struct Settings {
    /// How commands are isolated.
    pub mode: Mode,
    /// Bounds on each command.
    pub limits: Limits,
    /// Files and folders that commands may read and execute, beyond the system's programs.
    pub read_only: Vec<PathBuf>,
    /// Variables for every command. A `PATH` given here replaces the host's.
    pub variables: Vec<(String, String)>,
    /// Paths that stay unreadable even within a read-only folder, such as the data folder.
    ///
    /// The private folders of the step's `Boundary` need not be repeated.
    pub hidden: Vec<PathBuf>,
    /// The folder of node scripts, directly within the profile's: read-only, traced, and named by `$CAIRN_NODES`.
    pub nodes: Option<PathBuf>,
}
