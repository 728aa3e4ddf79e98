//! Keeping a process that has lost a workspace from changing it.
//!
//! A process can be frozen between asking the fence and acting. A file is therefore staged first, and put in place only
//! if the fence still allows it; the next holder [takes over](Workspace::take_over) by deleting what is staged, so a late
//! rename finds nothing to move.

use std::io;
use std::sync::LazyLock;

use super::Workspace;
use crate::{FileError, History};

/// A right to change a workspace that can be lost at any moment.
pub trait Fence: Send + Sync {
    /// A number that no other holder has had.
    fn attempt(&self) -> u64;
    /// False, for good, from some time before another process can take over.
    fn is_held(&self) -> bool;
}

impl Workspace {
    /// The same workspace, which refuses every change once `fence` is lost.
    #[must_use]
    pub fn fenced(self, fence: impl Fence + 'static) -> Self {
        Self { fence: Some(Box::new(fence)), ..self }
    }

    /// Shuts out an earlier holder that may yet wake, in the middle of a write.
    pub fn take_over(&self) -> Result<(), FileError> {
        self.sweep();
        // It may have the log open, and must then append to a file that nobody reads.
        match self.copy(&History::path(), &History::path()) {
            Err(error) if error.is_missing() => Ok(()),
            copied => copied,
        }
    }

    /// Refuses once the fence is lost. Whoever lets another program change a file asks first.
    pub fn ensure_held(&self) -> io::Result<()> {
        match &self.fence {
            Some(fence) if !fence.is_held() => Err(io::Error::other("this process no longer holds the workspace")),
            _ => Ok(()),
        }
    }

    /// Keeps this holder's staged files apart from all others'. Processes on two machines can have the same id.
    pub(super) fn holder(&self) -> String {
        static PROCESS: LazyLock<u32> = LazyLock::new(std::process::id);
        self.fence.as_ref().map_or_else(|| PROCESS.to_string(), |fence| format!("attempt{}", fence.attempt()))
    }
}
