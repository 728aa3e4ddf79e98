//! What happened in a run, in order.

use cairn_runtime::{Decided, Run};
use maud::{Markup, html};

use crate::board::Milestone;
use crate::link::Link;
use crate::text::{Text, fill};
use crate::view::icon::Icon;
use crate::view::parts::{Window, duration, step_label, time};
use crate::view::state::State;

enum Line<'a> {
    Started,
    Milestone(&'a Milestone),
    Decided(&'a Decided),
    Ended,
}

/// The part that begins at `from`, or else the latest part.
pub(crate) fn timeline(text: &Text, run: &Run, milestones: &[Milestone], from: Option<usize>, page: &Link) -> Markup {
    let (mut lines, mut decisions) = (vec![Line::Started], run.decisions.iter().peekable());
    for milestone in milestones {
        lines.push(Line::Milestone(milestone));
        if let Milestone::Asked { gate, .. } = milestone {
            lines.extend(decisions.next_if(|decided| decided.gate == *gate).map(Line::Decided));
        }
    }
    lines.extend(decisions.map(Line::Decided).chain(run.ended.map(|_| Line::Ended)));
    let window = Window::new(from.unwrap_or(usize::MAX), lines.len());
    html! {
        section.card #timeline {
            header { h2 { (text.timeline) } }
            ol.list.timeline { @for line in window.of(lines) { li { (self::line(text, run, page, &line)) } } }
            (window.footer(text, |from| page.with("timeline", from).at("timeline")))
        }
    }
}

fn line(text: &Text, run: &Run, page: &Link, line: &Line<'_>) -> Markup {
    let step = |name: &str| html! { a.name href=(page.with("step", name).at("detail")) { (step_label(name)) } };
    let dot = html! { span.mark aria-hidden="true" { (Icon::Dot) } };
    html! {
        @match line {
            Line::Started => { (dot) span.grow { (fill(text.started_by, &[&run.captured_user])) } (time(run.started, true)) }
            Line::Milestone(Milestone::Step { name, state, milliseconds }) => {
                (state.mark(text)) span.grow { (step(name)) } span.muted.small { (milliseconds.map(duration).unwrap_or_default()) }
            }
            Line::Milestone(Milestone::Map { name, total }) => {
                (dot) span.grow { (step(name)) span.muted { " · " (fill(text.elements_count, &[total])) } }
            }
            Line::Milestone(Milestone::Asked { title, .. }) => { (State::Waiting.mark(text)) span.grow { (title) } }
            Line::Milestone(Milestone::Notice(message)) => { (dot) span.grow { (message) } }
            Line::Milestone(Milestone::Log(printed)) => { (dot) code.grow.plain { (printed) } }
            Line::Decided(Decided { decision, .. }) => {
                (dot)
                .grow {
                    (fill(text.decided_by, &[&decision.by, &text.choice(&decision.choice)]))
                    p.muted.plain { (decision.input) }
                }
                (time(decision.at, true))
            }
            Line::Ended => {
                @let state = State::of_run(run);
                (state.mark(text)) span.grow { (state.label(text)) } @if let Some(ended) = run.ended { (time(ended, true)) }
            }
        }
    }
}
