//! A workspace is a folder that steps may use and cannot leave. This crate names its files, reads and writes them
//! safely, fingerprints them, and keeps the history of which step wrote what.
//!
//! It knows nothing of workflows, models or runs beyond their names.

mod error;
mod fault;
mod files;
mod fingerprint;
mod glob;
mod history;
mod key;
mod path;
mod stat_cache;
mod state;
mod text;
mod vault;
mod wildcards;

pub use error::{FileError, FileErrorKind};
pub use fault::fault_point;
pub use files::{Child, ChildKind, Fence, Records, Staged, Workspace};
pub use fingerprint::{Fingerprint, Hasher};
pub use glob::{Glob, GlobError};
pub use history::{History, Status, Write, Writer};
pub use key::ElementKey;
pub use path::{PathError, WorkspacePath};
pub use state::State;
pub use text::{DecodeError, decode_text};
pub use vault::Vault;
