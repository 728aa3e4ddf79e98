//! Namespaces in which nothing exists but the view, and nothing is writable but the scratch folders.

use std::ffi::CString;
use std::fs::{self, File};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use rustix::mount::{self, MountFlags, MountPropagationFlags, UnmountFlags};
use rustix::process;
use rustix::thread::{UnshareFlags, unshare_unsafe};

use crate::platform::lane::Setup;
use crate::platform::view::{Kind, Region, View};

/// Enters every namespace but that for mounts, as the same user.
pub fn unshare(network: bool) -> io::Result<()> {
    let (user, group) = (process::geteuid().as_raw(), process::getegid().as_raw());
    let mut namespaces = UnshareFlags::NEWUSER | UnshareFlags::NEWPID | UnshareFlags::NEWIPC | UnshareFlags::NEWUTS;
    namespaces.set(UnshareFlags::NEWNET, !network);
    // SAFETY: the table of descriptors is not among the things unshared.
    unsafe { unshare_unsafe(namespaces) }?;
    fs::write("/proc/self/setgroups", "deny")?;
    fs::write("/proc/self/uid_map", format!("{user} {user} 1"))?;
    fs::write("/proc/self/gid_map", format!("{group} {group} 1"))
}

/// Makes the view this process's whole file system.
pub fn enter(setup: &Setup) -> io::Result<()> {
    // SAFETY: as in `unshare`.
    unsafe { unshare_unsafe(UnshareFlags::NEWNS) }?;
    mount::mount_change("/", MountPropagationFlags::PRIVATE | MountPropagationFlags::REC)?;
    let root = setup.scratch.new_root();
    mount_empty(&root)?;
    let scratch = || setup.view.regions().iter().filter(|region| region.kind == Kind::Scratch);
    for region in setup.view.regions() {
        attach(region, &root, &setup.view)
            .map_err(|error| io::Error::other(format!("mounting `{}`: {error}", region.path.display())))?;
    }
    process::chdir(&root)?;
    process::pivot_root(".", ".")?;
    mount::unmount(".", UnmountFlags::DETACH)?;
    change_attributes(Path::new("/"), libc::AT_RECURSIVE, libc::MOUNT_ATTR_RDONLY | libc::MOUNT_ATTR_NOSUID, 0)?;
    scratch().try_for_each(|region| change_attributes(&region.path, 0, 0, libc::MOUNT_ATTR_RDONLY))
}

fn attach(region: &Region, root: &Path, view: &View) -> io::Result<()> {
    let under_root = |path: &Path| root.join(path.components().skip(1).collect::<PathBuf>());
    let target = under_root(&region.path);
    if let Some(parent) = target.parent() {
        fs::create_dir_all(parent)?;
    }
    if region.kind == Kind::Link {
        return symlink(&region.host, target);
    }
    let is_folder = region.host.is_dir();
    if is_folder {
        fs::create_dir_all(&target)?;
    } else if !target.exists() {
        File::create(&target)?;
    }
    match region.kind {
        Kind::Processes => mount::mount("proc", &target, "proc", MountFlags::NODEV | MountFlags::NOEXEC, None)?,
        Kind::Hidden if is_folder => mount_empty(&target)?,
        Kind::Hidden => mount::mount_bind("/dev/null", &target)?,
        _ => mount::mount_bind_recursive(&region.host, &target)?,
    }
    if region.kind == Kind::Scratch {
        // The way to a workspace under /tmp must be a mount too, or a command could rename it.
        let ways = view.beneath(&region.path).filter_map(|inner| {
            inner.path.ancestors().skip(1).find(|ancestor| ancestor.parent() == Some(&region.path))
        });
        for way in ways.map(under_root) {
            if !way.exists() {
                fs::create_dir(&way)?;
                mount_empty(&way)?;
            }
        }
    }
    Ok(())
}

fn mount_empty(target: &Path) -> io::Result<()> {
    Ok(mount::mount("tmpfs", target, "tmpfs", MountFlags::NODEV, c"mode=755")?)
}

fn change_attributes(path: &Path, flags: libc::c_int, set: u64, clear: u64) -> io::Result<()> {
    let path = CString::new(path.as_os_str().as_bytes())?;
    let change = libc::mount_attr { attr_set: set, attr_clr: clear, propagation: 0, userns_fd: 0 };
    // SAFETY: both pointers are valid during the call, which only reads them, and the size is that of `change`.
    let result = unsafe {
        libc::syscall(libc::SYS_mount_setattr, libc::AT_FDCWD, path.as_ptr(), flags, &change, size_of_val(&change))
    };
    if result == 0 { Ok(()) } else { Err(io::Error::last_os_error()) }
}
