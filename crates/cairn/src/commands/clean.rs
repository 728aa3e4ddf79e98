//! `cairn clean`.

use clap::Args;
use serde_json::json;

use crate::context::Context;
use crate::error::{Exit, Result};
use crate::terminal::text;

#[derive(Args)]
pub struct Arguments {
    #[arg(help = super::WORKFLOW)]
    workflow: Option<String>,
    /// Remove only the entries of steps and elements that the workflow no longer has
    #[arg(long)]
    unused: bool,
}

pub async fn execute(arguments: Arguments, context: &Context) -> Result<Exit> {
    let (item, workflow) = (context.item().await?, context.workflow(arguments.workflow.as_deref()));
    if arguments.unused {
        let removed = item.prune_journal(workflow).await?;
        return context
            .answer(&json!({"removed": removed}), || format!("Removed {}.", text::count(removed, "unused file")));
    }
    let removed = item.reset_journal(workflow).await?;
    context.answer(&json!({"removed": removed}), || match removed {
        true => {
            "Removed the journal, so the next run executes every step. Outputs and saved files are kept.".to_owned()
        }
        false => "There is no journal to remove.".to_owned(),
    })
}
