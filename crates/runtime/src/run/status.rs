//! Which status may follow which.

use std::fmt;

use cairn_engine::Ending;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// Where a run stands.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    /// In the queue.
    Pending,
    /// Executing, or killed while it was.
    Running,
    /// Paused for a person. It holds nothing.
    AwaitingHuman,
    /// At its end, perhaps with failed elements or a rejection.
    Done,
    /// Failed.
    Error,
    /// Stopped by a person.
    Cancelled,
}

/// Something that happens to a run.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Change {
    /// A process that holds the workspace begins a pass.
    Claim,
    /// Its process is shutting down, or was killed.
    Requeue,
    /// A gate asks.
    Pause,
    /// A person answers the gate.
    Decide,
    /// A person asks for another pass.
    Reopen,
    /// A steering plan is put to a person.
    Steer,
    End(Ending),
}

impl Status {
    /// The status that `change` leads to; none if it cannot happen now.
    pub(crate) fn after(self, change: Change) -> Option<Self> {
        use Status::{AwaitingHuman, Cancelled, Done, Error, Pending, Running};
        Some(match (self, change) {
            (Pending | Running, Change::Claim) => Running,
            (Pending | Running, Change::Requeue) => Pending,
            (Running, Change::Pause) => AwaitingHuman,
            (AwaitingHuman, Change::Decide) => Pending,
            (AwaitingHuman | Done | Error | Cancelled, Change::Reopen) => Pending,
            (AwaitingHuman | Done | Error | Cancelled, Change::Steer) => AwaitingHuman,
            (Running, Change::End(Ending::Done)) => Done,
            (Pending | Running, Change::End(Ending::Error)) => Error,
            (Pending | Running | AwaitingHuman, Change::End(Ending::Cancelled)) => Cancelled,
            _ => return None,
        })
    }

    /// Whether the run will go on without anyone's help.
    pub fn is_executing(self) -> bool {
        matches!(self, Self::Pending | Self::Running)
    }

    /// Whether the run is over.
    pub fn has_ended(self) -> bool {
        matches!(self, Self::Done | Self::Error | Self::Cancelled)
    }

    /// Its name in JSON.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Pending => "pending",
            Self::Running => "running",
            Self::AwaitingHuman => "awaiting_human",
            Self::Done => "done",
            Self::Error => "error",
            Self::Cancelled => "cancelled",
        }
    }

    /// What to do about a run that is in the way.
    pub(crate) fn remedy(self) -> &'static str {
        match self {
            Self::AwaitingHuman => "decide it or cancel it first",
            _ => "wait for it or cancel it first",
        }
    }
}

impl fmt::Display for Status {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::AwaitingHuman => "waiting for a person",
            Self::Error => "failed",
            other => other.as_str(),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::Status::{AwaitingHuman, Cancelled, Done, Error, Pending, Running};
    use super::{Change, Ending};

    #[test]
    fn every_change_from_every_status() {
        let statuses = [Pending, Running, AwaitingHuman, Done, Error, Cancelled];
        let (queued, waiting, stopped) = (Some(Pending), Some(AwaitingHuman), Some(Cancelled));
        let table = [
            (Change::Claim, [Some(Running), Some(Running), None, None, None, None]),
            (Change::Requeue, [queued, queued, None, None, None, None]),
            (Change::Pause, [None, Some(AwaitingHuman), None, None, None, None]),
            (Change::Decide, [None, None, queued, None, None, None]),
            (Change::Reopen, [None, None, queued, queued, queued, queued]),
            (Change::Steer, [None, None, waiting, waiting, waiting, waiting]),
            (Change::End(Ending::Done), [None, Some(Done), None, None, None, None]),
            (Change::End(Ending::Error), [Some(Error), Some(Error), None, None, None, None]),
            (Change::End(Ending::Cancelled), [stopped, stopped, stopped, None, None, None]),
        ];
        for (change, expected) in table {
            assert_eq!(statuses.map(|status| status.after(change)), expected, "{change:?}");
        }
    }
}
