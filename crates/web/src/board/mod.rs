//! Where every step and element of a run stands: a fold over its events, kept so that each is read once.

mod fold;
mod parse;

use std::sync::Arc;

use cairn_engine::Event;
use cairn_runtime::{ItemHandle, RunId};
use indexmap::IndexMap;
use tokio::sync::{Mutex, OwnedMutexGuard};

pub(crate) use self::fold::{Board, Cell, Counts, Milestone, Node};
use crate::answer::Result;

/// How many runs' boards are kept. One that is dropped is folded again when someone looks.
const KEPT: usize = 32;

/// The boards of the runs that were looked at last.
#[derive(Default)]
pub(crate) struct Boards(parking_lot::Mutex<IndexMap<RunId, Arc<Mutex<Board>>>>);

impl Boards {
    /// The board of a run, with all of its stored events taken in.
    pub async fn current(&self, item: &ItemHandle, run: &RunId) -> Result<OwnedMutexGuard<Board>> {
        let mut board = self.touch(run).lock_owned().await;
        while let Some(batch) = item.stored_events(run, board.last_event).await? {
            // Most events are transcript, which the board does not need, and parsing is most of the cost.
            let lines = batch.after(board.last_event).filter(|(_, line)| !line.starts_with(r#"{"type":"activity""#));
            for (number, event) in parsed(lines) {
                board.apply(number, event);
            }
            board.last_event = batch.last_id;
        }
        Ok(board)
    }

    fn touch(&self, run: &RunId) -> Arc<Mutex<Board>> {
        let mut boards = self.0.lock();
        let board = boards.shift_remove(run).unwrap_or_default();
        if boards.len() == KEPT {
            boards.shift_remove_index(0);
        }
        boards.insert(run.clone(), board.clone());
        board
    }
}

fn parsed<'a>(lines: impl Iterator<Item = (u64, &'a str)>) -> impl Iterator<Item = (u64, Event)> {
    lines.filter_map(|(number, line)| Some((number, parse::event(line)?)))
}

/// What happened within the latest execution of a step, in order. Only the events of that time are read.
pub(crate) async fn events_within(
    item: &ItemHandle,
    run: &RunId,
    step: &str,
    key: &str,
    cell: &Cell,
) -> Result<Vec<Event>> {
    let Some(mut after) = cell.started_at else { return Ok(Vec::new()) };
    let (end, mention) = (cell.ended_at.unwrap_or(u64::MAX), serde_json::Value::from(key).to_string());
    let mut events = Vec::new();
    while after < end
        && let Some(batch) = item.stored_events(run, after).await?
    {
        let lines =
            batch.after(after).take_while(|(number, _)| *number < end).filter(|(_, line)| line.contains(&mention));
        events.extend(parsed(lines).map(|(_, event)| event).filter(|event| match event {
            Event::Activity { at, .. } | Event::StepRetrying { at, .. } => *at.step == *step && *at.key == *key,
            _ => false,
        }));
        after = batch.last_id;
    }
    Ok(events)
}
