//! One vocabulary for where a run, a phase, a step or an element stands.

use cairn_engine::PhaseStatus;
use cairn_runtime::{Run, Status};
use maud::{Markup, html};
use serde::Deserialize;

use crate::board::Counts;
use crate::text::{Text, fill};
use crate::view::icon::Icon;

/// A whole takes the greatest state of its parts.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
pub(crate) enum State {
    #[default]
    Pending,
    Queued,
    Skipped,
    Reused,
    Done,
    /// Done, but some elements failed.
    Partial,
    Failed,
    Rejected,
    Stopped,
    Waiting,
    Running,
}

impl State {
    pub fn of_run(run: &Run) -> Self {
        match run.status {
            Status::Pending => Self::Queued,
            Status::Running => Self::Running,
            Status::AwaitingHuman => Self::Waiting,
            Status::Done if run.decisions.last().is_some_and(|last| last.decision.choice == "reject") => Self::Rejected,
            Status::Done if !run.progress.failures.is_empty() => Self::Partial,
            Status::Done => Self::Done,
            Status::Error => Self::Failed,
            Status::Cancelled => Self::Stopped,
        }
    }

    pub fn of_phase(status: PhaseStatus, has_failures: bool) -> Self {
        match status {
            PhaseStatus::Pending => Self::Pending,
            PhaseStatus::Running => Self::Running,
            PhaseStatus::AwaitingHuman => Self::Waiting,
            PhaseStatus::Done if has_failures => Self::Partial,
            PhaseStatus::Done => Self::Done,
            PhaseStatus::Error => Self::Failed,
            PhaseStatus::Cancelled => Self::Stopped,
            PhaseStatus::Skipped => Self::Skipped,
        }
    }

    fn look(self, text: &Text) -> (&'static str, Icon, &'static str) {
        match self {
            Self::Pending => ("quiet", Icon::Empty, text.not_started),
            Self::Queued => ("busy", Icon::Spinner, text.queued),
            Self::Skipped => ("quiet", Icon::Slash, text.skipped),
            Self::Reused => ("good", Icon::Reused, text.reused),
            Self::Done => ("good", Icon::Tick, text.done),
            Self::Partial => ("warn", Icon::Warning, text.done_with_failures),
            Self::Failed => ("bad", Icon::Cross, text.failed),
            Self::Rejected => ("quiet", Icon::Cross, text.rejected),
            Self::Stopped => ("quiet", Icon::Slash, text.stopped),
            Self::Waiting => ("warn", Icon::Pause, text.waiting_for_review),
            Self::Running => ("busy", Icon::Spinner, text.running),
        }
    }

    pub fn tone(self, text: &Text) -> &'static str {
        self.look(text).0
    }

    pub fn label(self, text: &Text) -> &'static str {
        self.look(text).2
    }

    /// Its icon, named for those who cannot see it.
    pub fn mark(self, text: &Text) -> Markup {
        let (tone, icon, label) = self.look(text);
        html! { span.mark.(tone) role="img" aria-label=(label) title=(label) { (icon) } }
    }

    pub fn badge(self, text: &Text) -> Markup {
        html! { span.badge.(self.tone(text)) { (self.label(text)) } }
    }
}

impl Counts {
    /// Such as "27/30 · 3 failed".
    pub fn sentence(self, text: &Text) -> String {
        let details =
            [(self.failed, text.count_failed), (self.reused, text.count_reused), (self.skipped, text.count_skipped)];
        let details = details.into_iter().filter(|(count, _)| *count > 0).map(|(count, form)| fill(form, &[&count]));
        [format!("{}/{}", self.done, self.total)].into_iter().chain(details).collect::<Vec<_>>().join(" · ")
    }

    /// A bar. It is drawn in SVG because the content security policy allows no `style` attribute.
    pub fn meter(self) -> Markup {
        let parts =
            [("good", 0, self.done), ("bad", self.done, self.failed), ("quiet", self.done + self.failed, self.skipped)];
        html! {
            svg.meter viewBox={ "0 0 " (self.total.max(1)) " 1" } preserveAspectRatio="none" aria-hidden="true" {
                @for (tone, start, length) in parts { rect.(tone) x=(start) width=(length) height="1" {} }
            }
        }
    }
}
