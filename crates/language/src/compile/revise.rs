//! The rules of `revise`, the only edge of a workflow that points backwards.

use std::collections::HashMap;

use super::outline::Outline;
use super::problems::Problems;
use super::scan::{Token, scan};
use super::syntax::{Json, Node};
use crate::grammar::StepType;
use crate::plan::Choice;
use crate::wording::{quoted, suggestion};

/// A gate that can revise.
#[derive(Clone, Copy)]
pub(super) struct Revision {
    pub(super) gate: usize,
    /// `None` if a rule is broken, which has been reported.
    pub(super) target: Option<usize>,
}

/// By the name of the gate.
pub(super) type Revisions = HashMap<String, Revision>;

pub(super) fn check(problems: &mut Problems<'_>, steps: &[Outline]) -> Revisions {
    let mut revisions = Revisions::new();
    for (position, step) in steps.iter().enumerate() {
        for gate in step.walk().filter(|step| is_gate(step)) {
            let Some(revise_to) = paired_revise_to(problems, gate).filter(|_| !problems.is_full()) else { continue };
            let target = if gate.index == step.index {
                target(problems, steps, position, revise_to)
            } else {
                problems.refuse(&revise_to.span, "only a top-level gate can have `revise_to`; move the gate out")
            };
            revisions.extend(gate.name.clone().map(|name| (name, Revision { gate: gate.index, target })));
        }
    }
    revisions
}

fn is_gate(step: &Outline) -> bool {
    step.step_type == Some(StepType::Gate)
}

/// The gate's `revise_to`, which it must have exactly if it allows `revise`.
fn paired_revise_to<'a>(problems: &mut Problems<'_>, gate: &'a Outline) -> Option<&'a Node> {
    let revise = gate.record.get("allow").and_then(|allow| match &allow.json {
        Json::List(choices) => choices.iter().find(|choice| choice.as_text() == Some(Choice::Revise.name())),
        _ => None,
    });
    let revise_to = gate.record.get("revise_to");
    match (revise, revise_to) {
        (Some(revise), None) => {
            problems.error(&revise.span, "the gate allows `revise` but has no `revise_to`; name the step to do again");
        }
        (None, Some(revise_to)) => {
            problems.error(&revise_to.span, "the gate has `revise_to` but does not allow `revise`; add it to `allow`");
        }
        _ => {}
    }
    revise_to
}

/// The index of the step that the gate at `position` returns to.
fn target(problems: &mut Problems<'_>, steps: &[Outline], position: usize, revise_to: &Node) -> Option<usize> {
    let name = problems.text(revise_to)?;
    let is_named = |step: &Outline| step.name.as_deref() == Some(name);
    let mut refuse =
        |reason: String| problems.refuse(&revise_to.span, format!("`revise_to` names {}, {reason}", quoted(name)));
    let (before, rest) = steps.split_at(position);
    let Some(start) = before.iter().rposition(is_named) else {
        return refuse(if rest.iter().any(is_named) {
            "which does not come before the gate; name an earlier step".to_owned()
        } else if steps.iter().flat_map(Outline::walk).any(is_named) {
            "which is inside a map or a switch; name a top-level step".to_owned()
        } else {
            format!("which is no step; {}", suggestion(name, before.iter().filter_map(|step| step.name.as_deref())))
        });
    };
    let target = &before[start];
    if target.step_type? != StepType::Agent {
        return refuse("which has no prompt to take the feedback; name an agent step".to_owned());
    }
    if let Some(other) = before[start..].iter().flat_map(Outline::walk).find(|step| is_gate(step)) {
        let other =
            other.name.as_deref().map_or("another gate".to_owned(), |name| format!("the gate {}", quoted(name)));
        return refuse(format!("but {other} stands between them; remove it, or return to a step after it"));
    }
    let Some(gate) = &rest.first()?.name else {
        return refuse("but the gate has no `name`; give it one, so that the prompt can use its `feedback`".to_owned());
    };
    let feedback = format!("steps.{gate}.feedback");
    let tokens = scan(target.record.get("prompt")?.as_text()?, None);
    if !tokens.iter().any(|token| matches!(token, Token::Reference(path, _) if *path == feedback)) {
        return refuse(format!("whose prompt ignores the feedback; put `{{{feedback}}}` in it"));
    }
    Some(target.index)
}
