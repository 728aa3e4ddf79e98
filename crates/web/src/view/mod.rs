//! Markup from values. Nothing here waits or asks the runtime.

pub(crate) mod content;
pub(crate) mod diagram;
pub(crate) mod icon;
pub(crate) mod layout;
pub(crate) mod markdown;
pub(crate) mod parts;
pub(crate) mod review;
pub(crate) mod state;
pub(crate) mod timeline;
pub(crate) mod transcript;
