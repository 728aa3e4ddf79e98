//! The language, through its public interface.

mod catalog;
mod commands;
mod diagnostics;
mod fuzz;
mod generated;
mod identity;
mod limits;
mod outputs;
mod plans;
mod scope;
mod support;
mod templates;
mod triggers;
