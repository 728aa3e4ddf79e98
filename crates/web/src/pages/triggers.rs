//! The panel of an item's triggers.

use axum::Form;
use cairn_runtime::{Firing, Manifest, TriggerStatus, WorkflowName};
use jiff::Timestamp;
use maud::{Markup, html};
use serde::Deserialize;

use crate::answer::{Result, Then};
use crate::link::Link;
use crate::text::{Text, fill};
use crate::view::parts::{action, list_card, moment};
use crate::visit::ItemVisit;

pub(super) async fn card(visit: &ItemVisit, manifests: &[Manifest]) -> Result<Markup> {
    let (text, triggers) = (visit.text, visit.item.triggers(None, Timestamp::now()).await?);
    let workflows = triggers.chunk_by(|one, other| one.workflow_id == other.workflow_id);
    let entries = workflows.map(|own| workflow(visit, manifests, own));
    Ok(list_card("triggers", text.triggers, text.no_triggers, entries, html! {}))
}

/// One workflow's triggers, which are armed together.
fn workflow(visit: &ItemVisit, manifests: &[Manifest], triggers: &[TriggerStatus]) -> Markup {
    let (text, id) = (visit.text, triggers.first().map_or("", |first| &first.workflow_id));
    let title = manifests.iter().find(|manifest| manifest.id == id).map_or(id, |manifest| &manifest.title);
    let can_arm = triggers.iter().any(|trigger| trigger.armed_by.is_none() || trigger.suspended.is_some());
    let can_disarm = triggers.iter().any(|trigger| trigger.armed_by.is_some());
    let change = |armed, button| action(&visit.link().join("triggers"), &[("workflow", id), ("armed", armed)], button);
    // They differ only when one was added after the others were armed.
    let are_alike = triggers.windows(2).all(|two| badge(text, &two[0]).0 == badge(text, &two[1]).0);
    html! {
        .grow.stack.tight {
            .row {
                .row.grow { span.name { (title) } @if let Some(first) = triggers.first().filter(|_| are_alike) { (badge(text, first)) } }
                @if can_arm { (change("true", html! { button data-confirm=(text.confirm_arm) { (text.arm) } })) }
                @if can_disarm { (change("false", html! { button { (text.disarm) } })) }
            }
            @for each in triggers { .trigger { (trigger(visit, each, !are_alike)) } }
        }
    }
}

fn badge(text: &Text, trigger: &TriggerStatus) -> Markup {
    html! {
        @match (&trigger.armed_by, &trigger.suspended) {
            (_, Some(_)) => span.badge.bad { (text.suspended) },
            (Some(user), None) => span.badge.good { (fill(text.armed_as, &[user])) },
            (None, None) => span.badge { (text.not_armed) },
        }
    }
}

fn trigger(visit: &ItemVisit, trigger: &TriggerStatus, has_badge: bool) -> Markup {
    let text = visit.text;
    let is_live = trigger.armed_by.is_some() && trigger.suspended.is_none();
    html! {
        p {
            @for (number, part) in trigger.description.split('`').enumerate() {
                @if number % 2 == 0 { (part) } @else { code { (part) } }
            }
            @if has_badge { " " (badge(text, trigger)) }
        }
        @if let Some(reason) = &trigger.suspended { p.notice.bad.small { (reason) } }
        @if !trigger.next.is_empty() {
            p.muted.small { (if is_live { text.next_times } else { text.times_if_armed }) @for time in trigger.next.iter().flat_map(|time| time.parse()) { " · " (moment(time)) } }
        }
        @if let Some((latest, earlier)) = trigger.firings.split_first() {
            (firing(visit, latest))
            @if !earlier.is_empty() {
                details.fold { summary { (text.earlier_firings) } @for each in earlier { (firing(visit, each)) } }
            }
        }
    }
}

fn firing(visit: &ItemVisit, Firing { time, cause, run_id, skipped }: &Firing) -> Markup {
    html! {
        p.muted.small {
            (moment(*time)) " · "
            @if let Some(run) = run_id { a href=(Link::run(visit.id(), run)) { (cause) } } @else { (cause) }
            @if let Some(reason) = skipped { " " span.badge.warn { (visit.text.skipped) } " " (reason) }
        }
    }
}

#[derive(Deserialize)]
pub(super) struct Arming {
    workflow: String,
    armed: bool,
}

pub(super) async fn change(visit: ItemVisit, Form(Arming { workflow, armed }): Form<Arming>) -> Result<Then> {
    if armed {
        visit.item.arm(WorkflowName::Id(workflow), Timestamp::now()).await?;
    } else {
        visit.item.disarm(&workflow).await?;
    }
    Ok(Then::Refresh)
}
