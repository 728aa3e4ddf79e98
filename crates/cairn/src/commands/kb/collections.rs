//! Collections, and who may use them.

use cairn_knowledge::Role;
use clap::{Subcommand, ValueEnum};
use serde_json::json;

use super::{Session, confirm, documents};
use crate::error::{Exit, Result};
use crate::terminal::table::table;
use crate::terminal::text;

#[derive(Subcommand)]
pub enum Command {
    /// Make a collection
    Create { name: String },
    /// List the collections, or the documents of one
    List { collection: Option<String> },
    /// Rename a collection
    Rename { collection: String, new_name: String },
    /// Let a user of the server use a collection; without a user, list its members
    Share {
        collection: String,
        user: Option<String>,
        /// What they may do
        #[arg(long, default_value = "reader", requires = "user")]
        role: Access,
    },
    /// Delete a collection with its documents and cards
    Delete {
        collection: String,
        /// Do not ask first
        #[arg(long, short)]
        yes: bool,
    },
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Access {
    /// Search and read
    Reader,
    /// Also file and remove
    Editor,
    /// Nothing any more
    None,
}

pub async fn execute(command: Command, session: Session<'_>) -> Result<Exit> {
    let Session { context, knowledge, user } = session;
    match command {
        Command::Create { name } => {
            let made = knowledge.create_collection(user, &name).await?;
            context.answer(&made, || format!("Made the collection `{}`.", text::line(&made.name)))
        }
        Command::List { collection: Some(name) } => documents::list(&name, session).await,
        Command::List { collection: None } => {
            let all = knowledge.collections(user).await?;
            context.answer(&json!({"collections": all}), || {
                let rows = all.into_iter().map(|each| {
                    vec![each.name, each.documents.to_string(), each.cards.to_string(), each.owner.to_string()]
                });
                table(&["collection", "documents", "cards", "owner"], rows)
            })
        }
        Command::Rename { collection, new_name } => {
            let renamed = knowledge.rename_collection(user, &collection, &new_name).await?;
            context.answer(&renamed, || format!("It is now called `{}`.", text::line(&renamed.name)))
        }
        Command::Share { collection, user: member, role } => {
            if let Some(member) = member {
                let role = match role {
                    Access::Reader => Some(Role::Reader),
                    Access::Editor => Some(Role::Editor),
                    Access::None => None,
                };
                knowledge.share(user, &collection, &member.into(), role).await?;
            }
            let members = knowledge.members(user, &collection).await?;
            context.answer(&json!({"members": members}), || {
                table(
                    &["user", "role"],
                    members.iter().map(|member| vec![member.user.to_string(), text::word(member.role)]),
                )
            })
        }
        Command::Delete { collection, yes } => {
            let doomed = knowledge.collection(user, &collection).await?;
            let (documents, cards) = (text::count(doomed.documents, "document"), text::count(doomed.cards, "card"));
            let loss = format!("`{}` with {documents} and {cards}", doomed.name);
            confirm(context, yes || doomed.documents + doomed.cards == 0, &loss).await?;
            knowledge.delete_collection(user, &collection).await?;
            context.answer(&doomed, || format!("Deleted {}.", text::line(&loss)))
        }
    }
}
