//! `cairn demo`: the intake example, in a folder of its own.

mod uploads;

use std::cmp::Reverse;
use std::path::PathBuf;

use cairn_knowledge::{ErrorKind, Knowledge, Method, Search};
use cairn_language::{Plan, StepKind};
use cairn_runtime::{Actor, Page, TemplateError, Templates, WorkflowName};
use clap::Args;

pub use self::uploads::add_samples;
use super::{kb, run};
use crate::context::Context;
use crate::error::{Error, Exit, Result};
use crate::terminal::{print, tell, text};

const FOLDER: &str = "cairn-demo";
const WORKFLOW: &str = "intake";

#[derive(Args)]
pub struct Arguments {
    /// Your own files or folders, copied to cairn-demo/uploads in place of the samples
    files: Vec<PathBuf>,
}

pub async fn execute(arguments: Arguments, context: &Context) -> Result<Exit> {
    let originals: Vec<PathBuf> = arguments.files.iter().map(|file| context.folder().join(file)).collect();
    for (original, named) in originals.iter().zip(&arguments.files) {
        original.metadata().map_err(|cause| Error::at(named, cause))?;
    }
    let context = &if context.workspace()?.root().ends_with(FOLDER) { context.clone() } else { context.within(FOLDER) };
    std::fs::create_dir_all(context.folder()).map_err(|cause| Error::at(context.folder(), cause))?;
    let (workspace, apps, workflow) = (context.workspace()?, context.apps()?, WorkflowName::Id(WORKFLOW.to_owned()));
    match Templates::load(None)?.copy(WORKFLOW, &workspace, &apps.folder_environment()?, false) {
        Ok((path, _)) if !context.json() => {
            let folder = text::line(&context.folder().to_string_lossy());
            tell(format!("Working in {folder}: the documents are in uploads/, and the workflow is {path}.\n"));
        }
        Ok(_) | Err(TemplateError::Conflict(_)) => {}
        Err(error) => return Err(error.into()),
    }
    if originals.is_empty() { add_samples(&workspace) } else { uploads::add(&workspace, &originals) }?;

    let knowledge = context.runtime()?.knowledge();
    let collections = apps.inspect(&workspace, &workflow)?.plan.as_deref().map(collections).unwrap_or_default();
    for name in &collections {
        match knowledge.collection(&Actor::first(), name).await {
            Err(error) if error.kind() == ErrorKind::NotFound => {
                knowledge.create_collection(&Actor::first(), name).await
            }
            found => found,
        }?;
    }
    let exit = run::once(context, workflow).await?;
    if matches!(exit, Exit::Done | Exit::DoneWithFailures) && !context.json() {
        show_a_search(context, knowledge, &collections).await?;
    }
    Ok(exit)
}

/// The choices of the output `collection`. They are read from the copy, which its owner may have changed.
fn collections(plan: &Plan) -> Vec<String> {
    let choices = plan.walk().filter_map(|step| match &step.kind {
        StepKind::Agent(agent) => agent.outputs.as_ref()?.get("collection")?.allowed.as_ref(),
        _ => None,
    });
    choices.flatten().filter_map(|name| name.as_str().map(str::to_owned)).collect()
}

/// Looks for the newest document by the longest words of its digest. Keywords alone need no model to be loaded.
async fn show_a_search(context: &Context, knowledge: &Knowledge, collections: &[String]) -> Result<()> {
    let (mut newest, item) = (Vec::new(), context.item().await?.item().id.clone());
    for name in collections {
        let documents = knowledge.documents(&Actor::first(), name, &Page::default()).await?.into_iter();
        let own = documents.filter(|document| document.latest.source_item.as_ref() == Some(&item));
        newest.extend(own.map(|document| (name, document)));
    }
    let Some((collection, document)) = newest.into_iter().max_by_key(|(_, document)| document.latest.filed) else {
        return Ok(());
    };
    let about = document.latest.digest.unwrap_or(document.path);
    let mut words: Vec<&str> = about.split(|letter: char| !letter.is_alphanumeric()).collect();
    words.sort_by_key(|word| Reverse(word.len()));
    words.truncate(2);
    let query = words.join(" ");
    let search = Search { method: Method::Keyword, limit: 3, ..Search::new(Some(collection), &query) };
    let found = knowledge.search(&Actor::first(), &search).await?;
    let command = context.command(&format!("kb search {} {}", text::shell_word(collection), text::shell_word(&query)));
    let uploads = text::line(&context.folder().join("uploads").to_string_lossy());
    print(format_args!(
        "\n$ {command}\n{}\n\nEdit or add a file in {uploads} and run the demo again: only that one goes to the model.",
        kb::hits(&found.hits),
    ))
}
