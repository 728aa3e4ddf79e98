//! An item's workflows, their editor, and the templates.

use axum::Form;
use axum::extract::Query;
use cairn_language::{Diagnostic, Severity};
use cairn_runtime::{Definition, Manifest, Origin, Template};
use cairn_workspace::Fingerprint;
use maud::{Markup, html};
use serde::Deserialize;

use crate::answer::{Page, Result, Then};
use crate::text::{Text, fill};
use crate::view::icon::Icon;
use crate::view::layout::{ItemTab, Pace};
use crate::view::parts::{action, editor, hidden, list_card};
use crate::visit::ItemVisit;

const STARTER: &str = r#"{
  "title": "Summarise the uploads",
  "steps": [
    {
      "type": "map", "name": "summaries", "over": "uploads/**/*",
      "do": [
        {
          "type": "agent", "name": "summarise",
          "prompt": "Summarise this document in one sentence.", "attach": ["{item}"],
          "outputs": { "summary": "str" }
        }
      ]
    }
  ]
}
"#;

pub(super) async fn list(visit: ItemVisit) -> Result<Page> {
    let (text, link) = (visit.text, visit.link());
    let (workflows, templates) = tokio::try_join!(visit.item.workflows(), visit.item.templates())?;
    let edit = link.join("workflows").join("edit");
    let workflow = |Manifest { id, title, description, tag, origin, error, .. }: &Manifest| {
        html! {
            .grow.stack.tight {
                .row {
                    span.name { (title) }
                    span.badge { (if *origin == Origin::Profile { text.from_profile } else { text.from_item }) }
                    @if let Some(tag) = tag { span.badge.busy { (tag) } }
                }
                p.muted.small { code { (id) } @if let Some(description) = description { " · " (description) } }
                @if let Some(error) = error { p.notice.bad.small { (error) } }
            }
            a.button href=(edit.with("workflow", id)) { (text.edit) }
            @if error.is_none() { a.button.primary href=(link.join("preview").with("workflow", id)) { (Icon::Play) (text.run_ellipsis) } }
        }
    };
    let template = |Template { name, title, description, compatible, problems, .. }: &Template| {
        let is_taken = workflows.iter().any(|each| each.id == *name && each.origin == Origin::Workspace);
        html! {
            .grow.stack.tight {
                .row { span.name { (title) } @if !compatible { span.badge.warn { (text.incompatible) } } }
                @if let Some(description) = description { p.muted.small { (description) } }
                @if !compatible { .notice.warn.small { ul { @for problem in problems { li { (problem) } } } } }
            }
            (action(&link.join("workflows").join("copy"), &[("template", name)], html! {
                button name="overwrite" value=(is_taken) disabled[!compatible] data-confirm=[is_taken.then_some(text.confirm_overwrite)] { (text.copy) }
            }))
        }
    };
    let content = html! {
        (list_card("workflows", text.workflows, text.no_workflows, workflows.iter().map(workflow), html! { a.button href=(edit) { (text.new_workflow) } }))
        (super::triggers::card(&visit, &workflows).await?)
        (list_card("templates", text.templates, text.no_templates, templates.iter().map(template), html! {}))
    };
    Ok(visit.page(ItemTab::Workflows, Pace::Never, content))
}

#[derive(Deserialize)]
pub(super) struct Chosen {
    workflow: Option<String>,
}

pub(super) async fn edit(visit: ItemVisit, Query(Chosen { workflow }): Query<Chosen>) -> Result<Page> {
    let (text, address) = (visit.text, visit.link().join("workflows"));
    let Definition { source, version } = match &workflow {
        Some(id) => visit.item.definition(id).await?,
        None => Definition { source: STARTER.to_owned(), version: None },
    };
    let problems = visit.item.check_definition(workflow.as_deref().unwrap_or(UNNAMED), &source).await?;
    let content = html! {
        form.card method="post" action=(address.join("edit")) data-check=(address.join("check")) {
            header {
                @if let Some(id) = &workflow {
                    h2 { (id) } (hidden("workflow", id))
                } @else {
                    label.field.grow { (text.workflow_id) input name="workflow" required autofocus autocapitalize="off" pattern="[^\\/.][^\\/]*"; }
                }
                @if let Some(version) = version { (hidden("version", version)) }
            }
            .body.stack {
                @if workflow.is_some() && version.is_none() { p.notice.busy { (text.saves_a_copy) } }
                (editor(text.content, &source, gutter(&source, &problems)))
                (problem_list(text, &problems))
            }
            footer.row { button.primary { (text.save) } a.button href=(address) { (text.cancel) } }
        }
    };
    Ok(visit.page(ItemTab::Workflows, Pace::Never, content))
}

/// The id under which a new workflow is checked until it is given one.
const UNNAMED: &str = "workflow";

fn tone(problem: &Diagnostic) -> &'static str {
    if problem.severity == Severity::Error { "bad" } else { "warn" }
}

fn gutter(source: &str, problems: &[Diagnostic]) -> Markup {
    let mut lines = vec![None; source.split('\n').count()];
    for problem in problems.iter().rev() {
        lines.get_mut(problem.line.saturating_sub(1)).into_iter().for_each(|line| *line = Some(problem));
    }
    html! {
        .gutter #gutter aria-hidden="true" { @for (problem, number) in lines.into_iter().zip(1..) {
            @if let Some(problem) = problem { span.flagged.(tone(problem)) title=(problem.message) { (number) } } @else { span { (number) } }
        } }
    }
}

fn problem_list(text: &Text, problems: &[Diagnostic]) -> Markup {
    html! {
        .stack.tight #problems role="status" {
            @if problems.is_empty() { p.muted { span.mark.good { (Icon::Tick) } " " (text.no_problems) } }
            @for problem in problems {
                button.problem.bare type="button" data-line=(problem.line) {
                    span.badge.(tone(problem)) { (fill(text.line_number, &[&problem.line])) } span { (problem.message) }
                }
            }
        }
    }
}

#[derive(Deserialize)]
pub(super) struct Draft {
    workflow: String,
    content: String,
    version: Option<Fingerprint>,
}

pub(super) async fn check(visit: ItemVisit, Form(draft): Form<Draft>) -> Result<Then> {
    let id = if draft.workflow.is_empty() { UNNAMED } else { &draft.workflow };
    let problems = visit.item.check_definition(id, &draft.content).await?;
    Ok(Then::Show(html! { (gutter(&draft.content, &problems)) (problem_list(visit.text, &problems)) }))
}

/// A definition with problems is saved too, so that no work is lost. The list then says why it cannot run.
pub(super) async fn save(visit: ItemVisit, Form(draft): Form<Draft>) -> Result<Then> {
    visit.item.save_definition(draft.workflow.trim(), &draft.content, draft.version).await?;
    Ok(Then::Open(visit.link().join("workflows")))
}

#[derive(Deserialize)]
pub(super) struct Copied {
    template: String,
    overwrite: bool,
}

pub(super) async fn copy(visit: ItemVisit, Form(copied): Form<Copied>) -> Result<Then> {
    visit.item.copy_template(&copied.template, copied.overwrite).await?;
    Ok(Then::Refresh)
}
