//! Turns documents into text and fits images to a model.
//!
//! A [`Converter`] takes a file's name and bytes and gives a [`Document`]: its text, and the [`Place`] of each part.
//! Plain text is decoded where the caller stands. Every other format is parsed in a child process with [`Limits`] on
//! time and memory, so no file can hang or crash the caller.
//!
//! This crate must not know where files live, what a step or a collection is, or how to reach a model: whoever has
//! one that can see lends it as a [`PageReader`].

mod cache;
mod converter;
mod document;
mod error;
mod kind;
mod picture;
mod readers;
mod vision;
mod worker;

pub use converter::Converter;
pub use document::{Document, Part, Place};
pub use error::{ConvertError, Problem};
pub use kind::Kind;
pub use picture::{Image, ImageLimits, ImageType};
pub use vision::{PageReader, ReaderError, TRANSCRIPTION_PROMPT};
pub use worker::Limits;
