//! Putting the routes together, listening and stopping.

use std::io;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::extract::DefaultBodyLimit;
use axum::middleware::{from_fn_with_state, map_request, map_response};
use axum::serve::ListenerExt;
use cairn_runtime::Runtime;
use tokio::net::TcpListener;
use tokio_util::sync::CancellationToken;

use crate::identity::offer_user;
use crate::wire::metrics::Metrics;
use crate::wire::{body, observe};
use crate::{BearerToken, GetUser, api, problem};

/// How long requests that are under way may take to finish, once the server is stopping.
const GRACE: Duration = Duration::from_secs(5);

/// What every handler shares.
#[derive(Clone)]
pub(crate) struct App {
    pub runtime: Runtime,
    pub identity: Arc<dyn GetUser>,
    pub metrics: Arc<Metrics>,
}

/// The HTTP API and the web app of one runtime.
pub struct Server {
    app: App,
}

/// Serves `runtime` to those who hold a token, until SIGTERM or Ctrl-C.
pub async fn serve(runtime: Runtime, listener: TcpListener) -> io::Result<()> {
    Server::new(runtime).run(listener, termination()?).await
}

impl Server {
    /// A server that knows its users by [`BearerToken`].
    pub fn new(runtime: Runtime) -> Self {
        let identity = Arc::new(BearerToken);
        Self { app: App { runtime, identity, metrics: Arc::default() } }
    }

    /// Knows its users in another way.
    pub fn with_identity(mut self, identity: impl GetUser + 'static) -> Self {
        self.app.identity = Arc::new(identity);
        self
    }

    /// The routes alone, for a program that listens, recovers runs and shuts the runtime down itself.
    pub fn router(&self) -> Router {
        let pages =
            cairn_web::router(self.app.runtime.clone()).route_layer(from_fn_with_state(self.app.clone(), offer_user));
        let api = api::router(&self.app)
            .layer(DefaultBodyLimit::max(body::LARGEST_JSON))
            .layer(map_response(problem::from_rejection))
            .with_state(self.app.clone());
        // Of two routers that are merged, the second answers for a path that neither has.
        pages
            .merge(api)
            .layer(map_request(body::linger))
            .layer(from_fn_with_state(self.app.metrics.clone(), observe::observe))
    }

    /// Continues interrupted runs, and answers requests until `stop` completes. Runs that are executing then are
    /// suspended, and continue when a server next starts.
    pub async fn run(self, listener: TcpListener, stop: impl Future<Output = ()>) -> io::Result<()> {
        let (runtime, closing) = (&self.app.runtime, CancellationToken::new());
        runtime.maintain();
        // Without this, a small response or event can wait 40 ms for the acknowledgement of the one before.
        let listener = listener.tap_io(|connection| drop(connection.set_nodelay(true)));
        let service = self.router().into_make_service_with_connect_info::<SocketAddr>();
        let serving = axum::serve(listener, service).with_graceful_shutdown(closing.clone().cancelled_owned());
        let serving = tokio::spawn(serving.into_future());
        stop.await;
        tracing::info!("stopping");
        closing.cancel();
        // This also ends the streams and waits that would keep their connections open.
        runtime.shutdown().await;
        tokio::time::timeout(GRACE, serving).await.unwrap_or(Ok(Ok(())))?
    }
}

/// Completes on SIGTERM or Ctrl-C. Both are caught from the moment of this call.
#[cfg(unix)]
pub fn termination() -> io::Result<impl Future<Output = ()>> {
    use tokio::signal::unix::{SignalKind, signal};
    let (mut terminate, mut interrupt) = (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
    Ok(async move {
        tokio::select! {
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
        }
    })
}

/// Completes on Ctrl-C, which is caught from the moment of this call.
#[cfg(windows)]
pub fn termination() -> io::Result<impl Future<Output = ()>> {
    let mut interrupt = tokio::signal::windows::ctrl_c()?;
    Ok(async move {
        interrupt.recv().await;
    })
}
