//! The engine walks a workflow from the top and, for each step that it meets, reuses the journal's entry or executes
//! the step. One such walk is a [`Pass`]; a run is as many passes as its pauses and crashes make necessary.
//!
//! Models, sandboxes and capabilities reach it through the traits in [`Services`]. It knows nothing of users,
//! databases or HTTP, and what must outlive a pass outside the workspace is handed in as [`Reviews`] and [`Spent`].

pub mod authoring;
mod context;
mod error;
mod event;
mod gate;
mod interpret;
mod journal;
mod ledger;
mod lineup;
mod map;
mod pass;
mod preview;
mod progress;
mod scope;
mod services;
mod step;
mod stopwatch;
mod trace;
mod work;

pub use context::{Caller, StepContext, Waiting};
pub use error::{Failure, Interrupt, StepError};
pub use event::{Activity, ElementOutcome, Ending, Event, EventSink, StepRef, Stream, Usage};
pub use gate::{
    Decision, DecisionError, DecisionRequest, Gate, PendingDecision, Reviews, Row, RowStatus, Table, Verdict,
};
pub use journal::{Dependencies, Entry, Ingredients, Journal, Seen};
pub use lineup::Lineup;
pub use map::{Finished, Map, MapSetup};
pub use pass::{Limits, Outcome, Pass, Report, RunFacts, Spent, Workflow};
pub use preview::{Action, PlannedStep};
pub use progress::{PhaseProgress, PhaseStatus, Progress};
pub use scope::{Place, Scope};
pub use services::{
    Agent, AgentSetup, Ask, Capabilities, CommandOutput, CommandRequest, Conversation, Fields, Reply, Sandbox, Services,
};
pub use step::{Policy, Work};
pub use trace::{Boundary, Trace};
pub use work::{AgentWork, CapabilityWork, CommandWork, FurtherCheck, Revision, Task, Terms};
