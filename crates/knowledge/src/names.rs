//! Names and keys: which are acceptable, and which mean the same.

use unicode_normalization::UnicodeNormalization;

use crate::search::is_dash;
use crate::{KnowledgeError, Result};

const LONGEST_NAME: usize = 200;

/// The form in which two spellings of a name are equal: without regard to case, width, spacing or kind of dash.
pub(crate) fn normalised(name: &str) -> String {
    let folded = name.nfkc().flat_map(char::to_lowercase).map(|each| if is_dash(each) { '-' } else { each });
    folded.collect::<String>().split_whitespace().collect::<Vec<_>>().join(" ")
}

/// `text` without the space around it, if it is one short line. `what` names it in the error.
pub(crate) fn line(what: &'static str, text: &str) -> Result<String> {
    let text = text.trim();
    let fault = match text.chars().count() {
        0 => "is empty; give it at least one character".to_owned(),
        length if length > LONGEST_NAME => format!("has {length} characters; the limit is {LONGEST_NAME}"),
        _ if text.contains(char::is_control) => format!("{text:?} holds a line break or control character; remove it"),
        _ => return Ok(text.to_owned()),
    };
    Err(KnowledgeError::Invalid { what, fault })
}

/// A [`line`] that can also be one segment of a URL.
pub(crate) fn segment(what: &'static str, text: &str) -> Result<String> {
    let name = line(what, text)?;
    if name.contains('/') || matches!(name.as_str(), "." | "..") {
        let fault = format!("`{name}` looks like a path; choose one without `/` that is not only dots");
        return Err(KnowledgeError::Invalid { what, fault });
    }
    Ok(name)
}
