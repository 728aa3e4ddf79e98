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
    /// Keep going: run again when files arrive in uploads/, and by the workflow's triggers
    #[arg(long)]
    watch: bool,
}

pub async fn execute(arguments: Arguments, context: &Context) -> Result<Exit> {
    let workflow = context.workflow(arguments.workflow.as_deref());
    if arguments.watch {
        return super::watch::execute(context, &context.item().await?, request(workflow)).await;
    }
    once(context, workflow).await
}

/// Starts a run, or continues the folder's paused or killed one, and follows it until it rests.
pub async fn once(context: &Context, workflow: WorkflowName) -> Result<Exit> {
    let item = context.item().await?;
    follow(context, &item, item.start(request(workflow))).await
}

fn request(workflow: WorkflowName) -> StartRequest {
    StartRequest { workflow, continue_active: true, ..StartRequest::default() }
}
