//! `cairn check`.

use cairn_language::Severity;
use cairn_runtime::{Inspection, WorkflowName};
use cairn_workspace::Glob;
use clap::Args;
use serde_json::json;

use crate::context::Context;
use crate::error::{Error, Exit, Result};
use crate::problems;
use crate::terminal::text;

/// Where a folder keeps definitions, besides `.workflows/`. Any deeper one may be a profile's, with other ceilings.
const NEARBY: [&str; 2] = ["workflow.json", "*/workflow.json"];

#[derive(Args)]
pub struct Arguments {
    /// Files or ids; by default .workflows/*.json, workflow.json here and one folder down, and the apps' profiles
    workflows: Vec<String>,
    /// Count warnings as errors
    #[arg(long)]
    strict: bool,
}

pub fn execute(arguments: Arguments, context: &Context) -> Result<Exit> {
    let mut inspections = inspect(&arguments.workflows, context)?;
    if arguments.strict {
        let problems = inspections.iter_mut().flat_map(|inspection| &mut inspection.problems);
        problems.for_each(|problem| problem.severity = Severity::Error);
    }
    let [errors, warnings] =
        [Severity::Error, Severity::Warning].map(|severity| problems::count(&inspections, severity));
    if !context.json() {
        problems::tell(&inspections);
    }
    context.answer(&json!({"problems": problems::json(&inspections)}), || {
        let found = match (errors, warnings) {
            (0, 0) => "no problems".to_owned(),
            _ => format!("{}, {}", text::count(errors, "error"), text::count(warnings, "warning")),
        };
        format!("Checked {}: {found}.", text::count(inspections.len(), "workflow"))
    })?;
    Ok(if errors > 0 { Exit::Usage } else { Exit::Done })
}

fn inspect(named: &[String], context: &Context) -> Result<Vec<Inspection>> {
    let (apps, workspace) = (context.apps()?, context.workspace()?);
    if !named.is_empty() {
        return named.iter().map(|name| Ok(apps.inspect(&workspace, &context.workflow(Some(name)))?)).collect();
    }
    let mut inspections = apps.inspect_own(&workspace)?;
    for pattern in NEARBY {
        for file in Glob::new(pattern).map_err(Error::failed)?.find(&workspace)? {
            inspections.push(apps.inspect(&workspace, &WorkflowName::File(workspace.root().join(file.as_str())))?);
        }
    }
    inspections.extend(apps.inspect_profiles()?);
    if inspections.is_empty() {
        return Err(Error::usage(format!(
            "there is no workflow in sight; `{}` makes one",
            context.command("new NAME")
        )));
    }
    Ok(inspections)
}
