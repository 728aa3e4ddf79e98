//! The binary, as a person and a script meet it.

mod authoring;
mod deciding;
mod demo;
mod knowledge;
mod output;
mod python;
mod serving;
mod starting_points;
mod stopping;
mod support;
mod takeover;
mod triggers;
