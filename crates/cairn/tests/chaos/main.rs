//! The real binary, under kills, a full disk, torn files, a failing model, oversized input and steady load.
//!
//! `docs/crashes.md` says what is checked and how to make the tests long. They need `/proc`, the sandbox, and the fault
//! points of a debug build.
#![cfg(all(target_os = "linux", debug_assertions))]

#[path = "../common/mod.rs"]
mod common;
mod failing_model;
mod full_disk;
mod kills;
mod limits;
mod soak;
mod support;
mod torn_files;
