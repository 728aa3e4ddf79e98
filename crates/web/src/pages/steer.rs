//! Redirecting a run in words, and reviewing the plan that results.

use axum::Form;
use axum::extract::Path;
use cairn_runtime::{SteerPlan, StepReach};
use maud::{Markup, html};
use serde::Deserialize;

use super::chat::Words;
use super::run::Named;
use crate::answer::{Result, Then};
use crate::link::Link;
use crate::text::Text;
use crate::view::content::diff;
use crate::view::markdown::markdown;
use crate::view::parts::hidden;
use crate::view::state::State;
use crate::visit::ItemVisit;

type KeyCount = fn(&StepReach) -> u64;

fn instruction_box(text: &Text, page: &Link, label: &str) -> Markup {
    html! {
        form.stack.tight method="post" action=(page.join("steer")) {
            textarea.grows name="content" rows="2" required aria-label=(text.instruction) placeholder=(text.instruction_example) {}
            .row { button { (label) } }
        }
    }
}

pub(super) fn form(text: &Text, page: &Link) -> Markup {
    html! {
        section.card #steering {
            header { h2 { (text.steer_run) } }
            .body.stack.tight { p.muted.small { (text.steer_help) } (instruction_box(text, page, text.propose_plan)) }
        }
    }
}

pub(super) fn card(text: &Text, page: &Link, plan: &SteerPlan) -> Markup {
    let lists: [(&str, &str, &str, KeyCount); 3] = [
        ("rerun", text.runs_again, "busy", |step| step.rerun),
        ("unknown", text.may_run, "quiet", |step| step.unknown),
        ("kept", text.kept, "good", |step| step.kept),
    ];
    html! {
        section.card.asking.steer id={ "steer-" (plan.id) } {
            header { (State::Waiting.mark(text)) h2 { (text.steer_plan) } }
            .body.stack {
                p.said.person { (plan.instruction) }
                (markdown(&plan.rationale))
                @for edit in &plan.input_edits { .stack.tight { h3 { (edit.path) } (diff(&edit.diff)) } }
                dl.value { @for (id, label, tone, count) in lists {
                    @let steps: Vec<_> = plan.reach.steps.iter().filter(|step| count(step) > 0).collect();
                    @if !steps.is_empty() {
                        dt { (label) }
                        dd.row id=(id) { @for step in steps {
                            span.badge.(tone) { (step.step) @if step.rerun + step.unknown + step.kept > 1 { " × " (count(step)) } }
                        } }
                    }
                } }
                form.row method="post" action=(page.join("steer").join("confirm")) {
                    (hidden("plan", &plan.id))
                    button.primary name="approve" value="true" { (text.approve) }
                    button.danger name="approve" value="false" { (text.reject) }
                }
            }
            footer { (instruction_box(text, page, text.instruct_again)) }
        }
    }
}

pub(super) async fn instruct(visit: ItemVisit, Path(named): Path<Named>, Form(words): Form<Words>) -> Result<Then> {
    visit.item.steer(&named.run, &words.content).await?;
    Ok(Then::Open(Link::run(visit.id(), &named.run)))
}

#[derive(Deserialize)]
pub(super) struct Verdict {
    approve: bool,
    /// The plan that was shown.
    plan: String,
}

pub(super) async fn confirm(visit: ItemVisit, Path(named): Path<Named>, Form(verdict): Form<Verdict>) -> Result<Then> {
    visit.item.confirm_steer(&named.run, verdict.approve, Some(&verdict.plan)).await?;
    Ok(Then::Refresh)
}
