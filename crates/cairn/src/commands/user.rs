//! `cairn user`. It works on the data folder, whether or not a server is running.

use cairn_runtime::{Actor, IssuedToken, Runtime, UserId};
use clap::Subcommand;
use serde_json::json;

use crate::context::Context;
use crate::error::{Exit, Result};
use crate::terminal::table::table;
use crate::terminal::tell_note;

#[derive(Subcommand)]
pub enum Command {
    /// Add a user, and print their first token
    Add {
        /// Letters, digits and ._-+@
        name: String,
        /// Let them manage users, and see and change everything
        #[arg(long)]
        admin: bool,
    },
    /// List the users
    List,
    /// Take all rights from a user, who still appears in what they did
    Disable { name: String },
    /// Give a disabled user their rights back
    Enable { name: String },
    /// Print a new token for a user
    Token {
        name: String,
        /// What it is for
        #[arg(long, default_value = "")]
        label: String,
    },
    /// List a user's tokens, without their secrets
    Tokens { name: String },
    /// Revoke a token at once
    Revoke {
        name: String,
        /// Its id, as `cairn user tokens` lists it
        id: String,
    },
}

pub async fn execute(command: Command, context: &Context) -> Result<Exit> {
    let (runtime, actor) = (context.runtime()?, &Actor::first());
    match command {
        Command::Add { name, admin } => {
            let user = runtime.create_user(actor, &name, admin).await?;
            show(&runtime.create_token(actor, &user.id, "first sign-in").await?, context)
        }
        Command::List => {
            let users = runtime.users().await?;
            let rows = users.iter().map(|user| {
                let role = if user.admin { "administrator" } else { "user" };
                vec![user.id.to_string(), if user.disabled { "disabled" } else { role }.to_owned()]
            });
            context.answer(&json!({"users": users}), || table(&["name", "rights"], rows))
        }
        Command::Disable { name } => set_disabled(runtime, &user(&name), true, context).await,
        Command::Enable { name } => set_disabled(runtime, &user(&name), false, context).await,
        Command::Token { name, label } => show(&runtime.create_token(actor, &user(&name), &label).await?, context),
        Command::Tokens { name } => {
            let tokens = runtime.tokens(actor, &user(&name)).await?;
            let rows = tokens.iter().map(|token| {
                let revoked = token.revoked.map(|at| format!("{at:.0}")).unwrap_or_default();
                vec![token.id.clone(), token.label.clone(), format!("{:.0}", token.created), revoked]
            });
            context.answer(&json!({"tokens": tokens}), || table(&["id", "label", "made", "revoked"], rows))
        }
        Command::Revoke { name, id } => {
            runtime.revoke_token(actor, &user(&name), &id).await?;
            context.answer(&json!({"revoked": id}), || format!("Revoked {id}."))
        }
    }
}

fn user(name: &str) -> UserId {
    name.to_ascii_lowercase().into()
}

/// The secret stands alone on standard output, so that a script can take it.
fn show(issued: &IssuedToken, context: &Context) -> Result<Exit> {
    context.answer(issued, || {
        tell_note(&format!("this token signs `{}` in, and is not shown again", issued.token.user));
        issued.secret.clone()
    })
}

async fn set_disabled(runtime: &Runtime, user: &UserId, disabled: bool, context: &Context) -> Result<Exit> {
    runtime.set_user_disabled(&Actor::first(), user, disabled).await?;
    let done = if disabled { "Disabled" } else { "Enabled" };
    context.answer(&json!({"id": user, "disabled": disabled}), || format!("{done} {user}."))
}
