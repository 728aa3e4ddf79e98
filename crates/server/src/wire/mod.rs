//! HTTP plumbing that knows nothing of items or runs.

pub(crate) mod archive;
pub(crate) mod body;
pub(crate) mod metrics;
pub(crate) mod observe;

pub(crate) use cairn_web::download;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC};

/// What is percent-encoded when a name goes into a URL.
pub(crate) const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'.').remove(b'-').remove(b'_');
