//! What a run would do and why, and the button that starts it.

use axum::Form;
use axum::extract::Query;
use cairn_engine::{Action, PlannedStep};
use cairn_runtime::{ErrorKind, StartRequest, WorkflowName};
use maud::{Markup, html};
use serde::Deserialize;

use crate::answer::{Page, Result, Then};
use crate::link::Link;
use crate::text::{Text, fill};
use crate::view::diagram::Diagram;
use crate::view::icon::Icon;
use crate::view::layout::{ItemTab, Pace};
use crate::view::parts::{Window, action};
use crate::visit::ItemVisit;

#[derive(Deserialize)]
pub(super) struct Chosen {
    workflow: String,
    #[serde(default)]
    from: usize,
}

pub(super) async fn show(visit: ItemVisit, Query(Chosen { workflow: id, from }): Query<Chosen>) -> Result<Page> {
    let (text, link) = (visit.text, visit.link());
    let planned = match visit.item.preview(WorkflowName::Id(id.clone())).await {
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::Internal) => return Err(error.into()),
        planned => planned,
    };
    let manifest = visit.item.workflows().await?.into_iter().find(|manifest| manifest.id == id);
    let diagram = Diagram { text, run: None, has_ended: false, chosen: None };
    let content = html! {
        .row {
            .grow {
                h2.heading { (manifest.as_ref().map_or(&id, |manifest| &manifest.title)) }
                p.muted { (manifest.as_ref().and_then(|manifest| manifest.description.as_deref()).unwrap_or_default()) }
            }
            (action(&link.join("runs"), &[("workflow", &id)], html! { button.primary { (Icon::Play) (text.start_run) } }))
        }
        @if let Some(hint) = manifest.as_ref().and_then(|manifest| manifest.hint.as_ref()) { p.notice.busy { (hint) } }
        @match super::run::definition(&visit, &id).await {
            Some((plan, names)) => (diagram.of_plan(&plan, &names)),
            None => (diagram.of_declared(manifest.as_ref().map(|manifest| &manifest.phases[..]).unwrap_or_default())),
        }
        @match planned {
            Ok(steps) => (table(text, steps, from, &link.join("preview").with("workflow", &id))),
            Err(error) => p.notice.bad { (error) },
        }
    };
    Ok(visit.page(ItemTab::Runs, Pace::Never, content))
}

fn table(text: &Text, mut steps: Vec<PlannedStep>, from: usize, page: &Link) -> Markup {
    let look = |action| match action {
        Action::Run => ("busy", text.will_run),
        Action::Unknown => ("quiet", text.may_run),
        Action::Skip => ("good", text.kept),
    };
    // What is kept comes last: among thousands of elements, the few that will run are the news.
    steps.sort_by_key(|step| step.action == Action::Skip);
    let count = |action| steps.iter().filter(|step| step.action == action).count();
    let window = Window::new(from, steps.len());
    html! {
        section.card #preview {
            header {
                h2 { (text.what_will_run) }
                span.muted { (fill(text.preview_summary, &[&count(Action::Run), &count(Action::Unknown), &count(Action::Skip)])) }
            }
            ul.list { @for step in window.of(&steps) { li {
                .grow {
                    span.name { (step.step) @if !["main", "*"].contains(&&*step.key) { span.muted { " · " (step.key) } } }
                    p.muted.small { (step.reason) }
                }
                @let (tone, label) = look(step.action);
                span.badge.(tone) { (label) }
            } } }
            (window.footer(text, |from| page.with("from", from)))
        }
    }
}

pub(super) async fn start(visit: ItemVisit, Form(chosen): Form<Chosen>) -> Result<Then> {
    let run = visit
        .item
        .start(StartRequest { workflow: WorkflowName::Id(chosen.workflow), ..StartRequest::default() })
        .await?;
    Ok(Then::Open(Link::run(visit.id(), &run.id)))
}
