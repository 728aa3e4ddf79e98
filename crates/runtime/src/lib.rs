//! Apps, items and the life of a run. The command line and the server are both thin layers over [`Runtime`].
//!
//! Everything about an item goes through an [`ItemHandle`], which exists only once its user's rights are checked.
//! Processes that share a data folder agree through two things alone: the records, and a lock on each workspace.
//! On many machines, a [`Cluster`] supplies the records and the queue of runs.
//!
//! This crate must not know about terminals or HTTP, nor about the embedded model, Temporal or a database server, which are
//! handed to it.

mod apps;
mod briefing;
mod capabilities;
mod chat;
mod cluster;
mod conversation;
mod error;
mod files;
mod hold;
mod items;
mod lookups;
mod maintenance;
mod metrics;
mod models;
mod run;
mod runtime;
mod services;
mod settings;
mod steer;
mod templates;
mod triggers;
mod users;
mod webhook;
mod workflows;

pub use apps::{App, AppListing, Apps, Broken, Profile, ProfileListing, ProfileSummary};
pub use cairn_store::items::Item;
pub use cairn_store::notifications::Notification;
pub use cairn_store::tokens::Token;
pub use cairn_store::users::User;
pub use cairn_store::{Actor, ItemId, Page, RunId, UserId};
pub use chat::{Turn, TurnEvent};
pub use cluster::{ChangeFeed, Cluster, PassId, Scheduler, migrate};
pub use conversation::{Message, Said};
pub use error::{ErrorKind, Result, RuntimeError};
pub use files::{FileEntry, FileKind, LARGEST_UPLOAD, Upload};
pub use items::{ItemChange, ItemHandle, Sharing};
pub use metrics::Metrics;
pub use run::{Decided, EventStream, Run, StartRequest, Status, StoredEvent};
pub use runtime::{Observer, Options, Role, Runtime};
pub use settings::{Price, SETTINGS, Setting, Settings, SettingsError};
pub use steer::{InputEdit, Reach, SteerPlan, StepReach};
pub use templates::{Template, TemplateError, Templates};
pub use triggers::{Dispatcher, Firing, TriggerStatus, Watch};
pub use users::IssuedToken;
pub use webhook::{WebhookAddress, WebhookSecret};
pub use workflows::{Definition, Inspection, Manifest, Origin, WorkflowName};
