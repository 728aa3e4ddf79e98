//! `list_files` and `search_files`.

use cairn_engine::Trace;
use cairn_workspace::{Child, ChildKind, FileError, WorkspacePath};

use crate::ToolError;
use crate::reader::Reader;

/// How much of a long line is shown on each side of a match.
const CONTEXT_BYTES: usize = 160;

pub(super) fn list_files(reader: Reader<'_>, folder: &WorkspacePath) -> Result<String, ToolError> {
    let children = visible_children(reader.context.trace(), folder)?;
    let mut listing = String::new();
    for (shown, Child { path, kind }) in children.iter().enumerate() {
        if listing.len() > reader.page_bytes() {
            return Ok(format!("{listing}[{} more are not shown.]", children.len() - shown));
        }
        listing += &format!("{path}{}\n", if *kind == ChildKind::Folder { "/" } else { "" });
    }
    Ok(if listing.is_empty() { "[The folder is empty.]".into() } else { listing })
}

/// Searches a file, or all the files beneath a folder, for `query` in any case. Links are not followed.
pub(super) async fn search_files(reader: Reader<'_>, start: &WorkspacePath, query: &str) -> Result<String, ToolError> {
    if query.trim().is_empty() {
        return Err(ToolError::ForModel("`query` is empty; give the text to find".into()));
    }
    let (trace, query) = (reader.context.trace(), query.to_lowercase());
    let kind = if trace.workspace().is_file(start) { ChildKind::File } else { ChildKind::Folder };
    let mut pending = vec![Child { path: start.clone(), kind }];
    let (mut found, mut unreadable) = (String::new(), 0);
    while let Some(Child { path, kind }) = pending.pop() {
        if kind == ChildKind::Folder {
            let children = visible_children(trace, &path)?.into_iter().rev();
            pending.extend(children.filter(|child| child.kind != ChildKind::Link));
            continue;
        }
        let Some(text) = searchable_text(reader, &path).await? else {
            unreadable += 1;
            continue;
        };
        for (number, line) in (1_usize..).zip(text.lines()) {
            let Some(excerpt) = excerpt(line, &query) else { continue };
            if found.len() > reader.page_bytes() {
                return Ok(found + "[There are more matches. Narrow the query or the folder.]");
            }
            found += &format!("{path}:{number}: {excerpt}\n");
        }
        // A large tree must not keep a timeout or a cancellation waiting.
        tokio::task::yield_now().await;
    }
    if found.is_empty() {
        found += "[No line matches.]\n";
    }
    if unreadable > 0 {
        found += &format!("[Files not searched, because they hold no readable text: {unreadable}.]\n");
    }
    Ok(found)
}

/// Dot-files are left out, as they are from globs: among them are the journal, `.git` and `.env`.
fn visible_children(trace: &Trace, folder: &WorkspacePath) -> Result<Vec<Child>, FileError> {
    let mut children = trace.list(folder)?;
    children.retain(|child| !child.path.name().starts_with('.'));
    Ok(children)
}

async fn searchable_text(reader: Reader<'_>, path: &WorkspacePath) -> Result<Option<String>, ToolError> {
    match reader.bytes(path).map_err(ToolError::from) {
        Ok(bytes) => Ok(reader.converter.convert(path.as_str(), &bytes).await.ok().map(|document| document.text)),
        Err(ToolError::ForModel(_)) => Ok(None),
        Err(stop) => Err(stop),
    }
}

fn excerpt<'a>(line: &'a str, query: &str) -> Option<&'a str> {
    // Changing case moves positions a little in a few scripts, which the context absorbs.
    let position = line.to_lowercase().find(query)?;
    let start = line.floor_char_boundary(position.saturating_sub(CONTEXT_BYTES));
    Some(line[start..line.ceil_char_boundary(position + query.len() + CONTEXT_BYTES)].trim())
}
