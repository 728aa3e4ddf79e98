//! Why a file could not be converted, and what to do about it.

use std::fmt::Display;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::ReaderError;

/// A file that could not be converted.
#[derive(Debug, thiserror::Error)]
#[error("cannot read {name}: {problem}")]
pub struct ConvertError {
    /// The name that the caller gave the file.
    pub name: String,
    /// What is wrong with it.
    pub problem: Problem,
}

/// What stood in the way of a conversion. Each message ends with the remedy.
#[derive(Debug, thiserror::Error, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Problem {
    /// Text that is not Unicode.
    #[error("{0}")]
    Encoding(String),
    /// Bytes that are neither text nor any known format.
    #[error(
        "it is a binary file of an unknown kind, or text in an unmarked encoding; save it as PDF, DOCX, XLSX, PPTX or UTF-8 text"
    )]
    Binary,
    /// The file is not what it claims to be, or part of it is missing.
    #[error("it is damaged ({0}); save or upload it again from the original")]
    Damaged(String),
    /// The file opens only with a password.
    #[error("it is encrypted; save a copy without the password")]
    Encrypted,
    /// A scan or a photograph, and no [`PageReader`](crate::PageReader) to read it.
    #[error("it is a scanned page or an image, with no text to extract; use a vision model, or run OCR on it first")]
    NeedsVision,
    /// A well-formed document in which nothing is written.
    #[error("it holds no text; if its content is in pictures, export it as PDF and use a vision model")]
    NoText,
    /// A format that there is no reader for.
    #[error("it is {0}, which is not supported; save it as PDF, DOCX, XLSX, PPTX, UTF-8 text, JPEG or PNG")]
    Unsupported(String),
    /// An image was asked for, and this is something else.
    #[error("it is not a JPEG, PNG, GIF or WebP image; save it as one of these")]
    NotAnImage,
    /// The file, or what it expands to, is past a limit on size. Decompression bombs end here.
    #[error("it is too large ({0}); split it or save a smaller copy")]
    TooLarge(String),
    /// The parser was stopped at [`Limits::time`](crate::Limits::time).
    #[error("converting it took longer than the time limit of {0:?}; split it or save a simpler copy")]
    TimedOut(Duration),
    /// The fault lies with the machine, not the file.
    #[error("the process that converts documents did not run ({0}); check the machine's limits and try again")]
    Worker(String),
    /// The caller's [`PageReader`](crate::PageReader) failed; `cause` is its own error, for downcasting.
    #[error("the vision model could not read page {page}: {cause}")]
    #[serde(skip)]
    Reader {
        /// The page, from 1.
        page: u32,
        /// What the reader returned.
        cause: ReaderError,
    },
}

impl Problem {
    pub(crate) fn damaged(cause: impl Display) -> Self {
        // Parsers quote the input, which may be of any length.
        Self::Damaged(cause.to_string().chars().filter(|c| !c.is_control()).take(200).collect())
    }

    /// `what` is the start of a sentence that the limit completes, such as "its text is".
    pub(crate) fn over_limit(what: &str, bytes: u64) -> Self {
        Self::TooLarge(format!("{what} over the limit of {} MiB", bytes >> 20))
    }

    pub(crate) fn in_file(self, name: &str) -> ConvertError {
        ConvertError { name: name.to_owned(), problem: self }
    }
}
