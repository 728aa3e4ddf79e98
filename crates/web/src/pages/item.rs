//! An item's main page, and its settings.

use axum::Form;
use axum::extract::{Query, State as Shared};
use cairn_runtime::{ItemChange, Run, UserId};
use cairn_workspace::WorkspacePath;
use maud::{Markup, html};
use serde::Deserialize;

use super::{chat, file, newest, runs, tree};
use crate::Site;
use crate::answer::{Page, Result, Then};
use crate::link::Link;
use crate::view::icon::Icon;
use crate::view::layout::{ItemTab, Pace};
use crate::view::parts::{action, entry, list_card};
use crate::visit::ItemVisit;

#[derive(Deserialize)]
pub(super) struct Shown {
    /// The file or folder that is open.
    #[serde(default)]
    path: String,
    /// The first row of the table, or the first name of the folder.
    #[serde(default)]
    from: usize,
    /// The number of the message before which the conversation is shown.
    before: Option<u64>,
}

pub(super) async fn show(Shared(site): Shared<Site>, visit: ItemVisit, Query(shown): Query<Shown>) -> Result<Page> {
    let path = WorkspacePath::folder(&shown.path)?;
    let tree = tree::Tree::read(&visit, &path, shown.from).await?;
    let latest = visit.item.runs(newest(1)).await?.pop();
    let (pace, main) = if tree.has_file_open() {
        (Pace::Never, file::viewer(&visit, &path, shown.from).await?)
    } else {
        let turn = site.turns.of(visit.id());
        let pace = Pace::live_if(turn.is_under_way() || latest.as_ref().is_some_and(|run| run.status.is_executing()));
        (pace, chat::card(&visit, turn, latest.as_ref(), shown.before).await?)
    };
    let content = html! {
        (next_step(&visit, latest.as_ref()).await?)
        .columns.side-first { (tree.card(&visit)) (main) }
    };
    Ok(visit.page(ItemTab::Workspace, pace, content))
}

/// The run that is under way, or else the last one and the workflows that could be run now.
async fn next_step(visit: &ItemVisit, latest: Option<&Run>) -> Result<Markup> {
    let text = visit.text;
    let active = latest.filter(|run| !run.status.has_ended());
    let workflows = if active.is_some() { Vec::new() } else { visit.item.workflows().await? };
    Ok(html! {
        section.card.asking[active.is_some_and(|run| !run.status.is_executing())] #next { ul.list {
            @for workflow in &workflows {
                @let preview = visit.link().join("preview").with("workflow", &workflow.id);
                li {
                    (entry(&preview, &workflow.title, workflow.hint.as_deref().or(workflow.description.as_deref()).unwrap_or_default()))
                    a.button.primary href=(preview) { (Icon::Play) (text.run_ellipsis) }
                }
            }
            @if let Some(run) = latest { li {
                (runs::line(text, run, text.latest_run))
                @if active.is_some() {
                    a.button.primary href=(Link::run(visit.id(), &run.id)) { (if run.status.is_executing() { text.watch } else { text.review }) }
                }
            } }
            @if workflows.is_empty() && active.is_none() {
                li { span.grow.muted { (text.no_workflows) } a.button href=(visit.link().join("workflows")) { (text.templates) } }
            }
        } }
    })
}

pub(super) async fn settings(visit: ItemVisit) -> Result<Page> {
    let (text, item, link) = (visit.text, visit.item.item(), visit.link());
    let (sharing, users) = tokio::try_join!(visit.item.sharing(), visit.visit.runtime.users())?;
    let (address, members) = (link.join("settings"), link.join("members"));
    let is_watching = sharing.watchers.contains(&visit.visit.actor.id);
    let member = |user: &UserId| {
        html! {
            span.grow.name { (user) }
            @if *user == sharing.owner {
                span.badge { (text.owner) }
            } @else {
                (action(&members, &[("user", user.as_str()), ("member", "false")], html! { button.danger { (text.remove) } }))
            }
        }
    };
    let people: Vec<&UserId> = [&sharing.owner].into_iter().chain(&sharing.members).collect();
    let others: Vec<_> = users.iter().filter(|user| !user.disabled && !people.contains(&&user.id)).collect();
    let add = html! {
        @if others.is_empty() {
            a href=(Link::to("settings")) { (text.add_people_first) }
        } @else {
            form.row method="post" action=(members) {
                select.grow name="user" aria-label=(text.user) { @for user in others { option { (user.id) } } }
                button name="member" value="true" { (text.add) }
            }
        }
    };
    let content = html! {
        .columns {
            section.card { header { h2 { (text.settings) } } .body.stack {
                form.row method="post" action=(address) {
                    input name="title" value=(item.title) aria-label=(text.title) required;
                    button { (text.rename) }
                }
                form.row method="post" action=(address) {
                    @if sharing.owner != visit.visit.actor.id {
                        button name="watching" value=(!is_watching) { (if is_watching { text.stop_notifying } else { text.notify_me }) }
                    }
                    button name="closed" value=(!item.closed) { (if item.closed { text.reopen_item } else { text.close_item }) }
                    button.danger formaction=(link.join("delete")) data-confirm=(text.confirm_delete_item) { (text.delete_item) }
                }
            } }
            (list_card("members", text.members, "", people.iter().copied().map(member), add))
        }
    };
    Ok(visit.page(ItemTab::Settings, Pace::Never, content))
}

#[derive(Deserialize)]
pub(super) struct Change {
    title: Option<String>,
    closed: Option<bool>,
    watching: Option<bool>,
}

pub(super) async fn change(visit: ItemVisit, Form(Change { title, closed, watching }): Form<Change>) -> Result<Then> {
    match watching {
        Some(is_watching) => visit.item.set_watching(is_watching).await?,
        None => drop(visit.item.change(ItemChange { title, closed }).await?),
    }
    Ok(Then::Refresh)
}

#[derive(Deserialize)]
pub(super) struct Membership {
    user: UserId,
    member: bool,
}

pub(super) async fn share(visit: ItemVisit, Form(change): Form<Membership>) -> Result<Then> {
    visit.item.set_member(&change.user, change.member).await?;
    Ok(Then::Refresh)
}

pub(super) async fn delete(visit: ItemVisit) -> Result<Then> {
    visit.item.delete().await?;
    Ok(Then::Open(Link::home()))
}
