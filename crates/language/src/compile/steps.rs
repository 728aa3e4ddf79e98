//! What all steps share: their order, their scope and their identity.

use cairn_workspace::Fingerprint;
use serde_json::{Map, Value, json};

use super::Compiler;
use super::outline::Outline;
use super::shape::Shape;
use crate::grammar::{self, StepType};
use crate::plan::{Step, StepKind};

/// How many hexadecimal digits of a hash stand for a step without a name.
const SHORT_HASH: usize = 12;

/// What a step inherits.
#[derive(Clone, Copy, Default)]
pub(super) struct Enclosing<'e> {
    phase: Option<&'e str>,
    /// The signature of the map that it is in.
    map: Option<&'e str>,
}

impl Compiler<'_, '_> {
    pub(super) fn steps(&mut self, outlines: &[Outline], enclosing: Enclosing<'_>) -> Vec<Step> {
        self.scope.enter();
        let steps = outlines.iter().filter_map(|outline| self.step(outline, enclosing)).collect();
        self.scope.leave();
        steps
    }

    fn step(&mut self, outline: &Outline, enclosing: Enclosing<'_>) -> Option<Step> {
        if self.problems.is_full() {
            return None;
        }
        self.scope.current = outline.index;
        let phase = self.phases.of(self.problems, outline, enclosing.phase);
        let signature = self.signature(outline, enclosing);
        let inner = Enclosing { phase: Some(&phase), ..enclosing };
        let built = outline.step_type.and_then(|step_type| match step_type {
            StepType::Agent => self.agent(&outline.record),
            StepType::Sandbox => self.sandbox(&outline.record),
            StepType::Capability => self.capability(&outline.record),
            StepType::Gate => self.gate(outline),
            StepType::Map => self.map(outline, Enclosing { map: Some(&signature), ..inner }),
            StepType::Switch => self.switch(outline, inner),
        });
        // A broken step still takes its name, so that references to it raise no second problem.
        let (kind, fields) = built.unzip();
        if let Some(name) = &outline.name {
            self.scope.define(name, outline.index, fields.unwrap_or_default());
        }
        let kind = kind?;
        let fingerprint = fingerprint(outline, Some(&kind));
        let (name, span) = (outline.name.clone(), outline.record.span.clone());
        Some(Step { index: outline.index, name, phase, signature, fingerprint, span, kind })
    }

    /// `map/name`, with `~hash` in place of a missing name and `~2` after the second of exact twins.
    fn signature(&mut self, outline: &Outline, enclosing: Enclosing<'_>) -> String {
        let own = outline.name.clone().unwrap_or_else(|| {
            // Editing the inside of a map or switch must not change the identity of the other steps in it.
            let hash = match (outline.step_type, outline.record.get("over").or(outline.record.get("on"))) {
                (Some(step_type), Some(source)) => {
                    Fingerprint::of_json(&json!([step_type == StepType::Map, source.to_value()]))
                }
                _ => fingerprint(outline, None),
            };
            format!("~{}", hash.short(SHORT_HASH))
        });
        let signature = enclosing.map.map_or_else(|| own.clone(), |map| format!("{map}/{own}"));
        match *self.signatures.entry(signature.clone()).and_modify(|count| *count += 1).or_insert(1) {
            1 => signature,
            ordinal => format!("{signature}~{ordinal}"),
        }
    }
}

/// The built step, and the shape of its fields.
pub(super) type Built<'a> = Option<(StepKind, Shape<'a>)>;

fn fingerprint(outline: &Outline, kind: Option<&StepKind>) -> Fingerprint {
    let essential = outline.record.members.iter().filter(|member| !grammar::INCIDENTAL.contains(&member.key()));
    let mut fields: Map<String, Value> =
        essential.map(|member| (member.key().into(), member.value.to_value())).collect();
    let hashes = |steps: &Vec<Step>| steps.iter().map(|step| step.fingerprint.to_string()).collect::<Value>();
    match kind {
        Some(StepKind::Map(map)) => _ = fields.insert("do".to_owned(), hashes(&map.steps)),
        Some(StepKind::Switch(switch)) => {
            fields.insert("cases".to_owned(), switch.cases.iter().map(|(case, steps)| (case, hashes(steps))).collect());
            fields.insert("default".to_owned(), switch.default.as_ref().map(hashes).into());
        }
        _ => {}
    }
    Fingerprint::of_json(&fields.into())
}
