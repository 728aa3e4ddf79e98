//! What `cairn serve` and `cairn worker` both do first.

use std::io;

use cairn_runtime::{Role, Runtime};
use clap::{Args, ValueEnum};
use tracing::Level;

use crate::cluster;
use crate::context::Context;
use crate::error::Result;

/// Commands inherit the limit, and some programs close every descriptor up to it.
#[cfg(unix)]
const MOST_OPEN_FILES: u64 = 65_536;

#[derive(Args)]
pub struct Arguments {
    /// The form of the log, which goes to standard error
    #[arg(long, env = "CAIRN_LOG_FORMAT", value_name = "FORM", default_value = "text")]
    log_format: LogFormat,
    /// The least that is logged: `error`, `warn`, `info` (each request) or `debug`
    #[arg(long, env = "CAIRN_LOG_LEVEL", value_name = "LEVEL", default_value = "info")]
    log_level: Level,
}

#[derive(Clone, Copy, ValueEnum)]
enum LogFormat {
    Text,
    Json,
}

impl Arguments {
    /// Starts the log, and opens the runtime of a process that nobody attends.
    pub async fn start<'a>(&self, context: &'a Context) -> Result<&'a Runtime> {
        start_log(self);
        #[cfg(unix)]
        allow_many_connections();
        let runtime = context.runtime_as(Role::Server)?;
        if runtime.settings().database.is_some() {
            cluster::join(runtime.settings()).await?;
        }
        Ok(runtime)
    }
}

/// The usual limit of 1,024 open files is reached by a few hundred clients that wait on their runs.
#[cfg(unix)]
fn allow_many_connections() {
    use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
    let limit = getrlimit(Resource::Nofile);
    let wanted = limit.maximum.unwrap_or(u64::MAX).min(MOST_OPEN_FILES);
    if limit.current.is_some_and(|current| current < wanted)
        && let Err(cause) = setrlimit(Resource::Nofile, Rlimit { current: Some(wanted), ..limit })
    {
        tracing::warn!(%cause, "the limit on open files cannot be raised");
    }
}

/// Only Cairn's own lines: a library's may quote a request or a document.
fn start_log(arguments: &Arguments) {
    use tracing_subscriber::filter::Targets;
    use tracing_subscriber::prelude::*;
    let lines = tracing_subscriber::fmt::layer().with_writer(io::stderr).with_target(false);
    let lines = match arguments.log_format {
        LogFormat::Text => lines.with_ansi(console::colors_enabled_stderr()).boxed(),
        LogFormat::Json => lines.json().flatten_event(true).with_span_list(false).boxed(),
    };
    tracing_subscriber::registry().with(lines).with(Targets::new().with_target("cairn", arguments.log_level)).init();
}
