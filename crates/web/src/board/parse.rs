//! Reading stored events. Four types come for each element, and the derived reader copies an event twice before it knows
//! the type, so those four are read in one go.

use std::sync::Arc;

use cairn_engine::{ElementOutcome, Event, StepRef};
use serde::Deserialize;

#[derive(Deserialize)]
struct Frequent<'a> {
    r#type: &'a str,
    phase: Arc<str>,
    step: Arc<str>,
    key: Arc<str>,
    map: Option<Arc<str>>,
    #[serde(default)]
    folded: bool,
    reason: Option<String>,
    milliseconds: Option<u64>,
    this_run: Option<bool>,
    outcome: Option<ElementOutcome>,
}

/// None for an event that this version does not know.
pub(super) fn event(line: &str) -> Option<Event> {
    frequent(line).or_else(|| serde_json::from_str(line).ok())
}

fn frequent(line: &str) -> Option<Event> {
    let Frequent { r#type, phase, step, key, map, folded, reason, milliseconds, this_run, outcome } =
        serde_json::from_str(line).ok()?;
    let at = StepRef { phase, step, key, map, folded };
    Some(match r#type {
        "step_started" => Event::StepStarted { at, reason: reason? },
        "step_passed" => Event::StepPassed { at, milliseconds: milliseconds? },
        "step_skipped" => Event::StepSkipped { at, this_run: this_run? },
        "element_ended" => Event::ElementEnded { phase: at.phase, step: at.step, key: at.key, outcome: outcome? },
        _ => return None,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_quick_reader_gives_back_what_was_stored() {
        let at = || StepRef {
            phase: "p".into(),
            step: "s".into(),
            key: "\"良\"".into(),
            map: Some("m".into()),
            folded: true,
        };
        for event in [
            Event::StepStarted { at: at(), reason: "it is new".into() },
            Event::StepPassed { at: StepRef { map: None, folded: false, ..at() }, milliseconds: 7 },
            Event::StepSkipped { at: at(), this_run: true },
            Event::ElementEnded {
                phase: "p".into(),
                step: "m".into(),
                key: "0".into(),
                outcome: ElementOutcome::Reused,
            },
        ] {
            assert_eq!(frequent(&serde_json::to_string(&event).unwrap()), Some(event));
        }
    }
}
