//! Chat: a person and the item's agent, on the conversation and the files that its runs left.

mod line;
mod sub_log;
mod turn;

use cairn_engine::Activity;
use serde::Serialize;
use tokio::sync::{mpsc, oneshot};

pub(crate) use self::line::Lines;
use crate::conversation::checked_words;
use crate::{ItemHandle, Result};

/// Something that happens in a turn.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum TurnEvent {
    /// A piece of the reply, a tool call or the like.
    Activity(Activity),
    /// Something that the person should know.
    Notice {
        /// What it is.
        message: String,
    },
    /// The turn is over, all that was said is stored, and the workspace is free.
    Ended {
        /// Whether a person, or a shutdown, cut it short.
        stopped: bool,
        /// Why it failed.
        error: Option<String>,
    },
}

/// A view of one turn. Dropping it does not stop the turn.
pub struct Turn {
    /// How many turns were before it when it was queued.
    pub ahead: usize,
    events: mpsc::UnboundedReceiver<TurnEvent>,
}

impl Turn {
    /// The next event; none after [`TurnEvent::Ended`].
    pub async fn next(&mut self) -> Option<TurnEvent> {
        self.events.recv().await
    }
}

impl ItemHandle {
    /// Says something to the item's agent, which answers after any turns before this one. It is refused while a run is
    /// executing.
    pub async fn chat(&self, content: &str) -> Result<Turn> {
        let content = checked_words(content, "a message")?;
        let place = self.runtime.0.chats.join(&self.item.id, &self.runtime.0.draining)?;
        let ahead = place.ahead;
        // A turn that must wait is taken on trust. Any other is refused at once if the item is not free.
        let hold = if ahead == 0 { Some(self.hold_at_rest().await?.0) } else { None };
        let (this, (viewer, events), (stored, is_stored)) =
            (self.clone(), mpsc::unbounded_channel(), oneshot::channel());
        let begun = hold.map(|hold| (hold, stored));
        self.runtime.0.tasks.spawn(async move { this.take_turn(content, place, viewer, begun).await });
        // A fault in storing it comes as the turn's end.
        let _ = is_stored.await;
        Ok(Turn { ahead, events })
    }

    /// Stops the turn under way in this process and those queued behind it, and counts them once they have ended.
    pub async fn stop_chat(&self) -> usize {
        self.runtime.0.chats.stop(&self.item.id).await
    }
}
