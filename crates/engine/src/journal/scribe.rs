//! Writes a map's entries on a second thread while the walk attends to other elements. That is nearly half of the work.

use std::sync::mpsc::{Sender, channel};
use std::sync::{Arc, OnceLock};

use cairn_workspace::{FileError, Workspace, WorkspacePath};
use tokio::sync::oneshot;

type Job = Box<dyn FnOnce() + Send>;

pub(crate) struct Scribe {
    workspace: Arc<Workspace>,
    /// The thread starts with its first job, and ends with this sender.
    jobs: OnceLock<Sender<Job>>,
}

impl Scribe {
    pub fn new(workspace: Arc<Workspace>) -> Self {
        Self { workspace, jobs: OnceLock::new() }
    }

    /// Ends once the file is in place. Dropping the future does not stop the write.
    pub async fn write(&self, path: WorkspacePath, bytes: Vec<u8>) -> Result<(), FileError> {
        let (workspace, (done, written)) = (self.workspace.clone(), oneshot::channel());
        self.submit(Box::new(move || drop(done.send(workspace.write_record(&path, &bytes)))));
        written.await.expect("every job is done, and a write does not panic")
    }

    /// Blocks until every write so far is over.
    pub fn finish(&self) {
        if self.jobs.get().is_some() {
            let (pending, over) = channel::<()>();
            self.submit(Box::new(move || drop(pending)));
            let _ = over.recv();
        }
    }

    fn submit(&self, job: Job) {
        let start = || {
            let (jobs, queue) = channel::<Job>();
            let work = move || queue.into_iter().for_each(|job| job());
            // If no thread can be had, the queue is gone, and each job comes back to be done here.
            let _ = std::thread::Builder::new().name("cairn-journal".into()).spawn(work);
            jobs
        };
        if let Err(refused) = self.jobs.get_or_init(start).send(job) {
            refused.0();
        }
    }
}
