//! The step, map or element that is open on a run's page.

use cairn_engine::{Activity, Entry, Event, Usage};
use cairn_runtime::Run;
use maud::{Markup, html};

use super::run::Shown;
use crate::answer::Result;
use crate::board::{Board, Cell, Node, events_within};
use crate::link::Link;
use crate::text::{Text, fill};
use crate::view::content::value;
use crate::view::icon::Icon;
use crate::view::parts::{Window, action, duration, hidden, step_label};
use crate::view::state::State;
use crate::view::transcript::Activities;
use crate::visit::ItemVisit;

/// The most files that are named as read, or as written.
const LISTED: usize = 50;

pub(super) async fn card(visit: &ItemVisit, run: &Run, board: &Board, shown: &Shown) -> Result<Markup> {
    let Some((name, node)) = shown.step.as_deref().and_then(|name| board.nodes.get_key_value(name)) else {
        return Ok(html! {});
    };
    let (text, page) = (visit.text, Link::run(visit.id(), &run.id));
    let is_single = node.elements.is_none() && node.cells.len() == 1 && node.within.is_none();
    let key = shown.key.as_deref().or_else(|| node.cells.keys().next().filter(|_| is_single).map(|key| &**key));
    let body = match key {
        None => elements(text, &page, name, node, shown),
        Some(key) => {
            let steps = board.nodes.iter().filter(|(inner, each)| match node.elements {
                Some(_) => each.within.as_ref() == Some(name),
                None => *inner == name,
            });
            html! {
                @for (step, cell) in steps.filter_map(|(step, each)| Some((step, each.cells.get(key)?))) {
                    (execution(visit, run, step, key, cell).await?)
                }
            }
        }
    };
    Ok(html! {
        section.card #detail {
            header {
                h2 {
                    @match key.filter(|_| !is_single) {
                        Some(key) => { a href=(page.with("step", name).at("detail")) { (step_label(name)) } span.muted { " / " } (key) }
                        None => (step_label(name)),
                    }
                }
                a.button.bare href=(page) { (text.close) }
            }
            (body)
        }
    })
}

fn elements(text: &Text, page: &Link, name: &str, node: &Node, shown: &Shown) -> Markup {
    let wanted = shown.find.trim().to_lowercase();
    let is_wanted = |key: &str| wanted.is_empty() || key.to_lowercase().contains(&wanted);
    let is_listed = |(key, cell): &(&str, &Cell)| shown.only.is_none_or(|only| only == cell.state) && is_wanted(key);
    let listed: Vec<_> = node.reached().filter(is_listed).collect();
    let (window, all) = (Window::new(shown.from, listed.len()), page.with("step", name));
    let filtered = all.with_some("only", shown.only.map(|only| format!("{only:?}"))).with("find", &shown.find);
    let states = [State::Running, State::Failed, State::Done, State::Reused, State::Skipped, State::Stopped];
    let counts = states.map(|state| (state, node.reached().filter(|(_, cell)| cell.state == state).count()));
    html! {
        form.body.row #filters action=(page.at("detail")) {
            a.badge href=(all.at("detail")) aria-current=[shown.only.is_none().then_some("true")] { (text.all) }
            @for (state, count) in counts.into_iter().filter(|(_, count)| *count > 0) {
                a.badge.(state.tone(text)) href=(all.with("only", format_args!("{state:?}")).at("detail"))
                    aria-current=[(shown.only == Some(state)).then_some("true")] { (state.label(text)) " " (count) }
            }
            (hidden("step", name))
            input #find type="search" name="find" value=(shown.find) aria-label=(text.find_element) placeholder=(text.find_element);
        }
        @if listed.is_empty() { p.empty { (text.no_elements) } }
        ul.list.elements { @for (key, cell) in window.of(listed) { li {
            (cell.state.mark(text))
            .grow {
                a.name href=(all.with("key", key).at("detail")) { (key) }
                @if let Some(error) = &cell.error { p.muted.small { (error) } }
            }
            span.muted.small { (cell.milliseconds.map(duration).unwrap_or_default()) }
        } } }
        (window.footer(text, |from| filtered.with("from", from).at("detail")))
    }
}

/// One try at a step, and what was wrong with the one before.
#[derive(Default)]
struct Attempt {
    feedback: Option<String>,
    activities: Activities,
}

fn attempts(events: Vec<Event>) -> (Vec<Attempt>, Usage) {
    let (mut attempts, mut current, mut spent) = (Vec::new(), Attempt::default(), Usage::default());
    for event in events {
        match event {
            Event::StepRetrying { reason, .. } => {
                attempts
                    .push(std::mem::replace(&mut current, Attempt { feedback: Some(reason), ..Attempt::default() }));
            }
            Event::Activity { activity: Activity::Usage { usage, .. }, .. } => spent += usage,
            Event::Activity { activity, .. } => current.activities.push(activity),
            _ => {}
        }
    }
    attempts.push(current);
    (attempts, spent)
}

async fn execution(visit: &ItemVisit, run: &Run, step: &str, key: &str, cell: &Cell) -> Result<Markup> {
    let (text, page) = (visit.text, Link::run(visit.id(), &run.id));
    let (attempts, spent) = attempts(events_within(&visit.item, &run.id, step, key, cell).await?);
    let entry = visit.item.journal_named(&run.workflow_id)?.read(step, key);
    // Run ids sort by time, and the journal keeps only the latest execution.
    let (later, entry) =
        match entry.filter(|entry| entry.error.is_none() && matches!(cell.state, State::Done | State::Reused)) {
            Some(entry) if *entry.run > *run.id.as_str() => (Some(entry), None),
            entry => (None, entry),
        };
    let elsewhere =
        |entry: &Entry| visit.link().join("runs").join(&entry.run).with("step", step).with("key", key).at("detail");
    let has_several = attempts.len() > 1;
    Ok(html! {
        .body.stack.execution {
            .row {
                h3 { (step_label(step)) }
                span.grow { (cell.state.badge(text)) }
                @if !run.status.is_executing() && cell.state != State::Waiting {
                    (action(&page.join("redo"), &[("step", step), ("key", key)], html! { button { (Icon::Redo) (text.redo) } }))
                }
            }
            @if cell.started_at.is_some() { dl.facts {
                div { dt { (text.why_it_ran) } dd { (cell.reason) } }
                @if let Some(took) = cell.milliseconds { div { dt { (text.time) } dd { (duration(took)) } } }
                div { dt { (text.attempts) } dd { (attempts.len()) } }
                @if spent.total() > 0 { div { dt { (text.tokens) } dd { (text.usage(spent)) } } }
            } }
            @if let Some(entry) = entry.as_ref().filter(|entry| *entry.run != *run.id.as_str()) { a href=(elsewhere(entry)) { (text.made_earlier) } }
            @if let Some(entry) = &later { a href=(elsewhere(entry)) { (text.replaced_later) } }
            @for (Attempt { feedback, activities }, number) in attempts.into_iter().zip(1..) {
                @if let Some(feedback) = feedback { p.notice.warn { (feedback) } }
                @if has_several { h3.muted.small { (fill(text.attempt_number, &[&number])) } }
                (activities.render(text, visit.id()))
            }
            @if let Some(error) = &cell.error { p.notice.bad { (error) } }
            @if let Some(entry) = &entry { (outcome(visit, entry)) }
        }
    })
}

fn outcome(visit: &ItemVisit, entry: &Entry) -> Markup {
    let text = visit.text;
    let lone_fields =
        entry.result.as_object().filter(|result| result.len() == 1).and_then(|result| result.get("fields"));
    let files: [(&str, Vec<_>); 2] =
        [(text.files_read, entry.used.reads.keys().collect()), (text.files_written, entry.wrote.keys().collect())];
    html! {
        dl.value.outcome {
            dt { (text.output) } dd { (value(lone_fields.unwrap_or(&entry.result))) }
            @for (label, paths) in files.iter().filter(|(_, paths)| !paths.is_empty()) {
                dt { (label) }
                dd {
                    @for path in paths.iter().take(LISTED) { p { a href=(Link::file(visit.id(), path.as_str())) { (path) } } }
                    @if paths.len() > LISTED { p.muted { (fill(text.and_more, &[&(paths.len() - LISTED)])) } }
                }
            }
        }
    }
}
