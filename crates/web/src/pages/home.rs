//! What is waiting for me, what happened lately, and a new item.

use std::collections::HashMap;
use std::collections::hash_map::Entry;

use axum::Form;
use axum::extract::Query;
use cairn_runtime::{Item, ItemId, Notification, Run, Status};
use maud::{Markup, html};
use serde::Deserialize;

use super::{Before, newest, runs};
use crate::answer::{Page, Result, Then};
use crate::link::Link;
use crate::text::Text;
use crate::view::layout::{Pace, Section};
use crate::view::parts::{action, entry, list_card, moment, more};
use crate::view::state::State;
use crate::visit::Visit;

const RECENT: u32 = 8;

pub(super) async fn show(visit: Visit) -> Result<Page> {
    let Visit { runtime, actor, text } = &visit;
    let (waiting, recent, items, notifications) = tokio::try_join!(
        runtime.runs(actor, Some(Status::AwaitingHuman), newest(50)),
        runtime.runs(actor, None, newest(RECENT)),
        runtime.items(actor, None, newest(RECENT)),
        runtime.notifications(actor, newest(RECENT)),
    )?;
    let mut titles: HashMap<&ItemId, String> =
        items.iter().map(|item| (&item.id, text.title_of(item).to_owned())).collect();
    for run in waiting.iter().chain(&recent) {
        if let Entry::Vacant(title) = titles.entry(&run.item_id) {
            title.insert(text.title_of(runtime.item(actor, &run.item_id).await?.item()).to_owned());
        }
    }
    let question = |run: &Run| {
        let link = Link::run(&run.item_id, &run.id);
        let title =
            run.pending_decision.as_ref().filter(|_| run.pending_steer.is_none()).map(|pending| pending.title.as_str());
        html! {
            (State::Waiting.mark(text))
            (entry(&link, title.unwrap_or(text.steer_plan), format!("{} · {}", titles[&run.item_id], run.workflow_id)))
            a.button.primary href=(link) { (text.review) }
        }
    };
    let all_items = html! { @if items.len() == RECENT as usize { a href=(Link::to("items")) { (text.show_more) } } };
    let mark_all = html! {
        @if notifications.iter().any(|each| !each.seen) { (action(&Link::to("notifications"), &[], html! { button { (text.mark_all_read) } })) }
    };
    let content = html! {
        h1 { (text.home) }
        .columns {
            .stack {
                (list_card("waiting", text.waiting_for_you, text.nothing_waiting, waiting.iter().map(question), html! {}))
                (list_card("items", text.recent_items, text.no_items, items.iter().map(|item| item_line(text, item)), all_items))
                (list_card("runs", text.recent_runs, text.no_runs_anywhere, recent.iter().map(|run| runs::line(text, run, &titles[&run.item_id])), html! {}))
            }
            .stack {
                (new_item(&visit)?)
                (list_card("notifications", text.notifications, text.no_notifications, notifications.iter().map(|each| notification(text, each)), mark_all))
            }
        }
    };
    Ok(visit.page(Section::Home, text.home, Pace::Resting, content))
}

pub(super) async fn items(visit: Visit, Query(before): Query<Before>) -> Result<Page> {
    let (text, page) = (visit.text, before.page());
    let items = visit.runtime.items(&visit.actor, None, page.clone()).await?;
    let foot = more(text, &Link::to("items"), &page, items.iter().map(|item| item.id.as_str()));
    let list =
        list_card("items", text.recent_items, text.no_items, items.iter().map(|item| item_line(text, item)), foot);
    Ok(visit.page(Section::Home, text.items, Pace::Never, html! { h1 { (text.items) } (list) }))
}

fn item_line(text: &Text, item: &Item) -> Markup {
    html! {
        (entry(&Link::item(&item.id), text.title_of(item), format!("{} / {} · {}", item.app, item.profile, item.owner)))
        @if item.closed { span.badge { (text.closed) } }
        (moment(item.updated))
    }
}

fn notification(text: &Text, notification: &Notification) -> Markup {
    let Notification { title, body, item_id, run_id, created, seen, .. } = notification;
    let link =
        item_id.as_ref().map(|item| run_id.as_ref().map_or_else(|| Link::item(item), |run| Link::run(item, run)));
    html! {
        .grow {
            @if let Some(link) = link { a.name href=(link) { (title) } } @else { span.name { (title) } }
            p.muted.small.plain { (body) }
            (moment(*created))
        }
        @if !seen { span.badge.busy { (text.new) } }
    }
}

fn new_item(visit: &Visit) -> Result<Markup> {
    let (text, apps) = (visit.text, visit.runtime.apps());
    let listing = apps.list()?;
    let (mut offered, mut broken) = (Vec::new(), listing.broken);
    for app in listing.apps {
        let profiles = apps.profiles(&app.slug)?;
        broken.extend(profiles.broken);
        offered.push((app, profiles.profiles));
    }
    Ok(html! {
        form.card #new-item method="post" action=(Link::to("items")) {
            header { h2 { (text.new_item) } }
            .body.stack {
                label.field { (text.title) input name="title" required maxlength="500" autocomplete="off" placeholder=(text.title_example); }
                label.field { (text.profile) select name="profile" required {
                    @for (app, profiles) in &offered { optgroup label=(app.title) {
                        @for profile in profiles { option value={ (app.slug) "/" (profile.name) } {
                            (if profiles.len() == 1 && profile.title == profile.name { &app.title } else { &profile.title })
                        } }
                    } }
                } }
                button.primary { (text.create_item) }
                @for each in broken.iter().filter(|_| visit.actor.admin) { p.notice.bad.small { (each.name) ": " (each.error) } }
            }
        }
    })
}

#[derive(Deserialize)]
pub(super) struct NewItem {
    title: String,
    /// `app/profile`.
    profile: String,
}

pub(super) async fn create_item(visit: Visit, Form(new): Form<NewItem>) -> Result<Then> {
    let (app, profile) =
        new.profile.split_once('/').map_or((&*new.profile, None), |(app, profile)| (app, Some(profile)));
    let item = visit.runtime.create_item(&visit.actor, app, profile, &new.title).await?;
    Ok(Then::Open(Link::item(&item.item().id)))
}

pub(super) async fn mark_seen(visit: Visit) -> Result<Then> {
    visit.runtime.mark_seen(&visit.actor, None).await?;
    Ok(Then::Refresh)
}
