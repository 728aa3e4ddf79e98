//! `cairn triggers`.

use cairn_runtime::{Firing, TriggerStatus, WorkflowName};
use clap::{Args, Subcommand};
use console::style;
use jiff::Timestamp;
use serde_json::json;

use crate::context::Context;
use crate::error::{Error, Exit, Result};
use crate::terminal::text;

const FIRINGS_SHOWN: usize = 5;

#[derive(Args)]
#[command(args_conflicts_with_subcommands = true)]
pub struct Arguments {
    #[command(subcommand)]
    change: Option<Change>,
    /// A file, or the id of .workflows/ID.json; by default all of the folder's
    workflow: Option<String>,
}

#[derive(Subcommand)]
enum Change {
    /// Have `cairn serve` start a workflow by its triggers, as you
    Arm {
        /// The id of .workflows/ID.json
        id: String,
    },
    /// Stop starting a workflow by its triggers
    Disarm {
        /// The id of .workflows/ID.json
        id: String,
    },
}

pub async fn execute(arguments: Arguments, context: &Context) -> Result<Exit> {
    let (item, now) = (context.item().await?, Timestamp::now());
    let triggers = match (arguments.change, arguments.workflow) {
        (Some(Change::Arm { id }), _) => item.arm(context.workflow(Some(&id)), now).await?,
        (Some(Change::Disarm { id }), _) if item.disarm(&id).await? == 0 => {
            return Err(Error::failed(format!("`{id}` is not armed here; see `{}`", context.command("triggers"))));
        }
        (Some(Change::Disarm { .. }), _) => item.triggers(None, now).await?,
        (None, Some(workflow)) => item.triggers(Some(context.workflow(Some(&workflow))), now).await?,
        (None, None) => {
            let mut triggers = item.triggers(None, now).await?;
            if let file @ WorkflowName::File(_) = context.workflow(None) {
                triggers.extend(item.triggers(Some(file), now).await?);
            }
            triggers
        }
    };
    context.answer(&json!({"triggers": triggers}), || {
        let mut parts: Vec<String> = triggers.iter().map(describe).collect();
        if triggers.is_empty() {
            parts.push("No workflow here has `triggers`.".to_owned());
        }
        if triggers.iter().any(|trigger| trigger.armed_by.is_some()) {
            parts.push(format!("Armed triggers fire while `{}` is running.", context.command("serve")));
        }
        if triggers.iter().any(|trigger| trigger.armed_by.is_none()) {
            let (arm, watch) = (context.command("triggers arm ID"), context.command("run WORKFLOW --watch"));
            parts.push(format!("A trigger that is not armed starts nothing. Use `{arm}` or `{watch}`."));
        }
        parts.join("\n\n")
    })
}

fn describe(trigger: &TriggerStatus) -> String {
    let state = match (&trigger.armed_by, &trigger.suspended) {
        (_, Some(reason)) => style(format!("suspended: {}", text::line(reason))).red(),
        (Some(user), None) => style(format!("armed, runs as {}", text::line(user.as_str()))).green(),
        (None, None) => style("not armed".to_owned()).yellow(),
    };
    let firings = trigger.firings.iter().take(FIRINGS_SHOWN).map(|firing| format!("\n  {}", fired(firing)));
    format!(
        "{} ({state})\n  {}{}",
        style(text::line(&trigger.workflow_id)).bold(),
        when(trigger),
        firings.collect::<String>()
    )
}

/// When a trigger fires.
pub fn when(trigger: &TriggerStatus) -> String {
    let next = (!trigger.next.is_empty()).then(|| format!("\n  Next: {}", trigger.next.join(", ")));
    text::line(&trigger.description) + &next.unwrap_or_default()
}

/// What a trigger did, in one line.
pub fn fired(Firing { time, cause, skipped, .. }: &Firing) -> String {
    let what = skipped.as_ref().map_or_else(|| format!("Started by {cause}"), |why| format!("Skipped {cause}: {why}"));
    format!("{}  {}", text::moment(*time), text::line(&what))
}
