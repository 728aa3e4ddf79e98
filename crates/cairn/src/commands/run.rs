//! `cairn run`.

use cairn_runtime::{StartRequest, WorkflowName};
use clap::Args;

use crate::context::Context;
use crate::error::{Exit, Result};
use crate::follow::follow;

#[derive(Args)]
pub struct Arguments {
    #[arg(help = super::WORKFLOW)]
    workflow: Option<String>,
}

pub async fn execute(arguments: Arguments, context: &Context) -> Result<Exit> {
    once(context, context.workflow(arguments.workflow.as_deref())).await
}

/// Starts a run, or continues the folder's paused or killed one, and follows it until it rests.
pub async fn once(context: &Context, workflow: WorkflowName) -> Result<Exit> {
    let item = context.item().await?;
    follow(context, &item, item.start(StartRequest { workflow, continue_active: true, ..StartRequest::default() }))
        .await
}
