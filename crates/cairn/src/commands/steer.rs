//! `cairn steer`.

use cairn_runtime::{ItemHandle, Page, Run, Status};
use clap::{ArgGroup, Args};

use crate::context::Context;
use crate::error::{Error, Exit, Result};
use crate::follow::{describe, follow};
use crate::terminal::{self, prompt, steer};

#[derive(Args)]
#[command(group(ArgGroup::new("request").required(true).args(["instruction", "approve", "reject"])))]
pub struct Arguments {
    /// What should be different; it replaces any plan that waits
    instruction: Option<String>,
    /// Apply the plan that waits, and continue the run
    #[arg(long)]
    approve: bool,
    /// Drop the plan that waits, and put the run back as it was
    #[arg(long)]
    reject: bool,
    /// Answer only if this is still the id of the plan that waits
    #[arg(long, value_name = "ID", conflicts_with = "instruction")]
    plan: Option<String>,
}

pub async fn execute(arguments: Arguments, context: &Context) -> Result<Exit> {
    let item = context.item().await?;
    let run = match item.active_run().await? {
        None => item.runs(Page { limit: Some(1), ..Page::default() }).await?.pop(),
        active => active,
    };
    let run = run.ok_or_else(|| Error::failed("nothing has run in this folder, so there is nothing to steer"))?;
    let Some(mut instruction) = arguments.instruction else {
        return confirm(context, &item, &run, arguments.approve, arguments.plan.as_deref()).await;
    };
    loop {
        let Some(run) = context.interrupt().run_until_cancelled(item.steer(&run.id, &instruction)).await else {
            return Ok(Exit::Stopped);
        };
        let run = run?;
        let Some(plan) = run.pending_steer.as_ref().filter(|_| context.may_ask()) else { return report(context, &run) };
        terminal::print(steer::plan(plan))?;
        prompt::discard_typed();
        terminal::tell("\nType approve, reject, another instruction, or nothing to decide later.");
        let line = context.interrupt().run_until_cancelled(prompt::read_line("> ")).await.flatten().unwrap_or_default();
        match line.trim().to_lowercase().as_str() {
            "" => return terminal::print(steer::ways_on(context, plan).trim_start()).map(|()| Exit::Waiting),
            "approve" | "a" | "yes" | "y" => return confirm(context, &item, &run, true, Some(&plan.id)).await,
            "reject" | "r" | "no" | "n" => return confirm(context, &item, &run, false, Some(&plan.id)).await,
            _ => instruction = line,
        }
    }
}

async fn confirm(context: &Context, item: &ItemHandle, run: &Run, approve: bool, plan: Option<&str>) -> Result<Exit> {
    let confirming = item.confirm_steer(&run.id, approve, plan);
    if approve { follow(context, item, confirming).await } else { report(context, &confirming.await?) }
}

fn report(context: &Context, run: &Run) -> Result<Exit> {
    context.answer(run, || describe(context, run, None))?;
    Ok(if run.status == Status::AwaitingHuman { Exit::Waiting } else { Exit::Done })
}
