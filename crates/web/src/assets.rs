//! The stylesheet, the script and the icon.

use std::sync::LazyLock;

use axum::Router;
use axum::http::header::{CACHE_CONTROL, CONTENT_TYPE};
use axum::routing::get;
use cairn_workspace::Fingerprint;

use crate::Site;

pub(crate) struct Asset {
    /// It holds a hash of the content, so a browser may keep what it finds there for ever.
    pub address: String,
    media_type: &'static str,
    content: &'static str,
}

pub(crate) static STYLE: LazyLock<Asset> =
    LazyLock::new(|| Asset::new("cairn.css", "text/css; charset=utf-8", include_str!("../assets/cairn.css")));
pub(crate) static SCRIPT: LazyLock<Asset> =
    LazyLock::new(|| Asset::new("cairn.js", "text/javascript; charset=utf-8", include_str!("../assets/cairn.js")));
pub(crate) static ICON: LazyLock<Asset> =
    LazyLock::new(|| Asset::new("icon.svg", "image/svg+xml", include_str!("../assets/icon.svg")));

impl Asset {
    fn new(name: &str, media_type: &'static str, content: &'static str) -> Self {
        Self { address: format!("/ui/assets/{}/{name}", Fingerprint::of(content).short(12)), media_type, content }
    }
}

pub(crate) fn routes() -> Router<Site> {
    [&STYLE, &SCRIPT, &ICON].into_iter().fold(Router::new(), |router, asset| {
        let headers = [(CONTENT_TYPE, asset.media_type), (CACHE_CONTROL, "public, max-age=31536000, immutable")];
        router.route(&asset.address, get((headers, asset.content)))
    })
}
