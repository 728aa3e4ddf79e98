//! The panel of an item's triggers.

use axum::Form;
use cairn_runtime::{Firing, TriggerStatus, WorkflowName};
use jiff::Timestamp;
use maud::{Markup, html};
use serde::Deserialize;

use crate::answer::{Result, Then};
use crate::link::Link;
use crate::text::fill;
use crate::view::parts::{action, list_card, moment};
use crate::visit::ItemVisit;

pub(super) async fn card(visit: &ItemVisit) -> Result<Markup> {
    let (text, triggers) = (visit.text, visit.item.triggers(None, Timestamp::now()).await?);
    let workflows = triggers.chunk_by(|one, other| one.workflow_id == other.workflow_id);
    Ok(list_card("triggers", text.triggers, text.no_triggers, workflows.map(|own| workflow(visit, own)), html! {}))
}

/// One workflow's triggers, which are armed together.
fn workflow(visit: &ItemVisit, triggers: &[TriggerStatus]) -> Markup {
    let (text, id) = (visit.text, triggers.first().map_or("", |first| &first.workflow_id));
    let can_arm = triggers.iter().any(|trigger| trigger.armed_by.is_none() || trigger.suspended.is_some());
    let can_disarm = triggers.iter().any(|trigger| trigger.armed_by.is_some());
    let change = |armed, button| action(&visit.link().join("triggers"), &[("workflow", id), ("armed", armed)], button);
    html! {
        .grow.stack.tight { span.name { (id) } @for each in triggers { (trigger(visit, each)) } }
        @if can_arm { (change("true", html! { button data-confirm=(text.confirm_arm) { (text.arm) } })) }
        @if can_disarm { (change("false", html! { button { (text.disarm) } })) }
    }
}

fn trigger(visit: &ItemVisit, trigger: &TriggerStatus) -> Markup {
    let text = visit.text;
    html! {
        .row {
            @match (&trigger.armed_by, &trigger.suspended) {
                (_, Some(_)) => span.badge.bad { (text.suspended) },
                (Some(user), None) => span.badge.good { (fill(text.armed_as, &[user])) },
                (None, None) => span.badge { (text.not_armed) },
            }
            span { (trigger.description) }
        }
        @if let Some(reason) = &trigger.suspended { p.notice.bad.small { (reason) } }
        @if !trigger.next.is_empty() {
            p.muted.small { (text.next_times) @for time in trigger.next.iter().flat_map(|time| time.parse()) { " · " (moment(time)) } }
        }
        @if let Some((latest, earlier)) = trigger.firings.split_first() {
            (firing(visit, latest))
            @if !earlier.is_empty() {
                details { summary.small { (text.earlier_firings) } @for each in earlier { (firing(visit, each)) } }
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
