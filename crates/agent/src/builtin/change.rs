//! The tools that change files.

use cairn_engine::Trace;
use cairn_workspace::{FileError, FileErrorKind, WorkspacePath, decode_text};

use crate::ToolError;
use crate::reader::Reader;

pub(super) fn write_file(trace: &Trace, path: &WorkspacePath, content: &str) -> Result<String, ToolError> {
    trace.write(path, content.as_bytes())?;
    Ok(format!("Wrote {} bytes to `{path}`.", content.len()))
}

pub(super) fn move_file(trace: &Trace, from: &WorkspacePath, to: &WorkspacePath) -> Result<String, ToolError> {
    trace.rename(from, to)?;
    Ok(format!("Moved `{from}` to `{to}`."))
}

pub(super) fn delete_file(trace: &Trace, path: &WorkspacePath) -> Result<String, ToolError> {
    trace.remove(path)?;
    Ok(format!("Deleted `{path}`."))
}

/// The file keeps its line endings, which models do not reproduce, and its byte-order mark, which Excel needs.
pub(super) fn edit_file(reader: Reader<'_>, path: &WorkspacePath, old: &str, new: &str) -> Result<String, ToolError> {
    let bytes = reader.bytes(path)?;
    let text =
        decode_text(&bytes).map_err(|error| FileError::new(path, FileErrorKind::Unreadable(error.to_string())))?;
    let is_windows = text.contains("\r\n") && text.matches("\r\n").count() == text.matches('\n').count();
    let [old, new] =
        [old, new].map(|part| if is_windows { part.replace("\r\n", "\n").replace('\n', "\r\n") } else { part.into() });
    let problem = match (text.find(&old), text.rfind(&old)) {
        (None, _) => "is not in the file; read the file and copy the passage exactly",
        (first, last) if first != last => "occurs more than once; include more of the text around it",
        _ => {
            let mark = if text.as_bytes() == bytes { "" } else { "\u{feff}" };
            reader.context.trace().write(path, format!("{mark}{}", text.replacen(&old, &new, 1)).as_bytes())?;
            return Ok(format!("Edited `{path}`."));
        }
    };
    Err(ToolError::ForModel(format!("`{path}` was not changed: `old` {problem}")))
}
