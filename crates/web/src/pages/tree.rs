//! An item's files as a tree. Only the folders on the way to what is open are read.

use std::collections::HashMap;

use cairn_runtime::{ErrorKind, FileEntry, FileKind};
use cairn_workspace::WorkspacePath;
use maud::{Markup, html};

use crate::answer::Result;
use crate::link::Link;
use crate::view::icon::Icon;
use crate::view::parts::{Window, action, file_picker, size};
use crate::visit::ItemVisit;

pub(super) struct Tree {
    root: WorkspacePath,
    open: WorkspacePath,
    from: usize,
    upload_dir: WorkspacePath,
    folders: HashMap<WorkspacePath, Vec<FileEntry>>,
}

impl Tree {
    pub async fn read(visit: &ItemVisit, open: &WorkspacePath, from: usize) -> Result<Self> {
        let (root, upload_dir) = (WorkspacePath::folder("")?, visit.item.profile()?.upload_dir);
        let mut tree = Self { root: root.clone(), open: open.clone(), from, upload_dir, folders: HashMap::new() };
        let mut unread = vec![root];
        while let Some(folder) = unread.pop() {
            let mut entries = match visit.item.list_files(folder.as_str(), false).await {
                Err(error) if error.kind() == ErrorKind::NotFound => Vec::new(),
                entries => entries?,
            };
            entries.sort_by_key(|entry| (entry.path.name().starts_with('.'), entry.kind != FileKind::Folder));
            let is_unfolded =
                |path: &WorkspacePath| open.is_within(path) || *open == tree.root && tree.upload_dir.is_within(path);
            let inner = entries.iter().filter(|entry| entry.kind == FileKind::Folder && is_unfolded(&entry.path));
            unread.extend(inner.map(|entry| entry.path.clone()));
            tree.folders.insert(folder, entries);
        }
        Ok(tree)
    }

    pub fn has_file_open(&self) -> bool {
        !self.folders.contains_key(&self.open)
    }

    pub fn card(&self, visit: &ItemVisit) -> Markup {
        let (text, link) = (visit.text, visit.link());
        let has_folder_open = !self.has_file_open() && self.open != self.root;
        let target = if has_folder_open { &self.open } else { &self.upload_dir };
        html! {
            section.card #files data-upload=(link.join("upload").with("into", target)) {
                header {
                    h2 { (text.files) }
                    @if has_folder_open {
                        (action(&link.join("remove"), &[("path", self.open.as_str())], html! {
                            button.bare data-confirm=(text.confirm_delete(self.open.as_str())) { (text.delete_folder) }
                        }))
                    }
                    a.button href=(link.join("edit").with("folder", target)) { (text.new_file) }
                }
                .files.stack.tight {
                    (self.branch(visit, &self.root))
                    (file_picker(text, target.as_str()))
                }
            }
        }
    }

    fn branch(&self, visit: &ItemVisit, folder: &WorkspacePath) -> Markup {
        let Some(entries) = self.folders.get(folder) else { return html! {} };
        let window = match entries.iter().position(|entry| self.open.is_within(&entry.path)) {
            Some(index) => Window::around(index, entries.len()),
            None => Window::new(if *folder == self.open { self.from } else { 0 }, entries.len()),
        };
        html! {
            ul.tree { @for FileEntry { path, kind, size: bytes, .. } in window.of(entries) { li {
                @let (is_open, is_folder) = (*path == self.open, *kind == FileKind::Folder);
                // Choosing an open folder again folds it.
                @let target = if is_open && is_folder { folder } else { path };
                a href=(Link::file(visit.id(), target.as_str())) title=(path.name()) aria-current=[is_open.then_some("true")] {
                    (if is_folder { Icon::Folder } else { Icon::File })
                    span.grow.muted[path.name().starts_with('.')] { (path.name()) }
                    @if !is_folder { span.muted.small { (size(*bytes)) } }
                }
                (self.branch(visit, path))
            } } }
            (window.pager(visit.text, |from| Link::file(visit.id(), folder.as_str()).with("from", from)))
        }
    }
}
