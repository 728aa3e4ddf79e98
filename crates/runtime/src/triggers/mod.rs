//! Starting runs when nobody asks: on a schedule, when files arrive, or when an entity changes.
//!
//! A workflow declares its triggers, and a user arms them, which gives each a record with a [`State`](state::State).
//! A [`Dispatcher`] looks at those records from time to time. It stores a run in the transaction that moves the state
//! on, and only if nobody else has moved it, so neither a crash nor a second process can fire a trigger twice.
//!
//! Nothing here reads the clock except the loops that call [`Dispatcher::poll`].

mod arming;
mod arrivals;
mod cause;
mod dispatcher;
mod fire;
mod listing;
mod news;
mod settling;
mod standing;
mod state;
mod ticks;
mod tracked;
mod watch;

pub(crate) use self::cause::Cause;
pub use self::dispatcher::Dispatcher;
pub use self::fire::Firing;
pub use self::listing::TriggerStatus;
pub use self::watch::Watch;
