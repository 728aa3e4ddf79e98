//! Seeing a workspace as it would be with some files replaced or added.

use std::borrow::Cow;
use std::io;
use std::path::Path;

use super::{Child, Workspace};
use crate::{FileError, WorkspacePath};

impl Workspace {
    /// A view for reading, in which each file beneath `layer` stands at its path relative to that folder. Those paths
    /// must pass through no link.
    pub fn overlaid(&self, layer: WorkspacePath) -> io::Result<Self> {
        Ok(Self { layer: Some(layer), ..Self::open(&self.root)? })
    }

    /// Where on disk `path` is read.
    pub(super) fn source<'a>(&self, path: &'a WorkspacePath) -> Cow<'a, Path> {
        self.stand_in(path)
            .map_or_else(|| self.spelling(path), |stand_in| Path::new(stand_in.as_str()).to_owned().into())
    }

    /// What the layer has in place of `path`: any file, and a folder where there is none.
    fn stand_in(&self, path: &WorkspacePath) -> Option<WorkspacePath> {
        let laid = self.laid(path)?;
        let is_file = self.dir.symlink_metadata(laid.as_str()).ok()?.is_file();
        (is_file || self.dir.symlink_metadata(self.spelling(path)).is_err()).then_some(laid)
    }

    fn laid(&self, path: &WorkspacePath) -> Option<WorkspacePath> {
        let layer = self.layer.as_ref()?;
        if path.is_root() { Some(layer.clone()) } else { layer.join(path.as_str()).ok() }
    }

    /// The names in a folder, sorted.
    pub fn list(&self, folder: &WorkspacePath) -> Result<Vec<Child>, FileError> {
        let Some(laid) = self.laid(folder).and_then(|laid| self.list_on_disk(&laid).ok()) else {
            return self.list_on_disk(folder);
        };
        let mut children = if self.stand_in(folder).is_some() { Vec::new() } else { self.list_on_disk(folder)? };
        children.extend(laid.into_iter().map(|child| Child { path: folder.child(child.path.name()), ..child }));
        children.sort_by(|left, right| left.path.cmp(&right.path));
        children.dedup_by(|left, right| left.path == right.path);
        Ok(children)
    }
}
