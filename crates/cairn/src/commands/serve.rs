//! `cairn serve`.

use std::io;
use std::net::{Ipv4Addr, SocketAddr};

use cairn_runtime::{Role, Settings};
use cairn_server::{Server, TrustedProxy, sign_in_link, termination};
use clap::{Args, ValueEnum};
use serde_json::json;
use tokio::net::TcpListener;
use tracing::Level;

use crate::context::Context;
use crate::error::{Error, Exit, Result};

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

pub async fn execute(arguments: Arguments, context: &Context) -> Result<Exit> {
    start_log(&arguments);
    #[cfg(unix)]
    allow_many_connections();
    let stop = termination().map_err(Error::failed)?;
    let runtime = context.runtime_as(Role::Server)?;
    let settings = runtime.settings();
    let mut server = Server::new(runtime.clone());
    if let Some(proxy) = trusted_proxy(settings)? {
        server = server.with_identity(proxy);
    }
    // The port comes first: a token that was made and never shown would be lost.
    let (listener, address) = listen(&settings.listen).await.map_err(|cause| {
        Error::failed(format!(
            "cannot listen on `{}`: {cause}. Choose another HOST:PORT with --listen",
            settings.listen
        ))
    })?;
    let url = format!("http://{address}");
    let sign_in = runtime.ensure_first_token().await?.map(|token| sign_in_link(&url, &token.secret));
    context.answer(&json!({"url": url, "sign_in": sign_in}), || match &sign_in {
        Some(link) => {
            format!("Serving {url}\nSign in: {link}\nThat token also serves the API, and is not shown again.")
        }
        None => format!("Serving {url}"),
    })?;
    server.run(listener, stop).await.map_err(Error::failed)?;
    Ok(Exit::Done)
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

/// Also gives an address at which this machine reaches the listener.
async fn listen(setting: &str) -> io::Result<(TcpListener, SocketAddr)> {
    let listener = TcpListener::bind(setting).await?;
    // The usual queue of 128 drops connections in a burst, and each of those clients tries again only after a second.
    #[cfg(unix)]
    rustix::net::listen(&listener, 4096)?;
    let mut address = listener.local_addr()?;
    if address.ip().is_unspecified() {
        address.set_ip(Ipv4Addr::LOCALHOST.into());
    }
    Ok((listener, address))
}

fn trusted_proxy(settings: &Settings) -> Result<Option<TrustedProxy>> {
    if settings.trusted_proxy.is_empty() {
        return Ok(None);
    }
    let address = |text: &String| {
        text.parse().map_err(|_| Error::usage(format!("CAIRN_TRUSTED_PROXY: `{text}` is not an IP address")))
    };
    let header = &settings.user_header;
    Ok(Some(TrustedProxy {
        addresses: settings.trusted_proxy.iter().map(address).collect::<Result<_>>()?,
        header: header
            .parse()
            .map_err(|_| Error::usage(format!("CAIRN_USER_HEADER: `{header}` is not a header's name")))?,
    }))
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
