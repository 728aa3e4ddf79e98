//! Who is looking, in which language, and at which item.

use axum::extract::{FromRequestParts, Path};
use axum::http::header::{ACCEPT_LANGUAGE, COOKIE, HOST, SET_COOKIE};
use axum::http::request::Parts;
use axum::http::{HeaderMap, HeaderName, StatusCode};
use cairn_runtime::{Actor, ItemHandle, ItemId, Runtime};
use percent_encoding::percent_decode_str;
use serde::Deserialize;

use crate::Site;
use crate::answer::{Refusal, Result};
use crate::link::{Link, escaped};
use crate::text::{CHINESE, ENGLISH, Text};

/// A request by a user who is signed in.
pub(crate) struct Visit {
    pub runtime: Runtime,
    pub actor: Actor,
    pub text: &'static Text,
}

impl FromRequestParts<Site> for Visit {
    type Rejection = Refusal;

    async fn from_request_parts(request: &mut Parts, site: &Site) -> Result<Self> {
        let text = language_of(&request.headers);
        let actor = match (request.extensions.get::<Actor>(), Cookie::Session.read(&request.headers)) {
            (Some(known), _) => Some(known.clone()),
            (None, Some(token)) => site.runtime.authenticate(&token).await?,
            (None, None) => None,
        };
        let actor = actor.ok_or_else(|| Refusal::new(StatusCode::UNAUTHORIZED, text.sign_in_help))?;
        Ok(Self { runtime: site.runtime.clone(), actor, text })
    }
}

/// A request about an item that its user may use.
pub(crate) struct ItemVisit {
    pub visit: Visit,
    pub item: ItemHandle,
    pub text: &'static Text,
}

impl ItemVisit {
    pub fn id(&self) -> &ItemId {
        &self.item.item().id
    }

    pub fn link(&self) -> Link {
        Link::item(self.id())
    }
}

impl FromRequestParts<Site> for ItemVisit {
    type Rejection = Refusal;

    async fn from_request_parts(request: &mut Parts, site: &Site) -> Result<Self> {
        #[derive(Deserialize)]
        struct Named {
            item: ItemId,
        }
        let visit = Visit::from_request_parts(request, site).await?;
        let named = Path::<Named>::from_request_parts(request, site).await;
        let named = named.map_err(|rejection| Refusal::new(rejection.status(), rejection.body_text()))?;
        Ok(Self { item: visit.runtime.item(&visit.actor, &named.item).await?, text: visit.text, visit })
    }
}

/// The language that the visitor chose here, or else the first of their browser's that we have.
pub(crate) fn language_of(headers: &HeaderMap) -> &'static Text {
    let chosen = Cookie::Language.read(headers);
    let accepted = headers.get(ACCEPT_LANGUAGE).and_then(|value| value.to_str().ok()).unwrap_or_default();
    let known = |tag: &str| match tag.trim().split(['-', ';']).next()?.to_ascii_lowercase().as_str() {
        "en" => Some(&ENGLISH),
        "zh" => Some(&CHINESE),
        _ => None,
    };
    chosen.as_deref().into_iter().chain(accepted.split(',')).find_map(known).unwrap_or(&ENGLISH)
}

#[derive(Clone, Copy)]
pub(crate) enum Cookie {
    /// The user's token, so that revoking the token ends the session.
    Session,
    Language,
}

impl Cookie {
    const LIFE_IN_SECONDS: u32 = 90 * 24 * 60 * 60;

    /// All ports of a host share its cookies, and two servers must not sign each other's users out.
    fn name(self, headers: &HeaderMap) -> String {
        let port = || headers.get(HOST)?.to_str().ok()?.rsplit_once(':')?.1.parse::<u16>().ok();
        match self {
            Self::Session => format!("cairn-session-{}", port().unwrap_or_default()),
            Self::Language => "cairn-language".to_owned(),
        }
    }

    pub fn read(self, headers: &HeaderMap) -> Option<String> {
        let name = self.name(headers);
        let lines = headers.get_all(COOKIE).iter().map(|line| String::from_utf8_lossy(line.as_bytes()));
        lines.into_iter().find_map(|line| {
            let value = line.split(';').find_map(|pair| pair.trim().strip_prefix(&name)?.strip_prefix('='))?;
            Some(percent_decode_str(value).decode_utf8_lossy().into_owned())
        })
    }

    /// The header that sets it, or removes it, in answer to a request with these headers.
    pub fn set(self, headers: &HeaderMap, value: Option<&str>) -> [(HeaderName, String); 1] {
        let life = value.map_or(0, |_| Self::LIFE_IN_SECONDS);
        let is_secure = headers.get("x-forwarded-proto").is_some_and(|scheme| scheme == "https");
        let (name, value, secure) =
            (self.name(headers), escaped(value.unwrap_or_default()), if is_secure { "; Secure" } else { "" });
        [(SET_COOKIE, format!("{name}={value}; Path=/ui; Max-Age={life}; HttpOnly; SameSite=Lax{secure}"))]
    }
}
