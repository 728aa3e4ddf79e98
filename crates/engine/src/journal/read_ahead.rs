//! Reads a large map's entries on a second thread, ahead of the walk. In an unchanged run that is half of the work.

use std::sync::Arc;
use std::sync::mpsc::{Receiver, sync_channel};
use std::time::{Duration, Instant};

use cairn_workspace::{ElementKey, Records};

use super::{Entry, Journal, file_name};

const BATCH: usize = 128;
const BATCHES_AHEAD: usize = 4;
/// Each holds a folder open.
const MOST_STEPS: usize = 16;
/// A map that executes steps is too slow for this to pay, and a person may edit an entry meanwhile.
const SHELF_LIFE: Duration = Duration::from_millis(250);

/// The entries found for one element, by step.
pub(crate) type Found = Vec<(Arc<str>, Entry)>;

pub(crate) struct ReadAhead {
    batches: Receiver<(Instant, Vec<Found>)>,
    read_at: Instant,
    batch: std::vec::IntoIter<Found>,
}

impl ReadAhead {
    /// Nothing if the map is small or has never run.
    pub fn start(journal: &Journal, steps: &[Arc<str>], elements: &[(ElementKey, bool)]) -> Option<Self> {
        let open =
            |step: &Arc<str>| Some((step.clone(), journal.workspace.records(&journal.in_step(None, step, None))?));
        let steps: Vec<_> = steps.iter().filter(|_| elements.len() > BATCH).filter_map(open).take(MOST_STEPS).collect();
        if steps.is_empty() {
            return None;
        }
        let elements = elements.to_vec();
        let (sender, batches) = sync_channel(BATCHES_AHEAD);
        let read = move || {
            let of_step = |(step, records): &(Arc<str>, Records), key: &ElementKey| {
                Some((step.clone(), Entry::decode(&records.read(&file_name(key)).ok()?, key)?))
            };
            let of_element = |(key, _): &_| steps.iter().filter_map(|step| of_step(step, key)).collect();
            elements
                .chunks(BATCH)
                .try_for_each(|batch| sender.send((Instant::now(), batch.iter().map(of_element).collect())).ok())
        };
        std::thread::Builder::new().name("cairn-journal".into()).spawn(read).ok()?;
        Some(Self { batches, read_at: Instant::now(), batch: Vec::new().into_iter() })
    }

    /// What was found for the next element. A step that is not among it reads its entry itself.
    pub fn next(&mut self) -> Found {
        if self.batch.len() == 0
            && let Ok((read_at, batch)) = self.batches.recv()
        {
            (self.read_at, self.batch) = (read_at, batch.into_iter());
        }
        self.batch.next().filter(|_| self.read_at.elapsed() < SHELF_LIFE).unwrap_or_default()
    }
}
