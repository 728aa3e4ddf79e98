//! One trigger in a dispatcher's care: keeping up with its workflow, and deciding what is due.

use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use cairn_language::{EntityChange, EntityTrigger, FilesTrigger, Schedule, Trigger};
use cairn_store::items::{self, Item};
use cairn_store::notifications::{self, Notification};
use cairn_store::triggers::{self, EntityEvent, Record};
use cairn_workspace::{Fingerprint, History, WorkspacePath};
use jiff::Timestamp;

use super::arrivals;
use super::cause::{Cause, Chain, ChangedEntity, Refusal};
use super::fire::{Advance, Attempt, Firing};
use super::listing::with_offset;
use super::news::News;
use super::settling::Settling;
use super::standing::{Ready, Standing};
use super::state::{State, subject};
use super::ticks::{self, Tick};
use crate::runtime::blocking;
use crate::workflows::Source;
use crate::{Result, Runtime, RuntimeError};

/// How soon a change to a profile or to a user's rights is noticed. It is also looked for before each run.
const REREAD: Duration = Duration::from_mins(1);
/// Changes to one entity among this many start one run.
const CHANGES_AT_ONCE: u64 = 256;

/// The size and modification time of a definition's file, if there is one.
pub(super) type Version = Option<(u64, SystemTime)>;

pub(super) fn version(runtime: &Runtime, item: &Item, source: &Source) -> Version {
    let path: PathBuf = match source {
        Source::Item(id) => runtime.workspace_root(item).join(WorkspacePath::DEFINITIONS).join(format!("{id}.json")),
        Source::File { path, .. } => path.clone(),
    };
    path.metadata().and_then(|metadata| Ok((metadata.len(), metadata.modified()?))).ok()
}

pub(super) struct Tracked {
    pub record: Record,
    runtime: Runtime,
    item: Item,
    state: State,
    /// None while it is suspended.
    ready: Option<Ready>,
    /// When `ready` was worked out, and from what.
    read: Option<(Timestamp, Version)>,
    settling: Settling,
}

impl Tracked {
    /// None if the record is out of date already.
    pub async fn read(runtime: &Runtime, record: Record) -> Result<Option<Self>> {
        let this = runtime.clone();
        let reading = runtime.database().read(move |connection| {
            let stored = items::find(connection, &record.item)?.zip(triggers::state(connection, &record)?);
            let settling = Settling::default();
            Ok(stored.map(|(item, state)| Self {
                record,
                runtime: this,
                item,
                state,
                ready: None,
                read: None,
                settling,
            }))
        });
        reading.await
    }

    pub async fn poll(&mut self, now: Timestamp) -> Result<Option<Firing>> {
        let version = version(&self.runtime, &self.item, &self.state.source);
        if !self.read.is_some_and(|(at, read)| read == version && now.duration_since(at).unsigned_abs() < REREAD) {
            self.ready = self.reread(now).await?;
            self.read = Some((now, version));
        }
        let Some(ready) = self.ready.take() else { return Ok(None) };
        let firing = match &ready.trigger {
            Trigger::Schedule(schedule) => self.keep_schedule(&ready, schedule, now).await,
            Trigger::Files(files) => self.answer_files(&ready, files, now).await,
            Trigger::Entity(entity) => self.answer_change(&ready, entity, now).await,
        };
        self.ready = Some(ready);
        firing
    }

    async fn reread(&mut self, now: Timestamp) -> Result<Option<Ready>> {
        let ready = match self.runtime.standing(&self.record, &self.state).await? {
            Standing::Ready(ready) => *ready,
            Standing::Suspended(reason) => return self.tell("suspended", reason, false).await.map(|()| None),
            Standing::Withdrawn => {
                let reason = "The workflow is gone, or no longer declares it.".to_owned();
                return self.tell("disarmed", reason, true).await.map(|()| None);
            }
        };
        if subject(&ready.trigger, &ready.loaded.profile)? == self.state.subject {
            return Ok(Some(ready));
        }
        let listens = matches!(ready.trigger, Trigger::Entity(_));
        let fresh = blocking(move || State::new(&ready.trigger, &ready.loaded, &*ready.item.workspace()?, now)).await?;
        let advance =
            self.advance(State { accepted: self.state.accepted, handled: now.max(self.state.handled), ..fresh });
        let restarting = self.runtime.database().write(move |transaction| {
            if advance.store(transaction)? && listens {
                triggers::listen(transaction, &advance.record.id, &advance.state.subject)?;
            }
            Ok(None)
        });
        restarting.await
    }

    /// Nobody is looking at a trigger, so its user is told, once, when it stops working.
    async fn tell(&self, happened: &str, reason: String, forget: bool) -> Result<()> {
        let Record { id, workflow, kind, user, revision, armed, .. } = self.record.clone();
        let once = format!("trigger/{id}/{revision}/{}", Fingerprint::of(reason.as_bytes()));
        let title = format!("{}: the {kind} trigger of `{workflow}` is {happened}", self.item.title);
        let notification = Notification {
            item_id: Some(self.item.id.clone()),
            ..Notification::new(user, format!("trigger_{happened}"), title, reason)
        };
        let telling = self.runtime.database().write(move |transaction| {
            if forget {
                triggers::delete(transaction, &id)?;
            }
            if !armed || notifications::send(transaction, &notification, Some(&once))? {
                tracing::warn!("{}: {}", notification.title, notification.body);
            }
            Ok(())
        });
        telling.await
    }

    fn advance(&self, state: State) -> Advance {
        Advance { record: self.record.clone(), state, answered: Vec::new(), firing: None }
    }

    /// Moves on without a run. The new revision makes the next poll read the trigger again.
    async fn pass(&self, advance: Advance) -> Result<Option<Firing>> {
        let passing = self
            .runtime
            .database()
            .write(move |transaction| Ok(advance.store(transaction)?.then_some(advance.firing).flatten()));
        passing.await
    }

    fn outcome(&mut self, attempt: Attempt) -> Option<Firing> {
        self.read = None;
        if let Attempt::Started(firing) = attempt { Some(firing) } else { None }
    }

    async fn keep_schedule(&mut self, ready: &Ready, schedule: &Schedule, now: Timestamp) -> Result<Option<Firing>> {
        let Some(Tick { time, missed }) = ticks::due(schedule, self.state.handled, now) else { return Ok(None) };
        let advance = self.advance(State { handled: time.timestamp(), ..self.state.clone() });
        let cause = Cause { time: with_offset(&time), ..Cause::new(&self.record.kind, now) };
        let late = if missed == 0 { String::new() } else { format!(", in place of {missed} that were missed") };
        let firing = Firing::new(now, format!("the tick of {}{late}", time.strftime("%Y-%m-%d %H:%M %Z")));
        match advance.clone().start(&ready.item, firing.clone(), cause, Some(time.date())).await? {
            Attempt::Busy(reason) => self.pass(Advance { firing: Some(firing.skipped(reason)), ..advance }).await,
            attempt => Ok(self.outcome(attempt)),
        }
    }

    async fn answer_files(&mut self, ready: &Ready, files: &FilesTrigger, now: Timestamp) -> Result<Option<Firing>> {
        // What a run has half done is not worth looking at. Whatever arrives meanwhile is still there afterwards.
        if self.runtime.active_record(&self.item).await?.is_some() {
            self.settling = Settling::default();
            return Ok(None);
        }
        let (item, glob) = (ready.item.clone(), arrivals::watched(files, &ready.loaded.profile)?);
        let listing = blocking(move || arrivals::list(&*item.workspace()?, &glob)).await?;
        if arrivals::is_all_seen(&self.state.seen, &listing) {
            self.settling = Settling::default();
            return Ok(None);
        }
        let Some(listing) = self.settling.observe(listing, now, files.settle) else { return Ok(None) };

        let (item, mut state) = (ready.item.clone(), self.state.clone());
        let comparing = blocking(move || {
            let workspace = item.workspace()?;
            let seen = arrivals::see(&workspace, &state.seen, &listing);
            let arrived = arrivals::between(&state.seen, &seen, &History::load(&workspace)?);
            state.seen = seen;
            Ok((state, arrived))
        });
        let (mut state, arrived) = comparing.await?;
        let traces_writes = self.runtime.settings().sandbox != cairn_sandbox::Mode::None;
        let (workflow, last_run, echoes) = (self.record.workflow.clone(), state.last_run.clone(), state.echoes);
        let judging = self.runtime.database().read(move |connection| {
            News::judge(connection, &workflow, arrived)?.unless_echo(
                connection,
                last_run.as_ref(),
                echoes,
                traces_writes,
            )
        });
        let News { mut files, chain, refusal, echoes, .. } = judging.await?;
        state.echoes = echoes;
        let advance = self.advance(state);
        let Some(first) = files.first() else {
            let firing = refusal.map(|(path, reason)| Firing::new(now, format!("`{path}`")).skipped(reason));
            return self.pass(Advance { firing, ..advance }).await;
        };
        let more = if files.len() == 1 { String::new() } else { format!(" and {} more", files.len() - 1) };
        let firing = Firing::new(now, format!("`{first}`{more}"));
        // As in a glob, the run's inputs are not among its documents.
        files.retain(|path| *path != ready.loaded.profile.input_file);
        let cause = Cause { files, chain, ..Cause::new(&self.record.kind, now) };
        Ok(self.outcome(advance.start(&ready.item, firing, cause, None).await?))
    }

    async fn answer_change(&mut self, ready: &Ready, entity: &EntityTrigger, now: Timestamp) -> Result<Option<Firing>> {
        let (id, item) = (self.record.id.clone(), self.item.id.clone());
        let reading = self.runtime.database().read(move |connection| {
            let mut changes = Vec::new();
            if cairn_store::runs::active::<crate::run::Record>(connection, &item)?.is_none() {
                for (id, event) in triggers::unanswered(connection, &id, CHANGES_AT_ONCE)? {
                    let chain = event.run.as_ref().map(|run| Chain::through(connection, run)).transpose()?;
                    changes.push((id, event, chain.flatten().unwrap_or_default()));
                }
            }
            Ok::<_, RuntimeError>(changes)
        });
        let change_of = |event: &EntityEvent| if event.created { EntityChange::Created } else { EntityChange::Updated };
        let firing = |event: &EntityEvent| {
            Firing::new(now, format!("{} {} was {}", entity.type_name, event.number, change_of(event).name()))
        };
        let (mut answered, mut skipped, mut due) = (Vec::new(), None, None::<(EntityEvent, Chain)>);
        for (id, event, chain) in reading.await? {
            match (&mut due, chain.may_start(&self.record.workflow)) {
                (Some((first, _)), _) if first.number == event.number => first.fields = event.fields,
                (Some(_), _) => continue,
                (None, _) if !entity.on.contains(&change_of(&event)) => {}
                (None, Err(Refusal::Own)) => {}
                (None, Err(Refusal::Because(reason))) => skipped = Some(firing(&event).skipped(reason)),
                (None, Ok(())) if skipped.is_some() => break,
                (None, Ok(())) => due = Some((event, chain)),
            }
            answered.push(id);
        }
        if answered.is_empty() {
            return Ok(None);
        }
        let advance = Advance { answered, ..self.advance(self.state.clone()) };
        let Some((event, chain)) = due else { return self.pass(Advance { firing: skipped, ..advance }).await };
        let (firing, change) = (firing(&event), change_of(&event));
        let changed =
            ChangedEntity { type_name: entity.type_name.clone(), number: event.number, change, fields: event.fields };
        let cause = Cause { entity: Some(changed), chain, ..Cause::new(&self.record.kind, now) };
        Ok(self.outcome(advance.start(&ready.item, firing, cause, None).await?))
    }
}
