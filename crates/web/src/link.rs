//! Addresses. Whatever a person or a model chose is escaped on its way into one.

use std::fmt::Display;

use cairn_runtime::{ItemId, RunId};
use maud::Render;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, PercentEncode, utf8_percent_encode};

/// The link that signs in the holder of `token`, on a server at `origin`, such as `http://127.0.0.1:8700`.
pub fn sign_in_link(origin: &str, token: &str) -> String {
    format!("{origin}{}", Link::to("sign-in").with("token", token).as_str())
}

pub(crate) fn escaped(text: &str) -> PercentEncode<'_> {
    const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'.').remove(b'-').remove(b'_');
    utf8_percent_encode(text, RESERVED)
}

/// An address within the app. Paths of files and keys go in its query, where a browser leaves `..` and `/` alone.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Link(String);

impl Link {
    pub fn home() -> Self {
        Self::to("")
    }

    pub fn to(section: &'static str) -> Self {
        Self(format!("/ui/{section}"))
    }

    pub fn item(item: &ItemId) -> Self {
        Self::to("items").join(item.as_str())
    }

    pub fn file(item: &ItemId, path: &str) -> Self {
        Self::item(item).with("path", path)
    }

    pub fn run(item: &ItemId, run: &RunId) -> Self {
        Self::item(item).join("runs").join(run.as_str())
    }

    pub fn collection(name: &str) -> Self {
        Self::to("knowledge").join(name)
    }

    /// Adds a segment. The link must have no query yet.
    pub fn join(&self, segment: &str) -> Self {
        Self(format!("{}/{}", self.0, escaped(segment)))
    }

    pub fn with(&self, name: &'static str, value: impl Display) -> Self {
        let separator = if self.0.contains('?') { '&' } else { '?' };
        Self(format!("{}{separator}{name}={}", self.0, escaped(&value.to_string())))
    }

    pub fn with_some(&self, name: &'static str, value: Option<impl Display>) -> Self {
        value.map_or_else(|| self.clone(), |value| self.with(name, value))
    }

    /// Leads to the element with this id.
    pub fn at(&self, id: &'static str) -> Self {
        Self(format!("{}#{id}", self.0))
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl Render for Link {
    fn render_to(&self, buffer: &mut String) {
        self.0.render_to(buffer);
    }
}
