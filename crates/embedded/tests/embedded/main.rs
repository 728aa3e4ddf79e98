//! The embedded models, on real weights and on a tiny random model behind a loopback hub.
//!
//! The first run downloads SmolLM2-135M-Instruct and the default embedder into the user's cache.

mod chat;
mod downloads;
mod embedder;
mod folders;
mod grammar;
mod hub;
mod tiny;
