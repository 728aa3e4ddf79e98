//! Never stale, never unapproved, never twice: the engine with the real agent and sandbox, against a scripted model.

#![cfg(target_os = "linux")]

mod checks;
mod crashes;
mod folder;
mod freshness;
mod from_nothing;
mod gates;
mod maps;
mod outputs;
mod preview;
mod references;
mod steps;
