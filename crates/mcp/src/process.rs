//! A server that is a child process.

use std::path::Path;
use std::process::Stdio;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use rustix::process::{Pid, Signal, kill_process_group};
use tokio::io::AsyncReadExt;
use tokio::process::{Child, ChildStderr, ChildStdin, ChildStdout, Command};
use tokio::sync::watch;

use crate::declaration::Launch;
use crate::error::{Fault, variable};

/// What a program needs in order to run. The rest of Cairn's environment holds its keys.
const INHERITED: [&str; 8] = ["HOME", "LANG", "LC_ALL", "LOGNAME", "PATH", "TMPDIR", "TZ", "USER"];
const KEPT_STDERR_BYTES: usize = 2000;
const GRACE: Duration = Duration::from_secs(2);

/// A running server. Dropping it ends the server and all that the server started.
pub(crate) struct Process {
    group: Option<Group>,
    stderr: Arc<Mutex<Vec<u8>>>,
    stderr_open: watch::Receiver<()>,
}

/// Killed when dropped, which also happens when the program ends before the grace is over.
struct Group {
    leader: Child,
    id: Pid,
}

impl Process {
    pub fn spawn(launch: &Launch, folder: &Path) -> Result<(Self, (ChildStdout, ChildStdin)), Fault> {
        let is_path = launch.program.contains('/');
        let mut command = Command::new(if is_path { folder.join(&launch.program) } else { (&launch.program).into() });
        command.args(&launch.args).current_dir(folder).process_group(0).env_clear();
        command.envs(INHERITED.iter().filter_map(|name| Some((name, std::env::var_os(name)?)))).envs(&launch.env);
        for name in &launch.pass_env {
            command.env(name, variable(name)?);
        }
        let mut leader = (command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn())
            .map_err(|error| Fault::Spawn { program: launch.program.clone(), cause: error.to_string() })?;
        let id = leader.id().and_then(|id| Pid::from_raw(id.cast_signed())).expect("it has not been waited for");
        let pipes = leader.stdout.take().zip(leader.stdin.take()).zip(leader.stderr.take());
        let (pipes, errors) = pipes.expect("all three are piped");
        let (stderr, (open, stderr_open)) = (Arc::default(), watch::channel(()));
        tokio::spawn(keep_end(errors, Arc::clone(&stderr), open));
        Ok((Self { group: Some(Group { leader, id }), stderr, stderr_open }, pipes))
    }

    /// The end of the standard error of a server that has just failed.
    pub async fn last_words(&self) -> String {
        let _ = tokio::time::timeout(GRACE, self.stderr_open.clone().changed()).await;
        String::from_utf8_lossy(&self.stderr.lock()).trim().to_owned()
    }
}

async fn keep_end(mut pipe: ChildStderr, kept: Arc<Mutex<Vec<u8>>>, _open: watch::Sender<()>) {
    let mut buffer = [0; 4096];
    while let Ok(length @ 1..) = pipe.read(&mut buffer).await {
        let mut kept = kept.lock();
        kept.extend(&buffer[..length]);
        let excess = kept.len().saturating_sub(KEPT_STDERR_BYTES);
        kept.drain(..excess);
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        if let (Some(mut group), Ok(runtime)) = (self.group.take(), tokio::runtime::Handle::try_current()) {
            let _ = kill_process_group(group.id, Signal::TERM);
            runtime.spawn(async move {
                let _ = tokio::time::timeout(GRACE, group.leader.wait()).await;
                drop(group);
            });
        }
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        let _ = kill_process_group(self.id, Signal::KILL);
    }
}
