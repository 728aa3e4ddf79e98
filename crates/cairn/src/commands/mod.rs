//! One module for each command: its arguments, and what it does.

mod cancel;
mod chat;
mod check;
mod clean;
mod completions;
mod decide;
mod demo;
mod graph;
mod kb;
mod migrate;
mod new;
mod plan;
mod run;
mod serve;
mod service;
mod status;
mod steer;
mod triggers;
mod user;
mod watch;
mod worker;

use clap::Subcommand;

use crate::context::Context;
use crate::error::{Exit, Result};
use crate::terminal::{print, print_json};

/// The help of every WORKFLOW argument.
const WORKFLOW: &str = "A file, or the id of .workflows/ID.json; by default workflow.json, or the folder's only one";

#[derive(Subcommand)]
pub enum Command {
    /// Classify sample documents or your own, review the plan, file them and search
    Demo(demo::Arguments),
    /// Run a workflow, or continue its paused or killed run
    Run(run::Arguments),
    /// Answer the gate that the folder's run waits at, and continue the run
    Decide(decide::Arguments),
    /// Say what should be different in the folder's latest run, and see a plan first
    Steer(steer::Arguments),
    /// Talk to the folder's agent, which sees its files and what its runs said
    Chat(chat::Arguments),
    /// Show the folder's latest run
    Status,
    /// End the folder's run; finished steps stay finished
    Cancel,
    /// List triggers with their next times, or arm them
    Triggers(triggers::Arguments),
    /// Start a workflow from a recipe or a template
    New(new::Arguments),
    /// Report every problem in a workflow, or in all those in sight
    Check(check::Arguments),
    /// Show what a run would execute and why, without executing anything
    Plan(plan::Arguments),
    /// Print a workflow's diagram as Mermaid
    Graph(graph::Arguments),
    /// Remove a workflow's journal, or only its unused entries
    Clean(clean::Arguments),
    /// Manage and search the knowledge base
    #[command(subcommand)]
    Kb(kb::Command),
    /// Host apps and items over HTTP
    Serve(service::Arguments),
    /// Execute the runs of a cluster
    Worker(service::Arguments),
    /// Copy the data folder's records into a cluster's PostgreSQL database
    Migrate,
    /// Manage the server's users and their tokens
    #[command(subcommand)]
    User(user::Command),
    /// Print the reference of the workflow language
    Reference,
    /// Print the JSON Schema of a workflow, for editors
    Schema,
    /// Print a shell's completion script
    Completions(completions::Arguments),
}

impl Command {
    pub async fn execute(self, context: &Context) -> Result<Exit> {
        match self {
            Self::Demo(arguments) => demo::execute(arguments, context).await,
            Self::Run(arguments) => run::execute(arguments, context).await,
            Self::Decide(arguments) => decide::execute(arguments, context).await,
            Self::Steer(arguments) => steer::execute(arguments, context).await,
            Self::Chat(arguments) => chat::execute(arguments, context).await,
            Self::Status => status::execute(context).await,
            Self::Cancel => cancel::execute(context).await,
            Self::Triggers(arguments) => triggers::execute(arguments, context).await,
            Self::New(arguments) => new::execute(arguments, context),
            Self::Check(arguments) => check::execute(arguments, context),
            Self::Plan(arguments) => plan::execute(arguments, context).await,
            Self::Graph(arguments) => graph::execute(arguments, context),
            Self::Clean(arguments) => clean::execute(arguments, context).await,
            Self::Kb(command) => kb::execute(command, context).await,
            Self::Serve(arguments) => serve::execute(arguments, context).await,
            Self::Worker(arguments) => worker::execute(arguments, context).await,
            Self::Migrate => migrate::execute(context).await,
            Self::User(command) => user::execute(command, context).await,
            Self::Reference => {
                let reference = cairn_language::reference();
                context.answer(&serde_json::json!({"markdown": reference}), || reference.trim_end().to_owned())
            }
            Self::Schema => print_json(&cairn_language::json_schema()).map(|()| Exit::Done),
            Self::Completions(arguments) => print(completions::script(&arguments)).map(|()| Exit::Done),
        }
    }
}
