//! The sandbox on Linux.
//!
//! A [`pool`] holds lanes. A [`lane`] is a [`keeper`] process with its [`view`] of the file system, its Landlock rules
//! and perhaps its namespaces. An [`execution`] gives the keeper one command, and on a thread of its own answers that
//! command's system calls with the [`tracer`] and holds it to its bounds.

// Tracing and confinement are system calls for which there are no safe wrappers.
#![allow(unsafe_code)]

mod capture;
mod census;
mod channel;
mod environment;
mod error;
mod execution;
mod filter;
mod keeper;
mod lane;
mod meter;
mod pool;
mod python;
mod scratch;
mod tracer;
mod view;

use std::io::{self, PipeReader, PipeWriter};
use std::sync::Arc;
use std::thread::{self, JoinHandle};

use cairn_engine::{CommandOutput, CommandRequest, StepContext, StepError};
use cairn_language::Command;
use parking_lot::Mutex;
use tokio::sync::oneshot;

use self::error::Error;
use self::execution::Execution;
use self::pool::Pool;
use self::tracer::Record;
use crate::{Credential, Settings};

#[derive(Default)]
pub struct Platform {
    pool: Mutex<Option<Arc<Pool>>>,
}

impl Platform {
    pub async fn run(
        &self,
        settings: &Settings,
        request: CommandRequest<'_>,
        context: &StepContext,
        credential: Credential,
    ) -> Result<CommandOutput, StepError> {
        let (pool, context) = (self.pool_for(settings, context), context.clone());
        let CommandRequest { command, network, .. } = request;
        let command = command.clone();
        let (sender, receiver) = oneshot::channel();
        let _supervisor = Supervisor::start(move |stop| {
            // Nobody listens if the command was stopped.
            sender.send(execute(&pool, command, network, &credential, &context, stop)).ok();
        })
        .map_err(Error::from)?;
        Ok(receiver.await.map_err(|_| Error::from(io::Error::other("its tracer crashed")))??)
    }

    /// Lanes are made for one workspace with one set of private folders.
    fn pool_for(&self, settings: &Settings, context: &StepContext) -> Arc<Pool> {
        let workspace = context.trace().workspace();
        let private = context.trace().boundary().private.iter();
        let private: Vec<_> = private.map(|path| workspace.root().join(workspace.spelling(path))).collect();
        let mut pool = self.pool.lock();
        pool.take_if(|pool| !pool.serves(workspace.root(), &private));
        pool.get_or_insert_with(|| Arc::new(Pool::new(workspace.root().to_owned(), private, settings.clone()))).clone()
    }
}

fn execute(
    pool: &Pool,
    command: Command,
    network: bool,
    credential: &Credential,
    context: &StepContext,
    stop: PipeReader,
) -> Result<CommandOutput, Error> {
    let settings = &pool.settings;
    let execution = Execution {
        command,
        variables: pool.variables(credential)?,
        socket: credential.socket.as_deref(),
        limits: settings.limits,
        record: Record::new(context.trace(), settings.nodes.as_deref()),
        context,
        stop,
    };
    let mut lane = pool.take(network)?;
    let output = execution.run(&mut lane)?;
    pool.put_back(lane);
    Ok(output)
}

/// The thread that looks after one command. Dropping this blocks until the command and all that it started are gone,
/// because the engine goes on to undo their writes.
struct Supervisor {
    running: Option<(PipeWriter, JoinHandle<()>)>,
}

impl Supervisor {
    fn start(work: impl FnOnce(PipeReader) + Send + 'static) -> io::Result<Self> {
        let (stop, keep_going) = io::pipe()?;
        let thread = thread::Builder::new().name("sandbox".into()).spawn(move || work(stop))?;
        Ok(Self { running: Some((keep_going, thread)) })
    }
}

impl Drop for Supervisor {
    fn drop(&mut self) {
        if let Some((keep_going, thread)) = self.running.take() {
            drop(keep_going);
            // A panic has been reported by the channel closing.
            thread.join().ok();
        }
    }
}
