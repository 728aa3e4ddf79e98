//! Takes a pass's events in memory, so that the engine never waits for the database.

use cairn_engine::{Activity, Event, EventSink, Progress, Spent, StepRef};
use cairn_store::{ItemId, RunId, Transaction, events, messages};
use parking_lot::Mutex;
use tokio::sync::Notify;
use tokio_util::sync::CancellationToken;

use super::Record;
use crate::conversation::Transcript;
use crate::{Message, Result, Runtime};

/// A quick pass is saved in portions while it goes on, so that little is left to wait for when it ends.
const PORTION_OF_EVENTS: usize = 128 << 10;
const PORTION_OF_STEPS: u64 = 128;

/// Why a pass was told to stop.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) enum Stop {
    Cancelled,
    Failed(String),
}

pub(super) struct Recorder {
    runtime: Runtime,
    pub run: RunId,
    item: ItemId,
    /// Also fires, with no cause, when the pass is to be left to another process.
    pub stopped: CancellationToken,
    /// Fires when enough events are waiting to be worth storing before their time.
    pub has_many_events: Notify,
    /// Fires when enough steps have passed to be worth a flush before its time.
    pub has_many_steps: Notify,
    cause: Mutex<Option<Stop>>,
    state: Mutex<State>,
}

struct State {
    tally: Tally,
    transcript: Transcript,
    lines: Vec<u8>,
    /// The text that each reply has gained since the last line. A model sends a word at a time, and a line for each
    /// would be a hundred times the size of the reply.
    pieces: Vec<(StepRef, String)>,
}

impl State {
    fn write(&mut self, event: Event) {
        write_line(&mut self.lines, &event);
        self.transcript.apply(event);
    }

    fn write_pieces(&mut self) {
        while let Some((at, text)) = self.pieces.pop() {
            self.write(Event::Activity { at, activity: Activity::Text { text } });
        }
    }
}

/// The running totals that the run's record carries.
#[derive(Clone)]
pub(super) struct Tally {
    progress: Progress,
    cost: Option<f64>,
    /// Kept here too, so that a kill does not hand back a budget.
    spent: Spent,
    /// A run that gets on between kills is not what causes them.
    has_advanced: bool,
}

impl Tally {
    pub fn store_in(self, record: &mut Record) {
        (record.run.progress, record.run.cost, record.spent) = (self.progress, self.cost, self.spent);
        if self.has_advanced {
            record.crashes = 0;
        }
    }
}

/// Events and messages that are not stored yet.
pub(super) struct Unsaved {
    run: RunId,
    item: ItemId,
    lines: Vec<u8>,
    messages: Vec<Message>,
}

impl Unsaved {
    pub fn is_empty(&self) -> bool {
        self.lines.is_empty() && self.messages.is_empty()
    }

    pub fn store(&self, transaction: &Transaction<'_>) -> Result<()> {
        events::append(transaction, &self.run, &self.lines)?;
        Ok(messages::append(transaction, &self.item, &self.messages)?)
    }
}

pub(super) fn write_line(lines: &mut Vec<u8>, event: &Event) {
    serde_json::to_writer(&mut *lines, event).expect("an event is plain data, and memory takes any write");
    lines.push(b'\n');
}

impl Recorder {
    pub fn new(runtime: &Runtime, record: &Record, stopped: CancellationToken) -> Self {
        let run = &record.run;
        let tally = Tally { progress: run.progress.clone(), cost: run.cost, spent: record.spent, has_advanced: false };
        Self {
            runtime: runtime.clone(),
            run: run.id.clone(),
            item: run.item_id.clone(),
            stopped,
            has_many_events: Notify::new(),
            has_many_steps: Notify::new(),
            cause: Mutex::default(),
            state: Mutex::new(State {
                tally,
                transcript: Transcript::of_run(&run.id),
                lines: Vec::new(),
                pieces: Vec::new(),
            }),
        }
    }

    /// Stops the pass. The first cause stands.
    pub fn stop(&self, cause: Stop) {
        self.cause.lock().get_or_insert(cause);
        self.stopped.cancel();
    }

    pub fn cause(&self) -> Option<Stop> {
        self.cause.lock().clone()
    }

    pub fn tally(&self) -> Tally {
        self.state.lock().tally.clone()
    }

    /// `is_last` also takes the replies that were cut short.
    pub fn take(&self, is_last: bool) -> Unsaved {
        let mut state = self.state.lock();
        state.write_pieces();
        let (lines, messages) = (std::mem::take(&mut state.lines), state.transcript.take(is_last));
        Unsaved { run: self.run.clone(), item: self.item.clone(), lines, messages }
    }

    fn charge(&self, tally: &mut Tally, event: &Event) {
        let settings = self.runtime.settings();
        match event {
            Event::StepStarted { .. } => tally.spent.steps += 1,
            Event::StepPassed { .. } => {
                tally.has_advanced = true;
                if tally.progress.steps_run.is_multiple_of(PORTION_OF_STEPS) {
                    self.has_many_steps.notify_one();
                }
            }
            Event::Activity { activity: Activity::Usage { model, usage }, .. } => {
                tally.spent.usage += *usage;
                let Some(price) = settings.prices.get(&**model) else { return };
                let cost = tally.cost.get_or_insert(0.0);
                *cost += (usage.input_tokens as f64 * price.input + usage.output_tokens as f64 * price.output) / 1e6;
                if let Some(budget) = settings.max_cost.filter(|budget| *cost > *budget) {
                    self.stop(Stop::Failed(format!(
                        "the run cost more than its budget of {budget}; raise CAIRN_MAX_COST, or run again to continue"
                    )));
                }
            }
            _ => {}
        }
    }
}

impl EventSink for Recorder {
    fn emit(&self, event: Event) {
        self.runtime.observe(&self.run, &event);
        let state = &mut *self.state.lock();
        if state.lines.len() >= PORTION_OF_EVENTS {
            self.has_many_events.notify_one();
        }
        state.tally.progress.apply(&event);
        self.charge(&mut state.tally, &event);
        if let Event::Activity { at, activity: Activity::Text { text } } = event {
            match state.pieces.iter_mut().rfind(|(open, _)| *open == at) {
                Some((_, so_far)) => so_far.push_str(&text),
                None => state.pieces.push((at, text)),
            }
        } else {
            state.write_pieces();
            state.write(event);
        }
    }
}
