//! The PostgreSQL driver of Cairn's records.
//!
//! Queries are written for one writer at a time, as SQLite has. An advisory lock gives the same here, so none of them
//! needs a second form or a retry.
//!
//! This crate must not know any table.

mod listen;
mod session;
mod value;

use std::sync::Arc;
use std::time::Duration;

use cairn_store::driver::{Driver, Session};
use cairn_store::{LEASE_TERM, Result, StoreError};
use postgres::{Client, Config};
use rustls::ClientConfig;
use rustls_platform_verifier::BuilderVerifierExt;
use tokio_postgres_rustls::MakeRustlsConnect;

use self::session::Connected;

/// A process that is frozen within a transaction holds up all writers, until the server ends its session after this long.
const LONGEST_SILENCE: Duration = LEASE_TERM.saturating_sub(Duration::from_secs(2));
/// How long the network may drop everything before a connection counts as broken.
const NETWORK_PATIENCE: Duration = Duration::from_secs(10);

/// One database on a PostgreSQL server. It has no `Debug`, because it holds a password.
#[derive(Clone)]
pub struct Postgres {
    config: Config,
    tls: MakeRustlsConnect,
}

impl Postgres {
    /// Reads a URL such as `postgres://user:password@host/database`, and connects to nothing yet.
    #[expect(deprecated, reason = "`ring` is what the rest of the program uses")]
    pub fn new(url: &str) -> Result<Self> {
        let mut config: Config = url.parse().map_err(|error| StoreError::Unreachable(describe(&error)))?;
        config.application_name("cairn").connect_timeout(NETWORK_PATIENCE).tcp_user_timeout(NETWORK_PATIENCE);
        config.keepalives_idle(NETWORK_PATIENCE);
        let tls = ClientConfig::builder_with_provider(Arc::new(rustls::crypto::ring::default_provider()))
            .with_safe_default_protocol_versions()
            .and_then(BuilderVerifierExt::with_platform_verifier)
            .map_err(|error| StoreError::Unreachable(error.to_string()))?;
        Ok(Self { config, tls: MakeRustlsConnect::new(tls.with_no_client_auth()) })
    }

    fn client(&self) -> Result<Client, postgres::Error> {
        let mut client = self.config.connect(self.tls.clone())?;
        let silence = LONGEST_SILENCE.as_millis();
        client.batch_execute(&format!(
            "SET idle_in_transaction_session_timeout = {silence};
             -- The same for a process that stops reading in the middle of a result.
             SET tcp_user_timeout = {silence};
             -- Outside a transaction only leases are renewed, and a slow disk must not cost them.
             SET synchronous_commit = off;
             -- Compiling a query costs more than any of ours takes.
             SET jit = off"
        ))?;
        Ok(client)
    }
}

impl Driver for Postgres {
    fn connect(&self) -> Result<Box<dyn Session>> {
        Ok(Box::new(Connected::open(self.clone())?))
    }
}

/// What the server or the system said. The detail of a server's error is left out, since it may quote a record.
fn describe(error: &postgres::Error) -> String {
    match (error.as_db_error(), std::error::Error::source(error)) {
        (Some(refusal), _) => refusal.message().to_owned(),
        (None, Some(cause)) => format!("{error}: {cause}"),
        (None, None) => error.to_string(),
    }
}
