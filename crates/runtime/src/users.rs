//! Users, their tokens and their notifications.

use cairn_store::notifications::{self, Notification};
use cairn_store::tokens::{self, Token};
use cairn_store::users::{self, User};
use cairn_store::{Actor, Page, Transaction, UserId, new_secret};
use serde::Serialize;
use utoipa::ToSchema;

use crate::{Result, Runtime, RuntimeError};

const LONGEST_NAME: usize = 128;
const SHORTEST_TOKEN: usize = 16;
/// Marks the token that the `token` setting gave, so that a new value ends the old one.
const CONFIGURED: &str = "CAIRN_TOKEN";

/// A new token. Its secret cannot be shown again.
#[derive(Clone, Serialize, ToSchema)]
pub struct IssuedToken {
    /// Its record.
    #[serde(flatten)]
    pub token: Token,
    /// What to send as the bearer.
    pub secret: String,
}

pub(crate) fn no_such_user(user: &UserId) -> RuntimeError {
    RuntimeError::NotFound(format!("there is no user `{user}`"))
}

fn require_admin(actor: &Actor) -> Result<()> {
    if actor.admin { Ok(()) } else { Err(RuntimeError::Forbidden("only an administrator may manage users".into())) }
}

fn require_self_or_admin(actor: &Actor, user: &UserId) -> Result<()> {
    if actor.id == *user { Ok(()) } else { require_admin(actor) }
}

/// Lower case only, so that two users can never be mistaken for each other.
fn checked_name(name: &str) -> Result<UserId> {
    let is_allowed = |byte: u8| byte.is_ascii_alphanumeric() || b"._-+@".contains(&byte);
    if name.len() > LONGEST_NAME
        || !name.starts_with(|first: char| first.is_ascii_alphanumeric())
        || !name.bytes().all(is_allowed)
    {
        return Err(RuntimeError::Invalid(format!(
            "a user's name is up to {LONGEST_NAME} letters, digits and `._-+@`, and begins with a letter or digit"
        )));
    }
    Ok(name.to_ascii_lowercase().into())
}

fn issue(transaction: &Transaction<'_>, user: &UserId, label: &str) -> Result<IssuedToken> {
    users::find(transaction, user)?.ok_or_else(|| no_such_user(user))?;
    let secret = format!("cairn_{}", new_secret());
    Ok(IssuedToken { token: tokens::create(transaction, user, label, &secret)?, secret })
}

impl Runtime {
    /// Whom a bearer token signs in.
    pub async fn authenticate(&self, secret: &str) -> Result<Option<Actor>> {
        let secret = secret.to_owned();
        Ok(self.database().read(move |connection| tokens::authenticate(connection, &secret)).await?)
    }

    /// The rights of a user whom something else, such as a reverse proxy, has identified; none if unknown or disabled.
    pub async fn actor(&self, name: &str) -> Result<Option<Actor>> {
        let Ok(user) = checked_name(name) else { return Ok(None) };
        Ok(self.database().read(move |connection| users::actor(connection, &user)).await?)
    }

    /// Makes sure that the first user can sign in: by the `token` setting, or else by an earlier token, or else by a
    /// new one, which it gives. A token that the setting gave earlier and no longer gives is revoked.
    pub async fn ensure_first_token(&self) -> Result<Option<IssuedToken>> {
        let configured = self.settings().token.clone();
        if configured.as_ref().is_some_and(|secret| secret.len() < SHORTEST_TOKEN) {
            return Err(RuntimeError::Invalid(format!("CAIRN_TOKEN must have {SHORTEST_TOKEN} characters or more")));
        }
        let ensured = self.database().write(move |transaction| {
            let user = Actor::first().id;
            let known = configured.as_ref().map(|secret| tokens::find(transaction, secret)).transpose()?.flatten();
            let (given, others): (Vec<_>, Vec<_>) = tokens::list(transaction, &user)?
                .into_iter()
                .filter(|token| token.revoked.is_none() && Some(token) != known.as_ref())
                .partition(|token| token.label == CONFIGURED);
            given.iter().try_for_each(|token| tokens::forget(transaction, &token.id))?;
            match (configured, known) {
                (Some(secret), None) => Ok(tokens::create(transaction, &user, CONFIGURED, &secret).map(|_| None)?),
                (Some(_), Some(Token { revoked: Some(_), .. })) => {
                    Err(RuntimeError::Invalid("CAIRN_TOKEN was revoked; set another, or none".into()))
                }
                (None, _) if others.is_empty() => issue(transaction, &user, "first sign-in").map(Some),
                _ => Ok(None),
            }
        });
        ensured.await
    }

    /// Every user. Anyone may ask, in order to share with them.
    pub async fn users(&self) -> Result<Vec<User>> {
        Ok(self.database().read(users::list).await?)
    }

    /// Adds a user.
    pub async fn create_user(&self, actor: &Actor, name: &str, admin: bool) -> Result<Actor> {
        require_admin(actor)?;
        let user = Actor { id: checked_name(name)?, admin };
        let created = self.database().write_durably(move |transaction| match users::create(transaction, &user)? {
            true => Ok(user),
            false => Err(RuntimeError::Conflict(format!("there is already a user `{}`", user.id))),
        });
        created.await
    }

    /// Takes all rights from a user, or gives them back. Their runs fail when next resumed.
    pub async fn set_user_disabled(&self, actor: &Actor, user: &UserId, disabled: bool) -> Result<()> {
        require_admin(actor)?;
        if *user == Actor::first().id {
            return Err(RuntimeError::Invalid(format!("`{user}` cannot be disabled; revoke its tokens instead")));
        }
        let user = user.clone();
        let changed = self.database().write_durably(move |transaction| {
            users::set_disabled(transaction, &user, disabled)?.then_some(()).ok_or_else(|| no_such_user(&user))
        });
        changed.await
    }

    /// Makes a token for oneself or, as an administrator, for anyone.
    pub async fn create_token(&self, actor: &Actor, user: &UserId, label: &str) -> Result<IssuedToken> {
        require_self_or_admin(actor, user)?;
        if label == CONFIGURED || label.chars().count() > LONGEST_NAME || label.contains(char::is_control) {
            return Err(RuntimeError::Invalid(format!(
                "a label is one line of {LONGEST_NAME} characters at most, and not `{CONFIGURED}`"
            )));
        }
        let (user, label) = (user.clone(), label.to_owned());
        self.database().write_durably(move |transaction| issue(transaction, &user, &label)).await
    }

    /// A user's tokens, without their secrets.
    pub async fn tokens(&self, actor: &Actor, user: &UserId) -> Result<Vec<Token>> {
        require_self_or_admin(actor, user)?;
        let user = user.clone();
        Ok(self.database().read(move |connection| tokens::list(connection, &user)).await?)
    }

    /// Revokes a token.
    pub async fn revoke_token(&self, actor: &Actor, user: &UserId, id: &str) -> Result<()> {
        require_self_or_admin(actor, user)?;
        let (user, id) = (user.clone(), id.to_owned());
        let revoked =
            self.database().write_durably(move |transaction| match tokens::revoke(transaction, &user, &id)? {
                true => Ok(()),
                false => Err(RuntimeError::NotFound(format!("`{user}` has no token `{id}` in force"))),
            });
        revoked.await
    }

    /// The user's notifications, newest first.
    pub async fn notifications(&self, actor: &Actor, page: Page) -> Result<Vec<Notification>> {
        let user = actor.id.clone();
        Ok(self.database().read(move |connection| notifications::list(connection, &user, &page)).await?)
    }

    /// Marks one of the user's notifications as read, or all of them.
    pub async fn mark_seen(&self, actor: &Actor, id: Option<&str>) -> Result<()> {
        let (user, id) = (actor.id.clone(), id.map(str::to_owned));
        let marked = self.database().write(move |transaction| {
            match (notifications::mark_seen(transaction, &user, id.as_deref())?, id) {
                (0, Some(id)) => Err(RuntimeError::NotFound(format!("there is no notification `{id}`"))),
                _ => Ok(()),
            }
        });
        marked.await
    }
}
