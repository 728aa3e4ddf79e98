//! Signing in and out, the language, and the page that says why a request was refused.

use axum::Form;
use axum::extract::{Query, State};
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Redirect, Response};
use maud::html;
use serde::Deserialize;

use crate::Site;
use crate::answer::{Page, Refusal, Result, Then};
use crate::link::Link;
use crate::text::Text;
use crate::view::layout::{Pace, document};
use crate::visit::{Cookie, Visit, language_of};

#[derive(Deserialize)]
pub(super) struct Credential {
    #[serde(default)]
    token: String,
}

/// The printed link. The redirect takes the token out of the address bar.
pub(super) async fn follow_link(
    site: State<Site>,
    headers: HeaderMap,
    Query(credential): Query<Credential>,
) -> Result<Response> {
    // A link on another site, or in a document shown here, could otherwise sign a visitor in as someone else, and wait
    // for their uploads. Over plain HTTP a browser does not say where a link was, so there a session is never replaced.
    let must_ask = match headers.get("sec-fetch-site") {
        Some(origin) => origin != "none",
        None => Cookie::Session.read(&headers).is_some_and(|current| current != credential.token),
    };
    if must_ask || credential.token.is_empty() {
        let text = language_of(&headers);
        return Ok(sign_in_page(text, text.sign_in_help, &credential.token).into_response());
    }
    Ok((admit(&site, &headers, &credential).await?, Redirect::to(Link::home().as_str())).into_response())
}

pub(super) async fn sign_in(
    site: State<Site>,
    headers: HeaderMap,
    Form(credential): Form<Credential>,
) -> Result<Response> {
    Ok((admit(&site, &headers, &credential).await?, Then::Open(Link::home())).into_response())
}

async fn admit(
    site: &Site,
    headers: &HeaderMap,
    credential: &Credential,
) -> Result<[(axum::http::HeaderName, String); 1]> {
    let token = credential.token.trim();
    match site.runtime.authenticate(token).await? {
        Some(_) => Ok(Cookie::Session.set(headers, Some(token))),
        None => Err(Refusal::new(StatusCode::UNAUTHORIZED, language_of(headers).token_refused)),
    }
}

pub(super) async fn sign_out(headers: HeaderMap) -> impl IntoResponse {
    (Cookie::Session.set(&headers, None), Then::Open(Link::home()))
}

#[derive(Deserialize)]
pub(super) struct Language {
    language: String,
}

pub(super) async fn choose_language(headers: HeaderMap, Form(chosen): Form<Language>) -> impl IntoResponse {
    (Cookie::Language.set(&headers, Some(&chosen.language)), Then::Reload)
}

pub(super) async fn not_found(visit: Visit) -> Refusal {
    Refusal::new(StatusCode::NOT_FOUND, visit.text.no_such_page)
}

/// The script shows the element `reason` alone when one of its own requests is refused.
pub(crate) fn refused(text: &Text, refusal: &Refusal) -> Page {
    if refusal.status == StatusCode::UNAUTHORIZED {
        return sign_in_page(text, &refusal.reason, "");
    }
    let title = if refusal.status == StatusCode::NOT_FOUND { text.not_found } else { text.did_not_work };
    let content = html! {
        section.card.narrow { .body.stack {
            h1 { (title) }
            p.plain #reason { (refusal.reason) }
            a.button href=(Link::home()) { (text.home) }
        } }
    };
    document(text, None, title, Pace::Never, content)
}

fn sign_in_page(text: &Text, reason: &str, token: &str) -> Page {
    let content = html! {
        form.card.narrow #sign-in method="post" action=(Link::to("sign-in")) { .body.stack {
            h1 { (text.sign_in) }
            p.muted #reason { (reason) }
            label.field { (text.token) input type="password" name="token" value=(token) required autofocus autocomplete="current-password"; }
            button.primary { (text.sign_in) }
        } }
    };
    document(text, None, text.sign_in, Pace::Never, content)
}
