//! `cairn plan`.

use cairn_engine::{Action, PlannedStep};
use clap::Args;
use indexmap::IndexMap;
use serde_json::json;

use crate::context::Context;
use crate::error::{Exit, Result};
use crate::terminal::live::Detail;
use crate::terminal::table::table;
use crate::terminal::text;

/// How many elements of one step are listed for one action.
const ELEMENTS: usize = 10;

#[derive(Args)]
pub struct Arguments {
    #[arg(help = super::WORKFLOW)]
    workflow: Option<String>,
}

pub async fn execute(arguments: Arguments, context: &Context) -> Result<Exit> {
    let steps = context.item().await?.preview(context.workflow(arguments.workflow.as_deref())).await?;
    context.answer(&json!({"steps": steps}), || {
        let listed = if context.detail() == Detail::Verbose { usize::MAX } else { ELEMENTS };
        let rows = groups(&steps).into_iter().flat_map(|group| rows(&group, listed));
        let count = |action| steps.iter().filter(|step| step.action == action).count();
        format!(
            "{}\n\n{} would run, {} would be reused, {} cannot be known yet.",
            table(&["action", "step", "key", "why"], rows),
            text::count(count(Action::Run), "step"),
            count(Action::Skip),
            count(Action::Unknown),
        )
    })
}

/// The elements of each step by action, in the order in which they first come.
fn groups(steps: &[PlannedStep]) -> Vec<Vec<&PlannedStep>> {
    let mut groups = IndexMap::<_, Vec<_>>::new();
    for step in steps {
        groups.entry((&step.step, word(step.action))).or_default().push(step);
    }
    groups.into_values().collect()
}

fn rows(group: &[&PlannedStep], listed: usize) -> Vec<Vec<String>> {
    let row = |step: &PlannedStep, key: &str, reason: &str| {
        [word(step.action), &step.step, if key == "main" { "" } else { key }, reason].map(str::to_owned).to_vec()
    };
    let mut rows: Vec<_> = group.iter().take(listed).map(|step| row(step, &step.key, &step.reason)).collect();
    if let Some(next) = group.get(listed) {
        rows.push(row(next, &text::count(group.len() - listed, "other"), "--verbose lists them"));
    }
    rows
}

fn word(action: Action) -> &'static str {
    match action {
        Action::Run => "run",
        Action::Skip => "reuse",
        Action::Unknown => "unknown",
    }
}
