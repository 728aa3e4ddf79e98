//! Signing a message.

use std::str::FromStr;

use base64::prelude::{BASE64_STANDARD, Engine};
use hmac::{Hmac, KeyInit, Mac};
use sha2::Sha256;

const SHORTEST_KEY: usize = 24;

/// The key that Cairn and the receivers share, written as `whsec_` and Base64.
#[derive(Clone)]
pub struct WebhookSecret(Hmac<Sha256>);

impl FromStr for WebhookSecret {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let key = BASE64_STANDARD.decode(text.strip_prefix("whsec_").unwrap_or(text)).ok();
        let keyed = key.filter(|key| key.len() >= SHORTEST_KEY).and_then(|key| Hmac::new_from_slice(&key).ok());
        keyed
            .map(Self)
            .ok_or_else(|| format!("it must be {SHORTEST_KEY} bytes or more in Base64; {}", Self::HOW_TO_MAKE))
    }
}

impl WebhookSecret {
    pub(crate) const HOW_TO_MAKE: &str = "make one with `echo whsec_$(openssl rand -base64 32)`";

    /// The value of the `webhook-signature` header.
    pub(super) fn sign(&self, id: &str, timestamp: i64, payload: &str) -> String {
        let code = self.0.clone().chain_update(format!("{id}.{timestamp}.{payload}")).finalize();
        format!("v1,{}", BASE64_STANDARD.encode(code.into_bytes()))
    }
}
