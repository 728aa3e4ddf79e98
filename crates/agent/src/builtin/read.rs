//! `read_file` and `read_image`.

use cairn_model::Image;
use cairn_workspace::WorkspacePath;

use crate::reader::{Content, Reader};
use crate::{ToolError, ToolOutput};

pub(super) async fn read_file(
    reader: Reader<'_>,
    path: &WorkspacePath,
    offset: usize,
) -> Result<ToolOutput, ToolError> {
    match reader.content(path).await? {
        Content::Text(text) => page(&text, offset, reader.page_bytes()).map(ToolOutput::from),
        Content::Image(image) => Ok(showing(path, image)),
    }
}

pub(super) async fn read_image(reader: Reader<'_>, path: &WorkspacePath) -> Result<ToolOutput, ToolError> {
    Ok(showing(path, reader.image(path, &reader.bytes(path)?).await?))
}

fn showing(path: &WorkspacePath, image: Image) -> ToolOutput {
    ToolOutput { text: format!("The image `{path}` follows."), images: vec![image] }
}

/// Up to `size` bytes from `offset`. A text that fits is given exactly, with nothing added.
fn page(text: &str, offset: usize, size: usize) -> Result<String, ToolError> {
    let length = text.len();
    if length == 0 {
        return Ok("[The file is empty.]".into());
    }
    if offset >= length {
        return Err(ToolError::ForModel(format!("the offset {offset} is past the end of the text, at {length}")));
    }
    let start = text.floor_char_boundary(offset);
    let rest = &text[start..];
    if rest.len() <= size {
        return Ok(rest.to_owned());
    }
    let most = &rest[..rest.floor_char_boundary(size)];
    let shown = most.rfind('\n').filter(|end| *end >= size / 2).map_or(most, |end| &most[..=end]);
    let end = start + shown.len();
    Ok(format!("{shown}\n[This page is {start} to {end} of {length}. For the next, call read_file with offset {end}.]"))
}
