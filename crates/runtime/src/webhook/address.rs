//! Where messages go.

use std::str::FromStr;

use cairn_workspace::Fingerprint;
use reqwest::Url;

/// A URL that the operator listed. Its path may be a secret, so it is neither stored nor shown whole.
#[derive(Clone)]
pub struct WebhookAddress(pub(super) Url);

impl FromStr for WebhookAddress {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let url = Url::parse(text).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        url.map(Self).ok_or("each address must be a URL that starts with `https://` or `http://`")
    }
}

impl WebhookAddress {
    /// What stands for it in the records.
    pub(crate) fn name(&self) -> String {
        Fingerprint::of(self.0.as_str().as_bytes()).to_string()
    }

    /// What stands for it in messages to people.
    pub(super) fn origin(&self) -> String {
        self.0.origin().ascii_serialization()
    }
}
