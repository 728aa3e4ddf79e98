//! Who is asking.

use std::net::{IpAddr, SocketAddr};
use std::sync::Arc;
use std::time::{Duration, Instant};

use async_trait::async_trait;
use axum::body::Body;
use axum::extract::{ConnectInfo, Request, State};
use axum::http::header::{AUTHORIZATION, CONTENT_TYPE, WWW_AUTHENTICATE};
use axum::http::request::Parts;
use axum::http::{HeaderName, StatusCode};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use cairn_runtime::{Actor, Runtime};
use futures_util::StreamExt;

use crate::Problem;
use crate::api::EVENT_STREAM;
use crate::problem::Result;
use crate::server::App;

/// An answer that took longer has waited for something, and its reader may have been signed out meanwhile.
const PROMPT: Duration = Duration::from_secs(1);

/// The one place where a request becomes a user. Implement it to put your own sign-in in front of Cairn.
#[async_trait]
pub trait GetUser: Send + Sync {
    /// The user who made this request; none if it proves nobody's identity.
    async fn get_user(&self, request: &Parts, runtime: &Runtime) -> Result<Option<Actor>, Problem>;
}

/// Knows a user by the token in `Authorization: Bearer TOKEN`.
#[derive(Debug, Clone, Copy)]
pub struct BearerToken;

#[async_trait]
impl GetUser for BearerToken {
    async fn get_user(&self, request: &Parts, runtime: &Runtime) -> Result<Option<Actor>> {
        match bearer_token(request) {
            Some(secret) => Ok(runtime.authenticate(secret).await?),
            None => Ok(None),
        }
    }
}

pub(crate) fn bearer_token(request: &Parts) -> Option<&str> {
    let (scheme, secret) = request.headers.get(AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then(|| secret.trim())
}

/// Believes a reverse proxy that signs people in and names them in a header. The name must be a user's.
/// Any other request needs a [`BearerToken`].
#[derive(Debug, Clone)]
pub struct TrustedProxy {
    /// Where the proxy connects from. From any other address the header is ignored.
    pub addresses: Vec<IpAddr>,
    /// The header that holds the user's name.
    pub header: HeaderName,
}

impl TrustedProxy {
    fn sent(&self, request: &Parts) -> bool {
        let peer = request.extensions.get::<ConnectInfo<SocketAddr>>().map(|peer| peer.ip().to_canonical());
        self.addresses.iter().any(|address| Some(address.to_canonical()) == peer)
    }
}

#[async_trait]
impl GetUser for TrustedProxy {
    async fn get_user(&self, request: &Parts, runtime: &Runtime) -> Result<Option<Actor>> {
        let mut names = request.headers.get_all(&self.header).iter().filter(|_| self.sent(request));
        match (names.next(), names.next()) {
            (None, _) => BearerToken.get_user(request, runtime).await,
            (Some(name), None) => Ok(runtime.actor(&String::from_utf8_lossy(name.as_bytes())).await?),
            // A proxy that adds its header to the client's own would otherwise let the client choose.
            (Some(_), Some(_)) => Err(Problem::bad_request(format_args!(
                "`{}` was sent twice; the proxy must replace this header, not add to it",
                self.header
            ))),
        }
    }
}

/// Lets a request through only with its [`Actor`] as an extension. A run's token is no user's, and reaches no handler.
pub(crate) async fn require_user(State(app): State<App>, request: Request, next: Next) -> Result<Response> {
    let (mut head, body) = request.into_parts();
    let credentials = app.runtime.credentials();
    if bearer_token(&head).is_some_and(|token| credentials.is_in_force(token)) {
        return Ok(credentials.answer(Request::from_parts(head, body)).await);
    }
    let Some(actor) = app.identity.get_user(&head, &app.runtime).await? else { return Ok(unauthorized()) };
    tracing::Span::current().record("user", actor.id.as_str());
    if is_forged(&head) {
        return Err(Problem::new(StatusCode::FORBIDDEN, "a page of another site may not change anything here"));
    }
    let sign_in = Arc::new(SignIn { app: app.clone(), request: head.clone(), actor: actor.clone() });
    head.extensions.insert(actor);
    let began = Instant::now();
    let response = next.run(Request::from_parts(head, body)).await;
    if response.headers().get(CONTENT_TYPE).is_some_and(|kind| kind == EVENT_STREAM) {
        let (head, events) = response.into_parts();
        let events = events.into_data_stream().take_while(move |_| sign_in.clone().still_holds());
        return Ok(Response::from_parts(head, Body::from_stream(events)));
    }
    let has_waited = sign_in.request.method.is_safe() && began.elapsed() > PROMPT;
    Ok(if has_waited && !sign_in.still_holds().await { unauthorized() } else { response })
}

fn unauthorized() -> Response {
    let detail = "this needs a token that is in force, sent as `Authorization: Bearer TOKEN`";
    ([(WWW_AUTHENTICATE, "Bearer")], Problem::new(StatusCode::UNAUTHORIZED, detail)).into_response()
}

/// What a request proved. A stream or a wait can outlast it.
struct SignIn {
    app: App,
    request: Parts,
    actor: Actor,
}

impl SignIn {
    async fn still_holds(self: Arc<Self>) -> bool {
        let user = self.app.identity.get_user(&self.request, &self.app.runtime).await;
        user.is_ok_and(|user| user.as_ref() == Some(&self.actor))
    }
}

/// Tells the web app of a user whom a proxy has signed in. It asks anyone else to sign in, and guards its own changes.
pub(crate) async fn offer_user(State(app): State<App>, request: Request, next: Next) -> Result<Response> {
    let (mut head, body) = request.into_parts();
    if let Some(actor) = app.identity.get_user(&head, &app.runtime).await? {
        head.extensions.insert(actor);
    }
    Ok(next.run(Request::from_parts(head, body)).await)
}

/// A browser sends a proxy's sign-in along whichever site makes the request, but it never adds a token by itself.
fn is_forged(request: &Parts) -> bool {
    let from_elsewhere = request.headers.get("sec-fetch-site").is_some_and(|site| site != "same-origin");
    from_elsewhere && !request.method.is_safe() && bearer_token(request).is_none()
}
