//! The HTTP API and web pages.
