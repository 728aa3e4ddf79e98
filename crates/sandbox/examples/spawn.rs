//! Times 1,000 traced commands, two at a time: `cargo run --release -p cairn-sandbox --example spawn [MODE] [SCRIPT]`.

#[path = "../tests/sandbox/services.rs"]
mod services;

use std::error::Error;
use std::sync::Arc;
use std::time::Instant;

use cairn_engine::{Boundary, CommandRequest, StepContext, StepError};
use cairn_language::Command;
use cairn_sandbox::{LocalSandbox, Mode, Settings};
use cairn_workspace::Workspace;

const COMMANDS: usize = 1000;

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Box<dyn Error>> {
    let mut arguments = std::env::args().skip(1);
    let mode: Mode = arguments.next().map(|mode| mode.parse()).transpose()?.unwrap_or_default();
    let command = Command::Shell(arguments.next().unwrap_or_else(|| "true".into()));
    let folder = tempfile::tempdir()?;
    let workspace = Arc::new(Workspace::open(folder.path())?);

    let start = Instant::now();
    let services = services::only(Arc::new(LocalSandbox::new(Settings { mode, ..Settings::default() })));
    let context = StepContext::detached("spawn", workspace, Boundary::default(), services, Arc::new(|_| {}));
    let half = async || {
        for _ in 0..COMMANDS / 2 {
            let output =
                context.run_command(CommandRequest { command: &command, network: false, authored: true }).await?;
            if output.exit_code != 0 {
                return Err(StepError::Failed(output.stderr));
            }
        }
        Ok(())
    };
    tokio::try_join!(half(), half())?;
    drop(context);
    println!("{COMMANDS} commands in {:.2?}, setting up and releasing the sandbox included", start.elapsed());
    Ok(())
}
