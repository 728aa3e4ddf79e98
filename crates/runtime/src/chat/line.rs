//! The order of an item's turns: first in, first out.

use std::collections::HashMap;
use std::sync::Arc;

use cairn_store::ItemId;
use parking_lot::Mutex;
use tokio_util::sync::CancellationToken;

use crate::{Result, RuntimeError};

const LONGEST_LINE: usize = 100;

/// The turns that have not ended, by item. An item with none has no entry.
#[derive(Clone, Default)]
pub(crate) struct Lines(Arc<Mutex<HashMap<ItemId, Vec<Arc<Signals>>>>>);

struct Signals {
    stop: CancellationToken,
    ended: CancellationToken,
}

/// One turn's place in its line, given up when this is dropped.
pub(super) struct Place {
    lines: Lines,
    item: ItemId,
    own: Arc<Signals>,
    before: Option<Arc<Signals>>,
    pub ahead: usize,
}

impl Lines {
    pub(super) fn join(&self, item: &ItemId, draining: &CancellationToken) -> Result<Place> {
        let mut lines = self.0.lock();
        let line = lines.entry(item.clone()).or_default();
        if line.len() >= LONGEST_LINE {
            return Err(RuntimeError::Conflict(format!("{LONGEST_LINE} messages await an answer; wait, or stop them")));
        }
        let own = Arc::new(Signals { stop: draining.child_token(), ended: CancellationToken::new() });
        let (ahead, before) = (line.len(), line.last().cloned());
        line.push(own.clone());
        Ok(Place { lines: self.clone(), item: item.clone(), own, before, ahead })
    }

    pub(super) async fn stop(&self, item: &ItemId) -> usize {
        let line = self.0.lock().get(item).cloned().unwrap_or_default();
        line.iter().rev().for_each(|turn| turn.stop.cancel());
        if let Some(last) = line.last() {
            last.ended.cancelled().await;
        }
        line.len()
    }
}

impl Place {
    /// Waits for the turns before this one. A stopped turn waits too, so that the conversation keeps its order.
    pub async fn reached(&self) {
        if let Some(before) = &self.before {
            before.ended.cancelled().await;
        }
    }

    pub fn stop(&self) -> &CancellationToken {
        &self.own.stop
    }
}

impl Drop for Place {
    fn drop(&mut self) {
        let mut lines = self.lines.0.lock();
        if let Some(mut line) = lines.remove(&self.item) {
            line.retain(|turn| !Arc::ptr_eq(turn, &self.own));
            lines.extend((!line.is_empty()).then(|| (self.item.clone(), line)));
        }
        self.own.ended.cancel();
    }
}
