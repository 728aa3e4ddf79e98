//! `cairn decide`.

use cairn_engine::DecisionRequest;
use clap::Args;

use crate::context::Context;
use crate::correction::correction;
use crate::error::{Error, Exit, Result};
use crate::follow::{active_run, follow};
use crate::terminal::steer;

#[derive(Args)]
pub struct Arguments {
    /// One of the gate's choices, such as approve, revise or reject
    choice: String,
    /// A note; with revise, what to change
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    input: Option<String>,
    /// Leave this element out of every later step
    #[arg(long, value_name = "KEY")]
    exclude: Vec<String>,
    /// Take back an element's exclusion
    #[arg(long, value_name = "KEY")]
    include: Vec<String>,
    /// Correct one field of an element
    #[arg(long, num_args = 2, value_names = ["KEY", "FIELD=VALUE"])]
    edit: Vec<String>,
    /// Approve only if this is still the digest of what waits
    #[arg(long)]
    digest: Option<String>,
}

pub async fn execute(arguments: Arguments, context: &Context) -> Result<Exit> {
    let Arguments { choice, input, exclude, include, edit, digest } = arguments;
    let item = context.item().await?;
    let run = active_run(&item, "there is nothing to decide").await?;
    if let Some(plan) = &run.pending_steer {
        return Err(Error::failed(format!("a steering plan must be answered first.{}", steer::ways_on(context, plan))));
    }
    let not_waiting = || Error::failed(format!("the run of `{}` is not waiting at a gate", run.workflow_id));
    let pending = run.pending_decision.as_ref().ok_or_else(not_waiting)?;
    // An empty list would take back the earlier exclusions.
    let exclude = Some(exclude).filter(|keys| !keys.is_empty());
    let mut request = DecisionRequest { choice, input, digest, exclude, include, ..DecisionRequest::default() };
    for [key, assignment] in edit.as_chunks().0 {
        let (field, value) = correction(pending, assignment).map_err(Error::usage)?;
        request.edits.entry(key.clone()).or_default().get_or_insert_default().insert(field, value);
    }
    follow(context, &item, item.decide(&run.id, request)).await
}
