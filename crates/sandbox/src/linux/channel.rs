//! Messages between the program and a keeper: a length, JSON, and file descriptors alongside.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::io::{self, IoSlice, IoSliceMut, Read, Write};
use std::mem::MaybeUninit;
use std::os::fd::{BorrowedFd, OwnedFd};
use std::os::unix::net::UnixStream;

use rustix::io::retry_on_intr;
use rustix::net::{
    RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, SendAncillaryBuffer, SendAncillaryMessage, SendFlags,
};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

const DESCRIPTOR_SPACE: usize = rustix::cmsg_space!(ScmRights(2));

/// A command for the keeper to start. It comes with the command's stdout and stderr.
#[derive(Serialize, Deserialize)]
pub struct Job {
    pub program: String,
    pub arguments: Vec<String>,
    pub variables: BTreeMap<String, OsString>,
}

/// What a keeper says.
#[derive(Debug, Serialize, Deserialize)]
pub enum Report {
    /// Jobs may follow. It comes with the root folder as commands see it.
    Ready { process: i32 },
    /// The lane cannot be set up, and why.
    Unable(String),
    /// The command is about to be executed. It comes with the seccomp listener.
    Listening,
    /// The command and all its descendants are gone.
    Ended { exit_code: i32 },
}

pub fn send(mut stream: &UnixStream, message: &impl Serialize, descriptors: &[BorrowedFd]) -> io::Result<()> {
    let body = serde_json::to_vec(message)?;
    let length = body.len().to_ne_bytes();
    let mut space = [MaybeUninit::uninit(); DESCRIPTOR_SPACE];
    let mut ancillary = SendAncillaryBuffer::new(&mut space);
    ancillary.push(SendAncillaryMessage::ScmRights(descriptors));
    let parts = [IoSlice::new(&length), IoSlice::new(&body)];
    let sent = retry_on_intr(|| rustix::net::sendmsg(stream, &parts, &mut ancillary, SendFlags::NOSIGNAL))?;
    stream.write_all(&length[sent.min(length.len())..])?;
    stream.write_all(&body[sent.saturating_sub(length.len())..])
}

pub fn receive<T: DeserializeOwned>(mut stream: &UnixStream) -> io::Result<(T, Vec<OwnedFd>)> {
    let mut length = 0_usize.to_ne_bytes();
    let mut space = [MaybeUninit::uninit(); DESCRIPTOR_SPACE];
    let mut ancillary = RecvAncillaryBuffer::new(&mut space);
    let received = retry_on_intr(|| {
        rustix::net::recvmsg(stream, &mut [IoSliceMut::new(&mut length)], &mut ancillary, RecvFlags::CMSG_CLOEXEC)
    })?;
    if received.bytes == 0 {
        return Err(io::Error::new(io::ErrorKind::UnexpectedEof, "its helper process has ended"));
    }
    let mut descriptors = Vec::new();
    for message in ancillary.drain() {
        if let RecvAncillaryMessage::ScmRights(passed) = message {
            descriptors.extend(passed);
        }
    }
    stream.read_exact(&mut length[received.bytes..])?;
    let mut body = vec![0; usize::from_ne_bytes(length)];
    stream.read_exact(&mut body)?;
    Ok((serde_json::from_slice(&body)?, descriptors))
}

/// Carries a path as bytes, since a home folder's name need not be UTF-8.
pub mod path_as_bytes {
    use std::ffi::OsString;
    use std::path::{Path, PathBuf};

    use serde::{Deserialize, Deserializer, Serialize, Serializer};

    pub fn serialize<S: Serializer>(path: &Path, serializer: S) -> Result<S::Ok, S::Error> {
        path.as_os_str().serialize(serializer)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<PathBuf, D::Error> {
        OsString::deserialize(deserializer).map(PathBuf::from)
    }
}
