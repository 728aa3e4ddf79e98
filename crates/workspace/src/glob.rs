//! File patterns.

use crate::wildcards::Wildcards;
use crate::{ChildKind, FileError, PathError, Workspace, WorkspacePath};

const LONGEST: usize = 8192;
const SPECIAL: [char; 8] = ['*', '?', '[', ']', '{', '}', ',', '\\'];

/// A pattern over a workspace's files: `*` stays within a folder and `**/` matches any depth, zero included.
///
/// Wildcards pass over dot-files and the litter that operating systems and office programs leave.
#[derive(Debug, Clone)]
pub struct Glob {
    pattern: WorkspacePath,
    /// The leading components that hold no wildcard. If that is all of them, there is no matcher.
    base: WorkspacePath,
    matcher: Option<Wildcards>,
    depth: usize,
    names_dot_files: bool,
}

/// Why a text is not a pattern.
#[derive(Debug, Clone, thiserror::Error)]
pub enum GlobError {
    /// It does not stay in the workspace.
    #[error(transparent)]
    Path(#[from] PathError),
    /// Its brackets or braces do not pair up.
    #[error("`{0}` is not a valid glob: {1}")]
    Syntax(String, &'static str),
    /// It is longer than any path.
    #[error("a glob of {0} bytes is over the limit of {LONGEST}; shorten it")]
    TooLong(usize),
}

impl Glob {
    /// Parses a pattern.
    pub fn new(text: &str) -> Result<Self, GlobError> {
        if text.len() > LONGEST {
            return Err(GlobError::TooLong(text.len()));
        }
        let pattern = WorkspacePath::new(text)?;
        let parts: Vec<&str> = pattern.as_str().split('/').collect();
        let literal: Vec<String> = parts.iter().map_while(|part| unescape(part)).collect();
        let wild = &parts[literal.len()..];
        let matcher = match wild {
            [] => None,
            _ => Some(Wildcards::parse(pattern.as_str()).map_err(|fault| GlobError::Syntax(text.to_owned(), fault))?),
        };
        Ok(Self {
            base: WorkspacePath::folder(&literal.join("/"))?,
            matcher,
            depth: if wild.iter().any(|part| part.contains("**")) { usize::MAX } else { wild.len() },
            names_dot_files: wild.iter().any(|part| part.starts_with('.')),
            pattern,
        })
    }

    /// A pattern that matches exactly `text`.
    pub fn escape(text: &str) -> String {
        text.chars().flat_map(|letter| SPECIAL.contains(&letter).then_some('\\').into_iter().chain([letter])).collect()
    }

    /// The pattern as text.
    pub fn as_str(&self) -> &str {
        self.pattern.as_str()
    }

    /// The one path that a pattern without wildcards names.
    pub fn literal(&self) -> Option<&WorkspacePath> {
        self.matcher.is_none().then_some(&self.base)
    }

    /// The folder beneath which every match lies, or the literal path.
    pub fn base(&self) -> &WorkspacePath {
        &self.base
    }

    /// Whether a file at `path` would match.
    pub fn matches(&self, path: &WorkspacePath) -> bool {
        let Some(matcher) = &self.matcher else { return *path == self.base };
        path.is_within(&self.base)
            && !path.as_str()[self.base.as_str().len()..].split('/').any(|name| self.passes_over(name))
            && matcher.matches(path.as_str())
    }

    /// The files that match, sorted. Links to files in the workspace count; links to folders are not followed.
    pub fn find(&self, workspace: &Workspace) -> Result<Vec<WorkspacePath>, FileError> {
        let Some(matcher) = &self.matcher else {
            return Ok(workspace.is_file(&self.base).then(|| self.base.clone()).into_iter().collect());
        };
        let mut found = Vec::new();
        let mut folders = vec![(self.base.clone(), self.depth)];
        while let Some((folder, depth)) = folders.pop() {
            let children = match workspace.list(&folder) {
                Err(error) if error.is_missing() => continue,
                listed => listed?,
            };
            for child in children.into_iter().filter(|child| !self.passes_over(child.path.name())) {
                match child.kind {
                    ChildKind::Folder if depth > 1 => folders.push((child.path, depth - 1)),
                    ChildKind::Link if !workspace.is_file(&child.path) => {}
                    ChildKind::File | ChildKind::Link if matcher.matches(child.path.as_str()) => found.push(child.path),
                    _ => {}
                }
            }
        }
        found.sort_unstable();
        Ok(found)
    }

    fn passes_over(&self, name: &str) -> bool {
        Self::is_litter(name) || (name.starts_with('.') && !self.names_dot_files)
    }

    /// Whether this is a name that programs leave behind and no person means as an input.
    pub fn is_litter(name: &str) -> bool {
        const NAMES: [&str; 9] = [
            WorkspacePath::JOURNALS,
            ".git",
            ".DS_Store",
            "Thumbs.db",
            "ehthumbs.db",
            "desktop.ini",
            "Icon\r",
            "__MACOSX",
            "__pycache__",
        ];
        NAMES.iter().any(|litter| name.eq_ignore_ascii_case(litter))
            || ["~$", "._", ".~lock."].iter().any(|start| name.starts_with(start))
            || [":Zone.Identifier", ".crdownload"].iter().any(|end| name.ends_with(end))
            || (name.starts_with('~') && name.ends_with(".tmp"))
    }
}

/// The name that a component matches, if it holds no wildcard.
fn unescape(part: &str) -> Option<String> {
    let mut name = String::new();
    let mut letters = part.chars();
    while let Some(letter) = letters.next() {
        name.push(match letter {
            '\\' => letters.next()?,
            '*' | '?' | '[' | '{' => return None,
            plain => plain,
        });
    }
    Some(name)
}
