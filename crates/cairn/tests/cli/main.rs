//! The binary, as a person and a script meet it.

mod authoring;
#[path = "../common/mod.rs"]
mod common;
mod deciding;
mod demo;
mod effects;
mod knowledge;
mod output;
mod proxies;
mod python;
mod serving;
mod starting_points;
mod stopping;
mod support;
mod takeover;
mod triggers;
