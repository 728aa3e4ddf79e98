//! The history of an item's runs.

use axum::extract::Query;
use cairn_runtime::Run;
use maud::{Markup, html};

use super::Before;
use crate::answer::{Page, Result};
use crate::link::Link;
use crate::text::Text;
use crate::view::layout::{ItemTab, Pace};
use crate::view::parts::{entry, list_card, moment, more};
use crate::view::state::State;
use crate::visit::ItemVisit;

pub(super) async fn list(visit: ItemVisit, Query(before): Query<Before>) -> Result<Page> {
    let (text, page) = (visit.text, before.page());
    let runs = visit.item.runs(page.clone()).await?;
    let foot = more(text, &visit.link().join("runs"), &page, runs.iter().map(|run| run.id.as_str()));
    let lines = runs.iter().map(|run| line(text, run, run.captured_user.as_str()));
    Ok(visit.page(ItemTab::Runs, Pace::Resting, list_card("runs", text.history, text.no_runs, lines, foot)))
}

/// A run in a list. `context` tells it from its neighbours.
pub(super) fn line(text: &Text, run: &Run, context: &str) -> Markup {
    let state = State::of_run(run);
    html! {
        (state.mark(text))
        (entry(&Link::run(&run.item_id, &run.id), &run.workflow_id, format!("{context} · {} · {}", state.label(text), text.steps_of(run))))
        (moment(run.started))
    }
}
