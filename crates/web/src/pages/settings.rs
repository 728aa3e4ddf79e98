//! My tokens, and the people who may sign in.

use axum::Form;
use cairn_runtime::{IssuedToken, Token, User, UserId};
use maud::{Markup, html};
use serde::Deserialize;

use crate::answer::{Page, Result, Then};
use crate::link::Link;
use crate::text::fill;
use crate::view::layout::{Pace, Section};
use crate::view::parts::{action, hidden, list_card, moment};
use crate::visit::Visit;

pub(super) async fn show(visit: Visit) -> Result<Page> {
    let Visit { runtime, actor, text } = &visit;
    let (tokens, users) = tokio::try_join!(runtime.tokens(actor, &actor.id), runtime.users())?;
    let (tokens_address, users_address) = (Link::to("settings/tokens"), Link::to("settings/users"));
    let token = |token: &Token| {
        html! {
            span.grow.name { (token.label) }
            (moment(token.created))
            (action(&tokens_address, &[("change", "revoke"), ("id", &token.id)], html! { button.danger data-confirm=(text.confirm_revoke) { (text.revoke) } }))
        }
    };
    let new_token = html! {
        form.row method="post" action=(tokens_address) {
            (hidden("user", &actor.id))
            input name="label" required aria-label=(text.token_label) placeholder=(text.token_label);
            button name="change" value="create" { (text.create_token) }
        }
    };
    let new_user = html! {
        @if actor.admin { form.row method="post" action=(users_address) {
            input name="user" required autocapitalize="off" aria-label=(text.user_name) placeholder=(text.user_name);
            label { input type="checkbox" name="admin"; " " (text.administrator) }
            button name="change" value="add" { (text.add) }
        } }
    };
    let in_force = tokens.iter().filter(|token| token.revoked.is_none());
    let content = html! {
        .row {
            h1.grow { (text.settings) }
            span.muted { (fill(text.signed_in_as, &[&actor.id])) }
            (action(&Link::to("sign-out"), &[], html! { button { (text.sign_out) } }))
        }
        div #issued hidden {}
        (list_card("tokens", text.my_tokens, text.no_tokens, in_force.map(token), new_token))
        (list_card("users", text.members, "", users.iter().map(|user| user_line(&visit, user)), new_user))
    };
    Ok(visit.page(Section::Settings, text.settings, Pace::Never, content))
}

fn user_line(Visit { actor, text, .. }: &Visit, user: &User) -> Markup {
    let name = ("user", user.id.as_str());
    let (change, label) = if user.disabled { ("enable", text.enable) } else { ("disable", text.disable) };
    html! {
        .grow.row {
            span.name { (user.id) }
            @if user.admin { span.badge.busy { (text.administrator) } }
            @if user.disabled { span.badge { (text.disabled) } }
        }
        @if actor.admin && actor.id != user.id {
            (action(&Link::to("settings/tokens"), &[("change", "create"), name, ("label", "sign-in")], html! { button { (text.create_token) } }))
            (action(&Link::to("settings/users"), &[("change", change), name], html! { button { (label) } }))
        }
    }
}

fn issued(visit: &Visit, issued: &IssuedToken) -> Then {
    Then::Show(html! {
        .notice.good.stack.tight #issued data-keep role="status" {
            p { (fill(visit.text.token_issued, &[&issued.token.user])) }
            pre { (issued.secret) }
        }
    })
}

#[derive(Deserialize)]
#[serde(tag = "change", rename_all = "snake_case")]
pub(super) enum TokenChange {
    Create { user: UserId, label: String },
    Revoke { id: String },
}

pub(super) async fn change_tokens(visit: Visit, Form(change): Form<TokenChange>) -> Result<Then> {
    let Visit { runtime, actor, .. } = &visit;
    Ok(match change {
        TokenChange::Create { user, label } => issued(&visit, &runtime.create_token(actor, &user, &label).await?),
        TokenChange::Revoke { id } => runtime.revoke_token(actor, &actor.id, &id).await.map(|()| Then::Refresh)?,
    })
}

#[derive(Deserialize)]
#[serde(tag = "change", rename_all = "snake_case")]
pub(super) enum UserChange {
    Add { user: String, admin: Option<String> },
    Enable { user: UserId },
    Disable { user: UserId },
}

pub(super) async fn change_users(visit: Visit, Form(change): Form<UserChange>) -> Result<Then> {
    let Visit { runtime, actor, .. } = &visit;
    match change {
        UserChange::Add { user, admin } => {
            let added = runtime.create_user(actor, user.trim(), admin.is_some()).await?;
            return Ok(issued(&visit, &runtime.create_token(actor, &added.id, "sign-in").await?));
        }
        UserChange::Enable { user } => runtime.set_user_disabled(actor, &user, false).await?,
        UserChange::Disable { user } => runtime.set_user_disabled(actor, &user, true).await?,
    }
    Ok(Then::Refresh)
}
