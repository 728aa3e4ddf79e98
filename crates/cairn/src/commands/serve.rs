//! `cairn serve`.

use std::io;
use std::net::{Ipv4Addr, SocketAddr};

use cairn_runtime::Settings;
use cairn_server::{Server, TrustedProxy, sign_in_link, termination};
use serde_json::json;
use tokio::net::TcpListener;

use super::service::Arguments;
use crate::context::Context;
use crate::error::{Error, Exit, Result};

pub async fn execute(arguments: Arguments, context: &Context) -> Result<Exit> {
    let stop = termination().map_err(Error::failed)?;
    let runtime = arguments.start(context).await?;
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
