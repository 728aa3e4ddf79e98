//! `run_step`: reuse the journal's entry if it is fresh, or execute the step and write one.

mod freshness;

use std::time::Duration;

use cairn_workspace::{ElementKey, Glob, State, WorkspacePath, fault_point};
use futures_util::future::join;
use serde_json::Value;

use self::freshness::{Question, Stale, is_torn};
use crate::journal::{Blank, encode};
use crate::ledger::{Output, Position};
use crate::trace::Record;
use crate::{
    Action, Entry, Event, Ingredients, Interrupt, Place, Scope, Seen, Services, StepContext, StepError, StepRef, Trace,
};

/// Something that can be journaled: an agent turn, a command, a capability call, a function.
pub trait Work: Sync {
    /// All that decides the result, apart from what the step finds by reading.
    fn ingredients(&self, services: &Services) -> Result<Ingredients, StepError>;

    /// How it is run.
    fn policy(&self) -> Policy;

    /// Further files that it depends on.
    fn reads(&self) -> &[Glob] {
        &[]
    }

    /// Whether a stored result, which a person may have edited, still has the right shape.
    fn accepts(&self, _result: &Value) -> bool {
        true
    }

    /// Whether the effect outside the workspace that gave `result` still exists.
    fn still_holds(
        &self,
        _services: &Services,
        _result: &Value,
    ) -> impl Future<Output = Result<bool, StepError>> + Send {
        async { Ok(true) }
    }

    /// Does the work, checks included, and gives the result. `previous` is the result that this one replaces.
    fn perform(
        &self,
        context: &StepContext,
        previous: Option<&Value>,
    ) -> impl Future<Output = Result<Value, StepError>> + Send;
}

/// How a step is run. None of it is part of the step's hash.
#[derive(Debug, Clone, Copy)]
pub struct Policy {
    /// Whether a later run may reuse the result.
    pub cache: bool,
    /// The time allowed, if not the operator's default.
    pub timeout: Option<Duration>,
    /// Whether it needs one of the slots for model turns and commands.
    pub takes_slot: bool,
    /// Whether the files of its last execution stay when it executes again, as last week's report does.
    pub accumulates: bool,
    /// How many revision notes of this run it must have answered.
    pub revisions: usize,
    /// Whether its result belongs to its element's item, so that another item in the same position cannot reuse it.
    pub is_personal: bool,
}

impl Policy {
    /// Whether its files are a record of what happened, which no later run may take back: nothing could make them again.
    fn is_record(self) -> bool {
        !self.cache
    }

    /// Whether it starts from the files of its last execution, as a revision does from the draft.
    fn keeps_last_files(self) -> bool {
        self.is_record() || self.accumulates || self.revisions > 0
    }
}

impl Default for Policy {
    fn default() -> Self {
        Self { cache: true, timeout: None, takes_slot: false, accumulates: false, revisions: 0, is_personal: false }
    }
}

/// A step that has been found stale.
struct Due<'a> {
    place: &'a Place,
    key: ElementKey,
    entry_path: WorkspacePath,
    position: Position,
    ingredients: Ingredients,
    previous: Option<Entry>,
    reason: Stale,
}

impl Scope {
    /// Gives the result of `work`: from the journal if nothing that it used has changed, or else by executing it.
    pub async fn run_step(&self, place: &Place, work: &impl Work) -> Result<Value, Interrupt> {
        let pass = &self.pass;
        pass.check_running()?;
        pass.enter_phase(&place.phase, self.element.is_some());
        self.element.iter().for_each(|element| element.frame.admit(&place.step));
        let key = self.key_of(place);
        let position = self.position(&place.step, &key);
        let ingredients = work.ingredients(&pass.services).map_err(|error| self.failure(place, error, false))?;
        let question = Question { pass, position: &position, ingredients: &ingredients, work };
        let fatal = |error: StepError| self.failure(place, error, false);

        let is_invalidated = pass.preview.as_ref().is_some_and(|preview| preview.invalidates(&place.step, key.text()));
        let previous = self.entry(&place.step, &key)?;
        let reason = match &previous {
            _ if is_invalidated => Stale::Invalidated,
            None => match self.recorded_failure(place, &key) {
                None => Stale::New,
                Some(failure) if question.stale_inputs(&failure).await.map_err(fatal)?.is_some() => Stale::FailedBefore,
                Some(failure) if failure.run != pass.run.id || self.element.is_none() => Stale::FailedBefore,
                Some(failure) => return Err(fatal(StepError::Failed(failure.error.unwrap_or_default()))),
            },
            Some(entry) => match question.stale(entry).await.map_err(fatal)? {
                Some(reason) => reason,
                None => return self.reuse(place, &position, previous.expect("it was just matched")),
            },
        };
        if let Some(interrupt) = pass.gates.reopen_carried(self) {
            return Err(interrupt);
        }
        if pass.preview.is_some() {
            self.plan(place, Action::Run, || reason.to_string());
            pass.ledger
                .pass(&position, previous.iter().flat_map(|entry| entry.wrote.keys()).collect::<Vec<_>>().into_iter());
            return Err(Interrupt::Unknown);
        }
        let entry_path = self.journal().entry_path(&place.step, &key);
        // Boxed, so that the many steps which are reused do not carry room for an execution.
        Box::pin(self.execute(Due { place, key, entry_path, position, ingredients, previous, reason }, work)).await
    }

    fn entry(&self, step: &str, key: &ElementKey) -> Result<Option<Entry>, Interrupt> {
        match self.element.as_ref().filter(|element| element.key == *key).and_then(|element| element.take_entry(step)) {
            None if self.pass.never_run.get().is_some_and(|steps| steps.contains(step)) => Ok(None),
            None => self
                .journal()
                .load(&self.journal().entry_path(step, key), key)
                .map_err(|error| self.abort(error.to_string())),
            read_ahead => Ok(read_ahead),
        }
    }

    fn recorded_failure(&self, place: &Place, key: &ElementKey) -> Option<Entry> {
        let journal = self.pass.knows_failures.then(|| self.journal())?;
        journal.load(&journal.failure_path(&place.step, key), key).ok()?
    }

    fn reuse(&self, place: &Place, position: &Position, entry: Entry) -> Result<Value, Interrupt> {
        if self.pass.preview.is_none() && !entry.wrote.is_empty() {
            self.pass.ledger.replay(position).map_err(|error| self.abort(error.to_string()))?;
        }
        self.plan(place, Action::Skip, || "it is up to date".to_owned());
        let at = self.step_ref(place);
        self.advance(&at, position, &entry, false);
        self.emit(Event::StepSkipped { at, this_run: entry.run == self.pass.run.id });
        Ok(entry.result)
    }

    /// Moves the walk past a step whose entry is good.
    fn advance(&self, at: &StepRef, position: &Position, entry: &Entry, executed: bool) {
        self.pass.ledger.pass(position, entry.wrote.keys());
        if entry.run == self.pass.run.id {
            self.pass.gates.note_new_work();
        }
        let evidence = self.pass.gates.note_step(at, entry);
        self.element.iter().for_each(|element| element.note_step(&at.step, executed, evidence));
    }

    async fn execute(&self, due: Due<'_>, work: &impl Work) -> Result<Value, Interrupt> {
        let (pass, policy, at) = (&self.pass, work.policy(), self.step_ref(due.place));
        let stable_key =
            due.place.key.is_none() && self.element.as_ref().is_some_and(|element| element.frame.stable_keys);
        let (trace, is_successor) = (Trace::new(pass, due.position.clone()), matches!(due.reason, Stale::Shifted));
        let context = StepContext::within(self, at.clone(), trace, stable_key, is_successor);
        let _working = Working::begin(self);
        let _slot = match policy.takes_slot.then(|| pass.limits.slots.try_acquire()) {
            Some(Err(_)) => {
                let _waiting = context.wait();
                pass.limits.slots.acquire().await.ok()
            }
            slot => slot.and_then(Result::ok),
        };
        pass.check_running()?;
        pass.spend_step().map_err(|error| self.abort(error.to_string()))?;
        self.emit(Event::StepStarted { at: at.clone(), reason: due.reason.to_string() });

        let limit = policy.timeout.unwrap_or(pass.limits.step_timeout);
        let performing = context.timed(limit, self.perform(&due, work, &context));
        // While a lone step waits for its model or its command, there is nothing else to do. The slots bound the open files.
        let has_time = policy.takes_slot && self.element.is_none();
        let making_room = async {
            // The request leaves first, through a task of its own.
            tokio::task::yield_now().await;
            Blank::new(&pass.workspace, &due.entry_path)
        };
        let (performed, blank) = if has_time { join(performing, making_room).await } else { (performing.await, None) };
        pass.check_running()?;
        let mut record = context.trace().finish();
        let mut entry = Entry::new(due.ingredients.hash(), Value::Null, at.key.clone(), pass.run.id.clone());
        entry.ingredients = due.ingredients.abridged();
        entry.used = std::mem::take(&mut record.dependencies);
        entry.untraced = record.untraceable;
        entry.seats = self.element.iter().filter(|_| policy.is_personal).flat_map(|it| it.seats(pass)).collect();
        entry.answered = (policy.revisions > 0).then_some(policy.revisions);
        let committing = async {
            entry.result = performed?;
            self.commit(&due, policy, &mut entry, blank, &record).await
        };
        match committing.await {
            Ok(()) => {
                self.advance(&at, &due.position, &entry, true);
                self.emit(Event::StepPassed { at, milliseconds: context.stopwatch().elapsed().as_millis() as u64 });
                Ok(entry.result)
            }
            Err(error) => Err(self.failure(due.place, self.roll_back(&due, entry, error), true)),
        }
    }

    async fn perform(&self, due: &Due<'_>, work: &impl Work, context: &StepContext) -> Result<Value, StepError> {
        let (journal, policy, step) = (self.journal(), work.policy(), &due.place.step);
        if let Some(previous) = &due.previous {
            self.adopt_outputs(&due.position, previous)?;
            self.pass.workspace.remove(&due.entry_path)?;
        }
        if self.pass.knows_failures {
            self.pass.workspace.remove(&journal.failure_path(step, &due.key))?;
            self.pass.workspace.remove_tree(&journal.failed_files(step, due.key.text()))?;
        }
        self.pass.ledger.prepare(&due.position, policy.keeps_last_files())?;
        work.reads().iter().try_for_each(|glob| context.trace().depend_on_glob(glob))?;
        work.perform(context, due.previous.as_ref().map(|entry| &entry.result)).await
    }

    /// After a power cut, an output may be torn or the history may have lost it. Either way it is still the step's own.
    fn adopt_outputs(&self, position: &Position, previous: &Entry) -> Result<(), StepError> {
        let ledger = &self.pass.ledger;
        let has_removed = previous.wrote.values().any(|left| !left.exists());
        for (path, left) in previous.wrote.iter().filter(|(_, left)| matches!(left, State::File { .. })) {
            let present = match ledger.output(position, path, *left)? {
                Output::Changed(now @ State::File { .. }) if is_torn(&self.pass, previous, path, now) => now,
                Output::Intact if previous.run == self.pass.run.id && !ledger.knows(path) => *left,
                _ => continue,
            };
            ledger.adopt(position, path, present, has_removed || previous.used.reads.contains_key(path));
        }
        Ok(())
    }

    async fn commit(
        &self,
        due: &Due<'_>,
        policy: Policy,
        entry: &mut Entry,
        blank: Option<Blank<'_>>,
        record: &Record,
    ) -> Result<(), StepError> {
        let (pass, reads) = (&self.pass, &mut entry.used.reads);
        if !record.written.is_empty() {
            let was_read = |path: &_| matches!(reads.get(path), Some(Seen::Content(_)));
            entry.wrote = pass.ledger.outputs(&due.position, was_read)?;
            // Looking at the place for an output is not reading an input: a person's edit of the output must be kept.
            reads.retain(|path, seen| {
                !entry.wrote.contains_key(path) || matches!(seen, Seen::Content(State::File { .. } | State::Link(_)))
            });
            let files = entry.wrote.iter().filter(|(_, state)| matches!(state, State::File { .. }));
            entry.written_at = files.filter_map(|(path, _)| pass.workspace.changed_at(path)).max();
        }
        fault_point("before-entry");
        match blank {
            Some(blank) => blank.fill(&encode(entry))?,
            // A step can be stopped while it waits. Its writes are then undone, and no entry may come to vouch for them.
            None if self.element.is_some() && !pass.ledger.has_writes(&due.position) => {
                pass.scribe.write(due.entry_path.clone(), encode(entry)).await?;
            }
            None => pass.journal.write_file(&due.entry_path, entry)?,
        }
        fault_point("after-entry");
        pass.ledger.commit(&due.position, policy.is_record())?;
        for (path, copy) in &record.saved {
            if entry.wrote.contains_key(path) {
                let message =
                    format!("`{}` replaced `{path}`, which no step had made; it is saved as `{copy}`", due.place.step);
                self.emit(Event::Notice { message });
            } else {
                pass.workspace.remove(copy)?;
            }
        }
        Ok(())
    }

    /// Undoes a failed step's writes and records the failure. Gives the error to report.
    fn roll_back(&self, due: &Due<'_>, entry: Entry, error: StepError) -> StepError {
        let journal = self.journal();
        // A command does not say that the disk was why it failed, and no other step would fare better.
        let error = match error {
            StepError::Rejected(cause) | StepError::Failed(cause) if self.pass.workspace.is_full() => StepError::Fatal(
                format!("the disk is full; free some space and run again. `{}` failed: {cause}", due.place.step),
            ),
            error => error,
        };
        let undone = self.pass.ledger.abandon(&due.position);
        if matches!(error, StepError::Fatal(_)) {
            return error;
        }
        let failure = Entry { error: Some(error.to_string()), result: Value::Null, wrote: Default::default(), ..entry };
        let recorded =
            undone.and_then(|()| journal.write_file(&journal.failure_path(&due.place.step, &due.key), &failure));
        recorded.map_or_else(|fault| StepError::Fatal(fault.to_string()), |()| error)
    }
}

/// Counts a step among those whose waits stop the run's clock only if all of them wait.
struct Working<'a>(&'a Scope);

impl<'a> Working<'a> {
    fn begin(scope: &'a Scope) -> Self {
        scope.pass.stopwatch.adjust(1, 0);
        Self(scope)
    }
}

impl Drop for Working<'_> {
    fn drop(&mut self) {
        self.0.pass.stopwatch.adjust(-1, 0);
    }
}
