//! The command line: arguments in, one call to the runtime, and the answer as a person or a script wants it.
//!
//! It must hold no rule about workflows, runs or rights. The server has to behave the same, so those live below.

mod cluster;
mod commands;
mod context;
mod correction;
mod error;
mod follow;
mod options;
mod problems;
mod terminal;

pub use cairn_engine::authoring;
use clap::Parser;

use crate::commands::Command;
use crate::context::Context;
use crate::error::{Error, Exit, Result};
use crate::options::Options;

const EXIT_CODES: &str = "Exit codes: 0 done, 1 error, 2 bad usage or definition, 3 waiting for a person, \
                          4 done with failed elements, 130 stopped.";

/// make for LLM agents: runs a workflow in a folder, and redoes only what is out of date.
#[derive(Parser)]
#[command(name = "cairn", version, after_help = EXIT_CODES)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    options: Options,
}

/// Runs the command line and exits. Each of `programs` can be run by its id, and is served beside the built-in apps.
pub fn main(programs: impl IntoIterator<Item = authoring::Program>) -> ! {
    let Arguments { command, options } = Arguments::parse();
    let context = Context::new(options, programs.into_iter().collect());
    let exit = execute(command, &context).unwrap_or_else(|error| error.report(context.json()));
    std::process::exit(exit as i32)
}

fn execute(command: Command, context: &Context) -> Result<Exit> {
    let threads = tokio::runtime::Runtime::new().map_err(|error| Error::failed(format!("cannot start: {error}")))?;
    let outcome = threads.block_on(async {
        let outcome = command.execute(context).await;
        context.close().await;
        outcome
    });
    // Whatever still runs was abandoned, such as a download after Ctrl-C.
    threads.shutdown_background();
    outcome
}
