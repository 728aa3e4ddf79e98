//! The life of a run: [`start`] queues it, [`queue`] gives it a turn, [`execute`] makes one pass, and [`control`] is what
//! people do to it in between. Every change of its status goes through [`Status::after`].

mod control;
mod execute;
mod mishap;
mod notify;
mod prepare;
mod queue;
mod record;
mod recorder;
mod start;
mod status;
mod steering;
mod watch;

pub(crate) use self::execute::sync;
pub(crate) use self::mishap::Unrecorded;
pub(crate) use self::queue::Queue;
pub(crate) use self::record::Record;
pub use self::record::{Decided, Run};
pub use self::start::StartRequest;
pub use self::status::Status;
pub(crate) use self::watch::Changes;
pub use self::watch::{EventStream, StoredEvent};
