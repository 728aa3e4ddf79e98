//! `cairn kb`: the knowledge base of the data folder, as its first user.

mod cards;
mod collections;
mod documents;
mod search;

use cairn_knowledge::Knowledge;
use cairn_runtime::{Actor, Page};
use clap::Subcommand;

pub use self::search::hits;
use crate::context::Context;
use crate::error::{Error, Exit, Result};
use crate::terminal::{prompt, text};

#[derive(Subcommand)]
pub enum Command {
    #[command(flatten)]
    Collections(collections::Command),
    /// Search a collection, by keywords and by meaning
    Search(search::Arguments),
    #[command(flatten)]
    Documents(documents::Command),
    #[command(flatten)]
    Cards(cards::Command),
}

/// What every `kb` command works with.
struct Session<'a> {
    context: &'a Context,
    knowledge: &'a Knowledge,
    user: &'a Actor,
}

pub async fn execute(command: Command, context: &Context) -> Result<Exit> {
    let session = Session { context, knowledge: context.runtime()?.knowledge(), user: &Actor::first() };
    match command {
        Command::Collections(command) => collections::execute(command, session).await,
        Command::Search(arguments) => search::execute(arguments, session).await,
        Command::Documents(command) => documents::execute(command, session).await,
        Command::Cards(command) => cards::execute(command, session).await,
    }
}

/// Every record of a paged list.
async fn every<T>(
    fetch: impl AsyncFn(&Page) -> cairn_knowledge::Result<Vec<T>>,
    id: impl Fn(&T) -> &String,
) -> Result<Vec<T>> {
    let mut records = Vec::new();
    loop {
        let page = fetch(&Page { before: records.last().map(&id).cloned(), limit: Some(Page::LARGEST) }).await?;
        if page.is_empty() {
            return Ok(records);
        }
        records.extend(page);
    }
}

/// Passes only if the person has agreed, by `--yes` or at the terminal, to lose `loss`.
async fn confirm(context: &Context, yes: bool, loss: &str) -> Result<()> {
    if yes {
        return Ok(());
    }
    if !context.may_ask() {
        return Err(Error::usage(format!("this would delete {loss} for good; add --yes to do so")));
    }
    let answer = prompt::read_line(&format!("Delete {} for good? [y/N] ", text::line(loss))).await;
    match answer.unwrap_or_default().trim().to_lowercase().as_str() {
        "y" | "yes" => Ok(()),
        _ => Err(Error::failed("nothing was deleted")),
    }
}
