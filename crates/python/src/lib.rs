//! Runs a workflow written as `run.py`. For each pass it starts the user's interpreter, sends it the `cairn` package, and
//! translates the lines that come back into calls of the engine's [authoring API](cairn_engine::authoring).
//!
//! It holds no rule about hashing, skipping, retrying or gates, and knows nothing of profiles, users or runs' records.

mod host;
mod interpreter;
mod link;
mod output;
mod package;
mod requests;
mod review;
mod script;

pub use script::{Script, ScriptError};
