//! A lane runs one command at a time, so that namespaces and rules are paid for once and not for each command.

use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::process::Child;
use std::{fs, io};

use serde::{Deserialize, Serialize};

use super::census::Census;
use super::channel::{self, Report, path_as_bytes};
use super::error::Error;
use super::keeper;
use super::scratch::{self, Scratch};
use super::tracer::may_read_memory;
use super::view::{Kind, View};

pub const SHARED_MEMORY: &str = "/dev/shm";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Isolation {
    Namespaces,
    Landlock,
    None,
}

/// What a keeper is told first.
#[derive(Serialize, Deserialize)]
pub struct Setup {
    pub isolation: Isolation,
    pub network: bool,
    #[serde(with = "path_as_bytes")]
    pub workspace: PathBuf,
    pub view: View,
    pub scratch: Scratch,
}

impl Setup {
    pub fn new(isolation: Isolation, network: bool, workspace: &Path, shared: &View) -> Result<Self, Error> {
        let standard = [Path::new("/tmp"), Path::new(SHARED_MEMORY)];
        if isolation == Isolation::Namespaces
            && let Some(region) = standard.iter().find_map(|path| shared.region_of(path))
        {
            let path = region.path.display();
            return Err(Error::NoIsolation(format!("a private /tmp cannot be mounted where `{path}` is visible")));
        }
        let scratch = Scratch::create()?;
        let (temporary, memory) = (scratch.temporary(), scratch.shared_memory());
        let mut view = match isolation {
            Isolation::Namespaces => shared.with_scratch(&[(standard[0], &temporary), (standard[1], &memory)]),
            _ => shared.with_scratch(&[(&temporary, &temporary), (&memory, &memory), (standard[1], &memory)]),
        };
        view.add_granted(&scratch.python_hook());
        Ok(Self { isolation, network, workspace: workspace.to_owned(), view, scratch })
    }

    /// The temporary folder by the name that commands know.
    pub fn temporary(&self) -> PathBuf {
        if self.isolation == Isolation::Namespaces { "/tmp".into() } else { self.scratch.temporary() }
    }
}

/// Dropping a lane ends whatever runs in it, and returns when all of that is gone.
pub struct Lane {
    pub setup: Setup,
    /// The root folder as commands see it.
    pub root: OwnedFd,
    pub census: Census,
    /// Closing this is what tells the keeper to end, so it must be dropped before `_keeper`.
    pub control: UnixStream,
    _keeper: Keeper,
}

struct Keeper {
    process: Option<Child>,
    scratch: Scratch,
}

impl Drop for Keeper {
    fn drop(&mut self) {
        let has_tidied = self.process.as_mut().is_some_and(|process| process.wait().is_ok_and(|end| end.success()));
        if !has_tidied {
            self.scratch.remove();
        }
    }
}

impl Lane {
    pub fn start(setup: Setup) -> Result<Self, Error> {
        let mut keeper = Keeper { process: None, scratch: setup.scratch.clone() };
        let (control, keepers_end) = UnixStream::pair()?;
        keeper.process = Some(keeper::spawn(keepers_end)?);
        channel::send(&control, &setup, &[])?;
        let (report, mut descriptors) = channel::receive(&control)?;
        match (report, descriptors.pop()) {
            (Report::Ready { process }, _) if setup.isolation != Isolation::None && !may_read_memory(process) => {
                Err(Error::NoIsolation("a process may not trace its children (see `kernel.yama.ptrace_scope`)".into()))
            }
            (Report::Ready { process }, Some(root)) => {
                Ok(Self { setup, root, census: Census::new(process), control, _keeper: keeper })
            }
            (Report::Unable(reason), _) => Err(Error::NoIsolation(reason)),
            (report, _) => Err(unexpected(&report)),
        }
    }

    /// Leaves nothing of one command's temporary files to the next.
    pub fn clear(&self) -> io::Result<()> {
        for region in self.setup.view.regions().iter().filter(|region| region.kind == Kind::Scratch) {
            for entry in fs::read_dir(&region.host)? {
                let entry = entry?;
                let is_mount_point = self.setup.view.beneath(&region.path.join(entry.file_name())).next().is_some();
                if !is_mount_point {
                    scratch::remove(&entry.path())?;
                }
            }
        }
        Ok(())
    }
}

pub fn unexpected(report: &Report) -> Error {
    io::Error::other(format!("its helper process answered {report:?} out of turn")).into()
}
