//! The Landlock rules of a lane.
//!
//! They give no right to change the workspace. That is what lets the tracer guard protected paths without a race:
//! whatever a command does behind the tracer's back, the kernel refuses.

use std::path::Path;
use std::{fs, io};

use landlock::{
    ABI, Access, AccessFs, AccessNet, BitFlags, CompatLevel, Compatible, PathBeneath, Ruleset, RulesetAttr,
    RulesetCreated, RulesetCreatedAttr, RulesetError, Scope,
};
use rustix::fs::{Mode, OFlags};

use crate::platform::lane::{Isolation, Setup};
use crate::platform::view::Kind;

/// Rights that an older kernel lacks are left out; the seccomp filter and the tracer cover for each of them.
const NEWEST: ABI = ABI::V9;

/// The files of `/proc` that describe the machine and no process.
const MACHINE_FACTS: &[&str] = &["cpuinfo", "filesystems", "loadavg", "meminfo", "stat", "uptime", "version"];

pub struct Rules<'a> {
    setup: &'a Setup,
    first: RulesetCreated,
}

impl<'a> Rules<'a> {
    pub fn new(setup: &'a Setup) -> io::Result<Self> {
        let required = Ruleset::default().set_compatibility(CompatLevel::HardRequirement);
        if required.handle_access(AccessFs::from_all(ABI::V1)).and_then(Ruleset::create).is_err() {
            return Err(io::Error::other("Landlock is missing or turned off (it needs Linux 5.14 or later)"));
        }
        Ok(Self { setup, first: build(setup).map_err(io::Error::other)? })
    }

    /// The rules for the next command.
    pub fn current(&self) -> io::Result<RulesetCreated> {
        // Rules around something hidden name its neighbours, which come and go.
        if self.setup.isolation == Isolation::Landlock && self.setup.view.regions().iter().any(|region| region.carved) {
            return build(self.setup).map_err(io::Error::other);
        }
        self.first.try_clone()
    }
}

fn build(setup: &Setup) -> Result<RulesetCreated, RulesetError> {
    let mut ruleset = Ruleset::default().handle_access(AccessFs::from_all(NEWEST))?.scope(Scope::from_all(NEWEST))?;
    if !setup.network {
        ruleset = ruleset.handle_access(AccessNet::from_all(NEWEST))?;
    }
    let mut ruleset = ruleset.create()?;
    let read = AccessFs::from_read(NEWEST);
    let write = AccessFs::from_all(NEWEST) & !(AccessFs::MakeChar | AccessFs::MakeBlock | AccessFs::ResolveUnix);
    let has_mounts = setup.isolation == Isolation::Namespaces;
    for region in setup.view.regions() {
        match region.kind {
            Kind::Hidden | Kind::Link => {}
            Kind::Device => allow(&mut ruleset, &region.path, AccessFs::ReadFile | AccessFs::WriteFile)?,
            Kind::Scratch => allow(&mut ruleset, if has_mounts { &region.path } else { &region.host }, write)?,
            _ if has_mounts => allow(&mut ruleset, &region.path, read)?,
            Kind::Processes => {
                MACHINE_FACTS.iter().try_for_each(|name| allow(&mut ruleset, &region.path.join(name), read))?;
            }
            _ => allow_all_but_hidden(&mut ruleset, &region.path, setup)?,
        }
    }
    Ok(ruleset)
}

/// A rule covers all beneath it, so the folders on the way to something hidden get none. The tracer opens those.
fn allow_all_but_hidden(ruleset: &mut RulesetCreated, path: &Path, setup: &Setup) -> Result<(), RulesetError> {
    match setup.view.beneath(path).find(|region| region.kind == Kind::Hidden) {
        None => allow(ruleset, path, AccessFs::from_read(NEWEST)),
        Some(hidden) if hidden.path == path => Ok(()),
        Some(_) => (fs::read_dir(path).into_iter().flatten().flatten())
            .try_for_each(|entry| allow_all_but_hidden(ruleset, &entry.path(), setup)),
    }
}

fn allow(ruleset: &mut RulesetCreated, path: &Path, rights: BitFlags<AccessFs>) -> Result<(), RulesetError> {
    // A rule on a link itself allows nothing, which is right: it may point anywhere.
    match rustix::fs::open(path, OFlags::PATH | OFlags::NOFOLLOW | OFlags::CLOEXEC, Mode::empty()) {
        Ok(file) => ruleset.add_rule(PathBeneath::new(file, rights)).map(drop),
        Err(_) => Ok(()),
    }
}
