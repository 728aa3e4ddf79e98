//! Users and their tokens.

use axum::extract::{Path, State};
use axum::http::StatusCode;
use axum::response::NoContent;
use axum::{Extension, Json};
use cairn_runtime::{Actor, IssuedToken, Token, User, UserId};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::routes;

use super::Routes;
use crate::problem::Result;
use crate::server::App;

pub(super) fn routes() -> Routes {
    Routes::new()
        .routes(routes!(get_me))
        .routes(routes!(list_users, create_user))
        .routes(routes!(change_user))
        .routes(routes!(list_tokens, create_token))
        .routes(routes!(revoke_token))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Path)]
pub(super) struct UserPath {
    /// The user's name.
    #[param(value_type = String)]
    pub user: UserId,
}

/// Who the caller is.
#[utoipa::path(get, path = "/me", tag = "users", responses((status = OK, body = Actor)))]
async fn get_me(Extension(actor): Extension<Actor>) -> Json<Actor> {
    Json(actor)
}

#[derive(Serialize, ToSchema)]
struct Users {
    users: Vec<User>,
}

/// Every user. Anyone may ask, in order to share with them.
#[utoipa::path(get, path = "/users", tag = "users", responses((status = OK, body = Users)))]
async fn list_users(State(app): State<App>) -> Result<Json<Users>> {
    Ok(Json(Users { users: app.runtime.users().await? }))
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct NewUser {
    /// Letters, digits and `._-+@`. It is kept in lower case.
    name: String,
    /// An administrator manages users, and may see and change everything.
    #[serde(default)]
    admin: bool,
}

/// Adds a user. For administrators.
#[utoipa::path(post, path = "/users", tag = "users", responses((status = CREATED, body = Actor)))]
async fn create_user(
    State(app): State<App>,
    Extension(actor): Extension<Actor>,
    Json(new): Json<NewUser>,
) -> Result<(StatusCode, Json<Actor>)> {
    Ok((StatusCode::CREATED, Json(app.runtime.create_user(&actor, &new.name, new.admin).await?)))
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct UserChange {
    /// A disabled user can do nothing, and still appears in what they did.
    disabled: bool,
}

/// Disables a user, or enables them again. For administrators.
#[utoipa::path(patch, path = "/users/{user}", tag = "users", params(UserPath), responses((status = NO_CONTENT)))]
async fn change_user(
    State(app): State<App>,
    Extension(actor): Extension<Actor>,
    Path(UserPath { user }): Path<UserPath>,
    Json(change): Json<UserChange>,
) -> Result<NoContent> {
    app.runtime.set_user_disabled(&actor, &user, change.disabled).await?;
    Ok(NoContent)
}

#[derive(Serialize, ToSchema)]
struct Tokens {
    tokens: Vec<Token>,
}

/// A user's tokens, without their secrets. For that user and for administrators.
#[utoipa::path(get, path = "/users/{user}/tokens", tag = "users", params(UserPath),
    responses((status = OK, body = Tokens)))]
async fn list_tokens(
    State(app): State<App>,
    Extension(actor): Extension<Actor>,
    Path(UserPath { user }): Path<UserPath>,
) -> Result<Json<Tokens>> {
    Ok(Json(Tokens { tokens: app.runtime.tokens(&actor, &user).await? }))
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct NewToken {
    /// What it is for.
    #[serde(default)]
    label: String,
}

/// Makes a token. Its secret is shown this once.
#[utoipa::path(post, path = "/users/{user}/tokens", tag = "users", params(UserPath),
    responses((status = CREATED, body = IssuedToken)))]
async fn create_token(
    State(app): State<App>,
    Extension(actor): Extension<Actor>,
    Path(UserPath { user }): Path<UserPath>,
    Json(new): Json<NewToken>,
) -> Result<(StatusCode, Json<IssuedToken>)> {
    Ok((StatusCode::CREATED, Json(app.runtime.create_token(&actor, &user, &new.label).await?)))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Path)]
struct TokenPath {
    /// The user's name.
    #[param(value_type = String)]
    user: UserId,
    /// The token's id, which is not its secret.
    token: String,
}

/// Revokes a token.
#[utoipa::path(delete, path = "/users/{user}/tokens/{token}", tag = "users", params(TokenPath),
    responses((status = NO_CONTENT)))]
async fn revoke_token(
    State(app): State<App>,
    Extension(actor): Extension<Actor>,
    Path(TokenPath { user, token }): Path<TokenPath>,
) -> Result<NoContent> {
    app.runtime.revoke_token(&actor, &user, &token).await?;
    Ok(NoContent)
}
