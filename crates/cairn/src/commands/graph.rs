//! `cairn graph`.

use clap::Args;
use serde_json::json;

use crate::context::Context;
use crate::error::{Error, Exit, Result};
use crate::terminal::text;

#[derive(Args)]
pub struct Arguments {
    #[arg(help = super::WORKFLOW)]
    workflow: Option<String>,
}

pub fn execute(arguments: Arguments, context: &Context) -> Result<Exit> {
    let inspection =
        context.apps()?.inspect(&context.workspace()?, &context.workflow(arguments.workflow.as_deref()))?;
    let diagram = match &inspection.plan {
        Some(plan) => plan.mermaid(),
        None if inspection.problems.is_empty() => {
            return Err(Error::usage("a workflow written as code has no diagram"));
        }
        None => return Err(Error::Definition(Box::new(inspection))),
    };
    context.answer(&json!({"mermaid": diagram}), || text::plain(diagram.trim_end()).into_owned())
}
