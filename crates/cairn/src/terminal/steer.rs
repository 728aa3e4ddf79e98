//! What a steering plan puts before a person.

use cairn_runtime::{SteerPlan, StepReach};
use console::style;

use super::table::table;
use super::text;
use crate::context::Context;

/// The model's reasons, every diff in full, and the plan's reach.
pub fn plan(plan: &SteerPlan) -> String {
    let heading =
        format!("{} {}\n{}", style("Plan for:").bold(), text::line(&plan.instruction), text::plain(&plan.rationale));
    let diffs = plan.input_edits.iter().map(|edit| match &*edit.diff {
        "" => format!("{} is created, empty", text::line(edit.path.as_str())),
        changes => diff(changes),
    });
    let is_empty = plan.input_edits.is_empty() && plan.invalidate.is_empty();
    let nothing = is_empty.then(|| "It edits no file and names no step; it only continues the run.".to_owned());
    let reach = table(&["step", "would be", "why"], plan.reach.steps.iter().map(row));
    [heading].into_iter().chain(diffs).chain(nothing).chain([reach]).collect::<Vec<_>>().join("\n\n")
}

fn diff(changes: &str) -> String {
    let coloured = |line: &str| match line.chars().next() {
        Some('+') => style(line).green().to_string(),
        Some('-') => style(line).red().to_string(),
        _ => line.to_owned(),
    };
    text::plain(changes).lines().map(coloured).collect::<Vec<_>>().join("\n")
}

fn row(StepReach { step, rerun, kept, unknown, reason }: &StepReach) -> Vec<String> {
    let fate = |(count, fate): (&u64, &str)| match count {
        0 => None,
        _ if rerun + kept + unknown == 1 => Some(fate.to_owned()),
        _ => Some(format!("{count} {fate}")),
    };
    let fates: Vec<_> =
        [(rerun, "run"), (kept, "kept"), (unknown, "not known yet")].into_iter().filter_map(fate).collect();
    vec![text::line(step), fates.join(", "), text::line(reason.as_deref().unwrap_or_default())]
}

/// The commands that answer the plan.
pub fn ways_on(context: &Context, plan: &SteerPlan) -> String {
    let command = |answer| context.command(&format!("steer --{answer} --plan {}", plan.id));
    format!("\nContinue with one of\n  {}\n  {}", command("approve"), command("reject"))
}
