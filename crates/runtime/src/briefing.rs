//! A run and its conversation, put into words for a model that takes over.

use std::borrow::Cow;

use cairn_language::text_of;

use crate::{Message, Run, Said};

const FAILURES_SHOWN: usize = 10;
const DETAIL_BYTES: usize = 2000;

/// `text`, or its start and a note that says how much is missing.
pub(crate) fn abridged(text: &str, most_bytes: usize) -> Cow<'_, str> {
    match text.split_at(text.floor_char_boundary(most_bytes)) {
        (whole, "") => whole.into(),
        (start, rest) => format!("{start}[… {} more bytes are left out]", rest.len()).into(),
    }
}

/// Where a run stands.
pub(crate) fn describe_run(run: &Run) -> String {
    let mut lines = vec![format!("Run {} of the workflow `{}` is {}.", run.id, run.workflow_id, run.status)];
    lines.extend(run.error.as_ref().map(|error| format!("Its error: {}", abridged(error, DETAIL_BYTES))));
    lines.extend(run.progress.phases.iter().map(|phase| {
        format!("Phase `{}`: {} of {} done, {} failed.", phase.id, phase.done, phase.total, phase.failed)
    }));
    lines.extend(run.progress.failures.iter().take(FAILURES_SHOWN).map(|failure| {
        let error = abridged(&failure.error, DETAIL_BYTES / FAILURES_SHOWN);
        format!("Step `{}` failed for `{}`: {error}", failure.step, failure.key)
    }));
    lines.extend(run.pending_decision.as_ref().map(|gate| {
        let shown = text_of(&gate.summary);
        format!(
            "Only a person can answer its gate, \"{}\", which shows: {}",
            gate.title,
            abridged(&shown, DETAIL_BYTES)
        )
    }));
    lines.join("\n")
}

/// A message as one passage. What neither a person nor the model wrote stands in brackets.
pub(crate) fn narrate(message: &Message) -> String {
    let step = message.step.as_deref().unwrap_or_default();
    match &message.said {
        Said::User { content, .. } if message.author.is_some() => content.clone(),
        Said::User { content, attached } if attached.is_empty() => format!("[Step `{step}`] {content}"),
        Said::User { content, attached } => format!("[Step `{step}`, given {}] {content}", attached.join(", ")),
        Said::Assistant { content } => content.clone(),
        Said::ToolCall { name, arguments, .. } => {
            format!("[You called `{name}` with {}]", abridged(&arguments.to_string(), DETAIL_BYTES))
        }
        Said::ToolResult { name, content, failed, .. } => {
            format!("[`{name}` {}: {}]", if *failed { "failed" } else { "gave" }, abridged(content, DETAIL_BYTES))
        }
        Said::Map { total } => {
            let run = message.run_id.as_ref().map(ToString::to_string).unwrap_or_default();
            format!("[The map `{step}` of run {run} had {total} elements, each with a sub-log of its own.]")
        }
        Said::Notice { content } => format!("[{content}]"),
    }
}
