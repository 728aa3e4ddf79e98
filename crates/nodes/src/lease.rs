//! Who holds a credential, and for how long.

use std::io;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use async_trait::async_trait;
use cairn_engine::{CommandOutput, CommandRequest, Pass, Sandbox, StepContext, StepError};
use cairn_sandbox::{Credential, LocalSandbox};
use cairn_workspace::Fingerprint;
use parking_lot::Mutex;
use rustc_hash::FxHashMap;
use tempfile::TempDir;
use tokio::net::UnixListener;
use tokio_util::sync::CancellationToken;

/// What a run's token begins with, and no user's does.
const PREFIX: &str = "cairn-run.";

/// The credentials that are in force in this process. Clones share them.
#[derive(Clone, Default)]
pub struct Credentials(Arc<Mutex<FxHashMap<Fingerprint, Arc<Grant>>>>);

/// What a credential is good for.
pub struct Terms {
    /// The path of the item's routes: `/a/{slug}/items/{id}`.
    pub item_path: String,
    /// The capabilities that may be called.
    pub capabilities: Vec<String>,
}

/// Keeps a pass's credential in force until it is dropped.
#[must_use = "the credential ends when this is dropped"]
pub struct Lease {
    credentials: Credentials,
    key: Fingerprint,
}

pub(crate) struct Grant {
    pub terms: Terms,
    /// For a token whose own command has ended.
    outside: Holder,
    commands: Mutex<FxHashMap<String, Holder>>,
    socket: Mutex<Option<(TempDir, PathBuf)>>,
}

/// On whose behalf a call is made, and when it must stop.
#[derive(Clone)]
pub(crate) struct Holder {
    pub context: StepContext,
    pub ended: CancellationToken,
}

impl Credentials {
    /// Makes `pass` run its commands in `sandbox`, with a credential for those that the workflow's author wrote. No socket
    /// is made until one of them runs.
    pub fn lend(&self, pass: &mut Pass, sandbox: LocalSandbox, terms: Terms) -> Lease {
        let (workspace, boundary, services) = (pass.workspace.clone(), pass.boundary.clone(), pass.services.clone());
        let context = StepContext::detached("credential", workspace, boundary, services, Arc::new(|_| {}));
        let outside = Holder { context, ended: CancellationToken::new() };
        let grant = Arc::new(Grant { terms, outside, commands: Mutex::default(), socket: Mutex::default() });
        let secret = cairn_store::new_secret();
        // Looked up by hash, so that the time a lookup takes says nothing of any secret.
        let key = Fingerprint::of(&secret);
        self.0.lock().insert(key, grant.clone());
        let commands = AtomicU64::new(0);
        pass.services.sandbox = Arc::new(Lender { credentials: self.clone(), grant, secret, sandbox, commands });
        Lease { credentials: self.clone(), key }
    }

    /// Whether a bearer token is that of a run that is executing.
    pub fn is_in_force(&self, token: &str) -> bool {
        self.find(token).is_some()
    }

    pub(crate) fn find(&self, token: &str) -> Option<(Arc<Grant>, Holder)> {
        let (secret, command) = token.strip_prefix(PREFIX)?.rsplit_once('.')?;
        let grant = self.0.lock().get(&Fingerprint::of(secret))?.clone();
        let holder = grant.commands.lock().get(command).unwrap_or(&grant.outside).clone();
        Some((grant, holder))
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        if let Some(grant) = self.credentials.0.lock().remove(&self.key) {
            grant.outside.ended.cancel();
            grant.socket.lock().take();
        }
    }
}

/// A sandbox that gives each of the author's commands a token of its own.
struct Lender {
    credentials: Credentials,
    grant: Arc<Grant>,
    secret: String,
    sandbox: LocalSandbox,
    commands: AtomicU64,
}

#[async_trait]
impl Sandbox for Lender {
    async fn run(&self, request: CommandRequest<'_>, context: &StepContext) -> Result<CommandOutput, StepError> {
        if !request.authored {
            return self.sandbox.run(request, context).await;
        }
        let socket = self.socket().map_err(|error| {
            StepError::Fatal(format!("the run's socket cannot be made: {error}; set TMPDIR to a short, writable path"))
        })?;
        let running = Running::begin(&self.grant, self.commands.fetch_add(1, Ordering::Relaxed), context);
        let variables = vec![
            ("CAIRN_RUN_TOKEN".to_owned(), format!("{PREFIX}{}.{}", self.secret, running.command)),
            ("CAIRN_ITEM_URL".to_owned(), format!("http://localhost{}", self.grant.terms.item_path)),
        ];
        self.sandbox.run_with(request, context, Credential { variables, socket: Some(socket) }).await
    }
}

impl Lender {
    fn socket(&self) -> io::Result<PathBuf> {
        let mut socket = self.grant.socket.lock();
        if let Some((_, path)) = &*socket {
            return Ok(path.clone());
        }
        let folder = TempDir::with_prefix("cairn-")?;
        let path = folder.path().join("socket");
        let serving = axum::serve(UnixListener::bind(&path)?, self.credentials.router());
        tokio::spawn(serving.with_graceful_shutdown(self.grant.outside.ended.clone().cancelled_owned()).into_future());
        Ok(socket.insert((folder, path)).1.clone())
    }
}

/// A command that is running. Its calls end with it, because its step is then committed or undone.
struct Running<'a> {
    grant: &'a Grant,
    command: String,
}

impl<'a> Running<'a> {
    fn begin(grant: &'a Grant, number: u64, context: &StepContext) -> Self {
        let holder = Holder { context: context.clone(), ended: grant.outside.ended.child_token() };
        grant.commands.lock().insert(number.to_string(), holder);
        Self { grant, command: number.to_string() }
    }
}

impl Drop for Running<'_> {
    fn drop(&mut self) {
        self.grant.commands.lock().remove(&self.command).into_iter().for_each(|holder| holder.ended.cancel());
    }
}
