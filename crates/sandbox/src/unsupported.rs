//! Refuses commands where there is no way to confine them.

use std::env::consts::{ARCH, OS};

use cairn_engine::{CommandOutput, CommandRequest, StepContext, StepError};

use crate::{Credential, Settings};

#[derive(Default)]
pub struct Platform {}

impl Platform {
    pub async fn run(
        &self,
        _: &Settings,
        _: CommandRequest<'_>,
        _: &StepContext,
        _: Credential,
    ) -> Result<CommandOutput, StepError> {
        Err(StepError::Fatal(format!(
            "commands cannot run on {OS} ({ARCH}): the sandbox needs Linux on x86-64 or ARM64. \
             Run this workflow there, or in a Linux virtual machine or container"
        )))
    }
}
