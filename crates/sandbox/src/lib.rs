//! Runs a step's commands in isolation, and tells the step's trace which files they use.
//!
//! It needs no privileges, no other program and nothing from `main`. It knows nothing of workflows, journals or users:
//! what is protected, and what a read or a write means for a re-run, is for the engine's `Trace` to say.

#[cfg_attr(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64")), path = "linux/mod.rs")]
#[cfg_attr(
    not(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64"))),
    path = "unsupported.rs"
)]
mod platform;
mod settings;

use async_trait::async_trait;
use cairn_engine::{CommandOutput, CommandRequest, Sandbox, StepContext, StepError};
use platform::Platform;
pub use settings::{Credential, Limits, Mode, Settings, UnknownMode};

/// Runs commands as confined processes on this machine.
///
/// Making one costs nothing. The first command sets it up for that command's workspace, and dropping it releases its
/// processes and temporary files.
pub struct LocalSandbox {
    settings: Settings,
    platform: Platform,
}

impl LocalSandbox {
    /// A sandbox for one run, or one conversation.
    pub fn new(settings: Settings) -> Self {
        Self { settings, platform: Platform::default() }
    }

    /// Runs a command, with `credential` if the workflow's author wrote it.
    pub async fn run_with(
        &self,
        request: CommandRequest<'_>,
        context: &StepContext,
        credential: Credential,
    ) -> Result<CommandOutput, StepError> {
        let credential = if request.authored { credential } else { Credential::default() };
        self.platform.run(&self.settings, request, context, credential).await
    }
}

#[async_trait]
impl Sandbox for LocalSandbox {
    async fn run(&self, request: CommandRequest<'_>, context: &StepContext) -> Result<CommandOutput, StepError> {
        self.run_with(request, context, Credential::default()).await
    }
}
