//! The turn-taking that all calls to one provider share.

use std::pin::pin;
use std::time::Duration;

use futures_util::FutureExt;
use tokio::sync::{Mutex, MutexGuard, Semaphore, SemaphorePermit, watch};
use tokio::time::{Instant, sleep_until};

use crate::{Listener, ModelError, Waiting};

/// Bounds the calls in flight, pauses them all on a rate limit, and stops them on a fatal error.
///
/// A fatal error fails every call to that model that is waiting. Later calls then go one at a
/// time until the server accepts one, so that a repaired server is noticed without a restart.
pub(super) struct Limiter {
    slots: Semaphore,
    probe: Mutex<()>,
    state: watch::Sender<State>,
}

#[derive(Default)]
struct State {
    paused_until: Option<Instant>,
    last_halt: Option<(String, ModelError)>,
    halts: u64,
    in_doubt: bool,
    accepted: u64,
}

/// Marks when a call began, so that it shares only the fatal errors that came after.
#[derive(Clone, Copy)]
pub(super) struct Ticket(u64);

/// The right to make one attempt.
pub(super) struct Permit<'a> {
    limiter: &'a Limiter,
    probe: Option<MutexGuard<'a, ()>>,
    _slot: Option<SemaphorePermit<'a>>,
}

impl Limiter {
    pub fn new(concurrency: Option<usize>) -> Self {
        let slots = concurrency.unwrap_or(usize::MAX).clamp(1, Semaphore::MAX_PERMITS);
        Self { slots: Semaphore::new(slots), probe: Mutex::new(()), state: watch::Sender::default() }
    }

    pub fn ticket(&self) -> Ticket {
        Ticket(self.state.borrow().halts)
    }

    /// How many attempts the server has accepted so far.
    pub fn accepted(&self) -> u64 {
        self.state.borrow().accepted
    }

    /// Waits for this call's turn, and for `delay` to pass.
    pub async fn admit(
        &self,
        ticket: Ticket,
        model: &str,
        delay: Duration,
        listener: &dyn Listener,
    ) -> Result<Permit<'_>, ModelError> {
        let mut turn = pin!(self.turn(delay));
        let permit = match turn.as_mut().now_or_never() {
            Some(permit) => permit,
            None => {
                let _waiting = Waiting::begin(listener);
                tokio::select! {
                    permit = turn => permit,
                    error = self.halted(ticket, model) => return Err(error),
                }
            }
        };
        self.state.borrow().halt_since(ticket, model).map_or(Ok(permit), Err)
    }

    /// Lets no attempt begin for `delay`.
    pub fn pause(&self, delay: Duration) {
        let until = Some(Instant::now() + delay);
        self.state.send_modify(|state| state.paused_until = state.paused_until.max(until));
    }

    /// Fails the waiting calls to `model` with `error`.
    pub fn halt(&self, model: &str, error: &ModelError) {
        self.state.send_modify(|state| {
            state.last_halt = Some((model.to_owned(), error.clone()));
            state.halts += 1;
            state.in_doubt = true;
        });
    }

    async fn turn(&self, delay: Duration) -> Permit<'_> {
        if !delay.is_zero() {
            tokio::time::sleep(delay).await;
        }
        // The semaphore is never closed.
        let slot = self.slots.acquire().await.ok();
        let mut probe = None;
        if self.in_doubt() {
            probe = Some(self.probe.lock().await).filter(|_| self.in_doubt());
        }
        while let Some(until) = self.paused_until() {
            sleep_until(until).await;
        }
        Permit { limiter: self, probe, _slot: slot }
    }

    fn in_doubt(&self) -> bool {
        self.state.borrow().in_doubt
    }

    fn paused_until(&self) -> Option<Instant> {
        self.state.borrow().paused_until.filter(|until| *until > Instant::now())
    }

    async fn halted(&self, ticket: Ticket, model: &str) -> ModelError {
        let mut changes = self.state.subscribe();
        loop {
            if let Some(error) = changes.borrow_and_update().halt_since(ticket, model) {
                return error;
            }
            // The sender lives as long as `self`, so this cannot fail.
            let _ = changes.changed().await;
        }
    }
}

impl State {
    fn halt_since(&self, ticket: Ticket, model: &str) -> Option<ModelError> {
        let (halted, error) = self.last_halt.as_ref()?;
        (self.halts > ticket.0 && halted == model).then(|| error.clone())
    }
}

impl Permit<'_> {
    /// The server has begun a successful response.
    pub fn accepted(&mut self) {
        // No waiter cares, so none is woken.
        self.limiter.state.send_if_modified(|state| {
            state.accepted += 1;
            state.in_doubt = false;
            false
        });
        self.probe = None;
    }
}
