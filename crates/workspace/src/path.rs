//! Paths that are known to lie inside a workspace.

use std::borrow::Borrow;
use std::fmt;
use std::str::FromStr;
use std::sync::Arc;

use serde::{Deserialize, Deserializer, Serialize};
use unicode_normalization::UnicodeNormalization;

/// A relative path with `/` separators and no `.` or `..`, in Unicode normal form C, so that equal names compare equal.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(transparent)]
pub struct WorkspacePath(Arc<str>);

/// Why a text does not name a place in a workspace.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum PathError {
    /// It starts at the root of the machine.
    #[error("`{0}` is an absolute path; write it relative to the workspace")]
    Absolute(String),
    /// It climbs above the workspace.
    #[error("`{0}` leads outside the workspace")]
    Outside(String),
    /// It holds a NUL character.
    #[error("{0:?} is not a file name: it holds a NUL character")]
    Nul(String),
    /// It names the workspace itself.
    #[error("`{0}` names no file")]
    Empty(String),
}

impl WorkspacePath {
    /// The folder that holds every journal of the workspace.
    pub const JOURNALS: &str = ".workflow";
    /// The folder that holds the workspace's own definitions.
    pub const DEFINITIONS: &str = ".workflows";

    /// The workspace itself.
    pub fn root() -> Self {
        Self("".into())
    }

    /// Parses the path of something inside the workspace.
    pub fn new(text: &str) -> Result<Self, PathError> {
        let path = Self::folder(text)?;
        if path.is_root() { Err(PathError::Empty(text.to_owned())) } else { Ok(path) }
    }

    /// Like [`new`](Self::new), but `.` and the empty text name the workspace itself.
    pub fn folder(text: &str) -> Result<Self, PathError> {
        if text.contains('\0') {
            return Err(PathError::Nul(text.to_owned()));
        }
        if text.starts_with('/') {
            return Err(PathError::Absolute(text.to_owned()));
        }
        if text.split('/').all(|part| !matches!(part, "" | "." | "..")) {
            return Ok(Self::normalised(text));
        }
        let mut parts = Vec::new();
        for part in text.split('/') {
            match part {
                "" | "." => {}
                ".." => drop(parts.pop().ok_or_else(|| PathError::Outside(text.to_owned()))?),
                name => parts.push(name),
            }
        }
        Ok(Self::normalised(&parts.join("/")))
    }

    /// A path in the journals' folder. Every part must already be a safe relative path.
    pub fn in_journals(parts: &[&str]) -> Self {
        let mut path = String::with_capacity(128);
        path.push_str(Self::JOURNALS);
        path.extend(parts.iter().flat_map(|part| ["/", part]));
        Self(path.into())
    }

    fn normalised(text: &str) -> Self {
        if text.is_ascii() { Self(text.into()) } else { Self(text.nfc().collect::<String>().into()) }
    }

    /// The path of `relative` beneath this folder.
    pub fn join(&self, relative: &str) -> Result<Self, PathError> {
        if self.is_root() { Self::folder(relative) } else { Self::folder(&format!("{}/{relative}", self.0)) }
    }

    /// `name` must be one component, as a folder listing gives it.
    pub(crate) fn child(&self, name: &str) -> Self {
        if self.is_root() { Self::normalised(name) } else { Self::normalised(&[&self.0, name].join("/")) }
    }

    /// The path as text; empty for the workspace itself.
    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// Whether this is the workspace itself.
    pub fn is_root(&self) -> bool {
        self.0.is_empty()
    }

    /// The last component.
    pub fn name(&self) -> &str {
        self.0.rsplit_once('/').map_or(&self.0, |(_, name)| name)
    }

    /// What follows the last dot of the name, in lower case.
    pub fn extension(&self) -> Option<String> {
        self.name().rsplit_once('.').filter(|(stem, _)| !stem.is_empty()).map(|(_, end)| end.to_ascii_lowercase())
    }

    /// The folder that holds this path; none for the workspace itself.
    pub fn parent(&self) -> Option<Self> {
        (!self.is_root()).then(|| Self(self.0.rsplit_once('/').map_or("", |(folder, _)| folder).into()))
    }

    /// Whether this is `folder` or lies beneath it.
    pub fn is_within(&self, folder: &Self) -> bool {
        folder.is_root() || self.0.strip_prefix(&*folder.0).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
    }

    /// Whether this lies in the journals' folder, as a case-insensitive disk would see it.
    pub fn is_in_journals(&self) -> bool {
        self.0.split('/').next().is_some_and(|first| first.eq_ignore_ascii_case(Self::JOURNALS))
    }

    /// Whether this lies in a folder that no step may change: the journals, the definitions or a git repository.
    pub fn is_reserved(&self) -> bool {
        self.is_in_journals()
            || self.0.split('/').next().is_some_and(|first| first.eq_ignore_ascii_case(Self::DEFINITIONS))
            || self.0.split('/').any(|part| part.eq_ignore_ascii_case(".git"))
    }
}

impl Borrow<str> for WorkspacePath {
    fn borrow(&self) -> &str {
        &self.0
    }
}

impl FromStr for WorkspacePath {
    type Err = PathError;

    fn from_str(text: &str) -> Result<Self, PathError> {
        Self::new(text)
    }
}

impl<'de> Deserialize<'de> for WorkspacePath {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        crate::text::deserialize_with(deserializer, Self::folder)
    }
}

impl fmt::Display for WorkspacePath {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(if self.is_root() { "." } else { &self.0 })
    }
}

impl fmt::Debug for WorkspacePath {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(formatter)
    }
}
