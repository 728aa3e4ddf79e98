//! One run: its diagram, its question, the step that is open and its timeline.

use std::sync::Arc;

use axum::Form;
use axum::extract::{Path, Query, State as Shared};
use cairn_engine::PendingDecision;
use cairn_language::Plan;
use cairn_runtime::{Run, RunId, WorkflowName};
use jiff::Timestamp;
use maud::{Markup, html};
use serde::Deserialize;

use super::{detail, steer};
use crate::Site;
use crate::answer::{Page, Result, Then};
use crate::link::Link;
use crate::text::Text;
use crate::view::content::value;
use crate::view::diagram::Diagram;
use crate::view::icon::Icon;
use crate::view::layout::{ItemTab, Pace};
use crate::view::parts::{Window, action, duration, moment};
use crate::view::review::{self, Review};
use crate::view::state::State;
use crate::view::timeline::timeline;
use crate::visit::ItemVisit;

#[derive(Deserialize)]
pub(super) struct Named {
    pub run: RunId,
}

/// What is open on the page, and where each of its long lists begins.
#[derive(Deserialize, Default)]
#[serde(default)]
pub(super) struct Shown {
    pub step: Option<String>,
    pub key: Option<String>,
    pub only: Option<State>,
    pub find: String,
    pub from: usize,
    rows: usize,
    timeline: Option<usize>,
}

pub(super) async fn show(
    Shared(site): Shared<Site>,
    visit: ItemVisit,
    Path(Named { run: id }): Path<Named>,
    Query(shown): Query<Shown>,
) -> Result<Page> {
    let (text, page) = (visit.text, Link::run(visit.id(), &id));
    let run = visit.item.run(&id).await?;
    let (board, definition) = tokio::join!(site.boards.current(&visit.item, &id), definition(&visit, &run.workflow_id));
    let board = board?;
    let title = definition.as_ref().map_or(&run.workflow_id, |(plan, _)| &plan.title).clone();
    // A definition that was edited since may no longer have this run's steps; its phases are then the truer picture.
    let definition = definition.filter(|(_, names)| board.nodes.keys().all(|name| names.contains(name)));
    let diagram =
        Diagram { text, run: Some((&board, &page)), has_ended: run.status.has_ended(), chosen: shown.step.as_deref() };
    let diagram = match definition {
        Some((plan, names)) => diagram.of_plan(&plan, &names),
        None => diagram.of_phases(&run.progress.phases),
    };
    let detail = detail::card(&visit, &run, &board, &shown).await?;
    let question = match (&run.pending_steer, &run.pending_decision) {
        (Some(plan), _) => steer::card(text, &page, plan),
        (None, Some(pending)) => review_card(&visit, &run, pending, shown.rows).await?,
        (None, None) if run.progress.failures.is_empty() => html! {},
        (None, None) => review::failures(text, &page, &run.progress.failures),
    };
    let content = html! {
        (heading(text, &run, &title, &page))
        @if let Some(error) = &run.error { p.notice.bad #error { (error) } }
        (diagram)
        (detail)
        (question)
        .columns #history {
            (timeline(text, &run, &board.milestones, shown.timeline, &page))
            .stack {
                (facts(text, &run))
                @if run.pending_steer.is_none() { (steer::form(text, &page)) }
            }
        }
    };
    Ok(visit.page(ItemTab::Runs, Pace::live_if(run.status.is_executing()), content))
}

/// A workflow's definition as it is now, with its steps' names; none if it is code, or gone, or does not compile.
pub(super) async fn definition(visit: &ItemVisit, id: &str) -> Option<(Arc<Plan>, Vec<Arc<str>>)> {
    let plan = visit.item.plan(WorkflowName::Id(id.to_owned())).await.ok()??;
    let names = visit.item.journal_named(id).ok()?.names(&plan);
    Some((plan, names))
}

async fn review_card(visit: &ItemVisit, run: &Run, pending: &PendingDecision, from: usize) -> Result<Markup> {
    let window = Window::new(from, pending.rows.len());
    let outputs = window.of(pending.summary.as_array().into_iter().flatten()).filter_map(|value| value.as_str());
    let named = window.of(&pending.rows).map(|row| row.key.as_str()).chain(outputs);
    let files = visit.item.files_among(named.map(str::to_owned).collect()).await?;
    Ok(Review { text: visit.text, run, pending, window, files }.card())
}

fn heading(text: &Text, run: &Run, title: &str, page: &Link) -> Markup {
    html! {
        .row #heading {
            h2.heading { (title) }
            span.grow #status role="status" { (State::of_run(run).badge(text)) }
            @if run.status.has_ended() {
                a.button href=(Link::item(&run.item_id).join("preview").with("workflow", &run.workflow_id)) { (Icon::Play) (text.run_again) }
            } @else {
                (action(&page.join("stop"), &[], html! { button.danger { (Icon::Stop) (text.stop) } }))
            }
        }
    }
}

fn facts(text: &Text, run: &Run) -> Markup {
    let until = run.ended.or_else(|| run.status.is_executing().then(Timestamp::now));
    let took = until.and_then(|until| u64::try_from(until.duration_since(run.started).as_millis()).ok());
    html! {
        section.card #facts {
            header { h2 { (text.summary) } }
            dl.body.value {
                dt { (text.started) } dd { (moment(run.started)) " · " (run.captured_user) }
                @if let Some(took) = took { dt { (text.time) } dd { (duration(took)) } }
                dt { (text.steps) } dd { (text.steps_of(run)) }
                dt { (text.tokens) } dd { (text.usage(run.progress.usage)) }
                @if let Some(cost) = run.cost { dt { (text.cost) } dd { (format!("{cost:.4}")) } }
            }
            @if !run.result.is_null() { footer { details.fold { summary { (text.result) } (value(&run.result)) } } }
        }
    }
}

pub(super) async fn decide(
    visit: ItemVisit,
    Path(named): Path<Named>,
    Form(fields): Form<Vec<(String, String)>>,
) -> Result<Then> {
    visit.item.decide(&named.run, review::decision(fields)).await?;
    Ok(Then::Refresh)
}

pub(super) async fn stop(visit: ItemVisit, Path(named): Path<Named>) -> Result<Then> {
    visit.item.cancel(&named.run).await?;
    Ok(Then::Refresh)
}

#[derive(Deserialize)]
pub(super) struct Redone {
    step: String,
    key: Option<String>,
}

pub(super) async fn redo(visit: ItemVisit, Path(named): Path<Named>, Form(redone): Form<Redone>) -> Result<Then> {
    visit.item.redo(&named.run, &redone.step, redone.key.as_deref()).await?;
    Ok(Then::Refresh)
}
