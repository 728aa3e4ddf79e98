//! The settings that every HTTP client in the program shares.

use std::time::Duration;

/// Starts a client that trusts the system's certificate roots.
#[expect(deprecated, reason = "`ring` lacks post-quantum key exchange, but unlike its successor it builds in seconds")]
pub fn http_client() -> reqwest::ClientBuilder {
    // This fails only if a provider is installed already, which serves as well.
    rustls::crypto::ring::default_provider().install_default().ok();
    reqwest::Client::builder()
        .user_agent(concat!("cairn/", env!("CARGO_PKG_VERSION")))
        .connect_timeout(Duration::from_secs(15))
}
