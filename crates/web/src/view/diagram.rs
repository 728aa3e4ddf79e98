//! A workflow as a picture: a definition's steps, maps, cases and revise edges, or the phases of one written as code.

use std::sync::Arc;

use cairn_engine::PhaseProgress;
use cairn_language::{Phase, Plan, Step, StepKind};
use maud::{Markup, html};

use crate::board::{Board, Counts, Node};
use crate::link::Link;
use crate::text::{Text, fill};
use crate::view::state::State;

pub(crate) struct Diagram<'a> {
    pub text: &'a Text,
    /// A run's board and its page; none before a run.
    pub run: Option<(&'a Board, &'a Link)>,
    pub has_ended: bool,
    /// The name of the step that is open.
    pub chosen: Option<&'a str>,
}

impl Diagram<'_> {
    /// `names` has each step's name in the journal, by its index.
    pub fn of_plan(&self, plan: &Plan, names: &[Arc<str>]) -> Markup {
        self.canvas(self.flow(plan, names, &plan.steps))
    }

    pub fn of_phases(&self, phases: &[PhaseProgress]) -> Markup {
        self.canvas(html! { ol.flow { @for phase in phases { li { (self.phase(phase)) } } } })
    }

    pub fn of_declared(&self, phases: &[Phase]) -> Markup {
        let unstarted = |phase: &Phase| PhaseProgress { title: phase.title.clone(), ..PhaseProgress::default() };
        self.of_phases(&phases.iter().map(unstarted).collect::<Vec<_>>())
    }

    fn canvas(&self, flow: Markup) -> Markup {
        html! { section.card #diagram aria-label=(self.text.diagram) { .diagram.scroll tabindex="0" { (flow) } } }
    }

    fn phase(&self, phase: &PhaseProgress) -> Markup {
        let PhaseProgress { done, reused, failed, skipped, total, .. } = *phase;
        let nodes = self.run.into_iter().flat_map(|(board, _)| &board.nodes);
        html! {
            .node {
                .head { (State::of_phase(phase.status, failed > 0).mark(self.text)) span.grow { (phase.title) } }
                @if total > 0 { (self.progress(Counts { done, reused, failed, skipped, total })) }
                @for (name, node) in nodes.filter(|(_, node)| *node.phase == phase.id && node.elements.is_none()) {
                    .node { (self.head(name, name, node.summary().0, "")) }
                }
            }
        }
    }

    /// Steps in a row. No gate lies between a gate and the step that it revises, so the loops never overlap.
    fn flow(&self, plan: &Plan, names: &[Arc<str>], steps: &[Step]) -> Markup {
        let mut groups: Vec<&[Step]> = Vec::new();
        let mut rest = steps;
        while let Some(last) = rest.last() {
            let target =
                last.walk().find_map(revise_target).and_then(|to| rest.iter().position(|step| step.index == to));
            let group;
            (rest, group) = rest.split_at(target.unwrap_or(rest.len() - 1));
            groups.push(group);
        }
        html! {
            ol.flow { @for group in groups.into_iter().rev() { li {
                @if let [only] = group {
                    (self.step(plan, names, only))
                } @else {
                    .loop {
                        ol.flow { @for step in group { li { (self.step(plan, names, step)) } } }
                        .back { span { (self.text.revise) } }
                    }
                }
            } } }
        }
    }

    fn step(&self, plan: &Plan, names: &[Arc<str>], step: &Step) -> Markup {
        let (text, name) = (self.text, &*names[step.index]);
        let phase = plan.phases.iter().find(|phase| phase.id == step.phase).map(|phase| phase.title.as_str());
        let (state, counts) = self.node(name).map(Node::summary).unwrap_or_default();
        let state = match step.kind {
            StepKind::Switch(_) => {
                step.walk().filter_map(|inner| self.node(&names[inner.index])).map(|node| node.summary().0).max()
            }
            _ => Some(state),
        };
        let kind = match &step.kind {
            StepKind::Agent(_) => text.kind_agent,
            StepKind::Sandbox(_) => text.kind_command,
            StepKind::Gate(_) => text.kind_gate,
            StepKind::Capability(_) => text.kind_action,
            StepKind::Map(_) => text.kind_map,
            StepKind::Switch(_) => text.kind_switch,
        };
        html! {
            .node {
                (self.head(name, step.name.as_deref().or(phase).unwrap_or(name), state.unwrap_or_default(), kind))
                @match &step.kind {
                    StepKind::Map(map) => {
                        @if self.node(name).is_some_and(|node| node.elements.is_some()) {
                            (self.progress(counts))
                        }
                        (self.flow(plan, names, &map.steps))
                    }
                    StepKind::Switch(switch) => {
                        @let labels = switch.cases.keys().map(|case| fill(text.case, &[&switch.on, case]));
                        @for (label, steps) in labels.chain([text.otherwise.to_owned()]).zip(step.branches()) {
                            .case.stack.tight { .muted.small { (label) } (self.flow(plan, names, steps)) }
                        }
                    }
                    StepKind::Capability(call) => .muted.small { (call.capability.name) },
                    _ => {}
                }
            }
        }
    }

    fn node(&self, name: &str) -> Option<&Node> {
        self.run?.0.nodes.get(name)
    }

    fn head(&self, name: &str, title: &str, state: State, kind: &str) -> Markup {
        let state = if self.has_ended && state == State::Pending { State::Skipped } else { state };
        let content = html! { (state.mark(self.text)) span.grow { (title) } span.muted.small { (kind) } };
        html! {
            @match self.run.filter(|_| self.node(name).is_some()) {
                Some((_, page)) => {
                    a.head href=(page.with("step", name).at("detail")) aria-current=[(self.chosen == Some(name)).then_some("true")] { (content) }
                }
                None => .head { (content) }
            }
        }
    }

    fn progress(&self, counts: Counts) -> Markup {
        html! { (counts.meter()) .muted.small.counts { (counts.sentence(self.text)) } }
    }
}

fn revise_target(step: &Step) -> Option<usize> {
    match &step.kind {
        StepKind::Gate(gate) => gate.revise_to,
        _ => None,
    }
}
