//! All that a person sees. Results go to standard output; progress, questions and errors go to standard error.

pub mod download;
pub mod gate;
pub mod live;
pub mod prompt;
pub mod steer;
pub mod table;
pub mod text;

use std::fmt::Display;
use std::io::{self, IsTerminal, Write};
use std::sync::LazyLock;

use console::{Term, style};
use indicatif::MultiProgress;
use serde::Serialize;

use crate::error::{Error, Result};

/// The lines at the foot of a terminal that are redrawn in place.
static FOOTER: LazyLock<MultiProgress> = LazyLock::new(MultiProgress::new);

/// Prints a result. A reader that has gone away, as `head` does, is no error.
pub fn print(text: impl Display) -> Result<()> {
    match io::stdout().write_all(format!("{text}\n").as_bytes()) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            Err(Error::failed(format!("cannot write to standard output: {error}")))
        }
        _ => Ok(()),
    }
}

/// Prints a result as one JSON value.
pub fn print_json(value: &impl Serialize) -> Result<()> {
    let json = serde_json::to_string_pretty(value).map_err(|error| Error::failed(error.to_string()))?;
    print(text::plain_json(&json))
}

/// Tells a person something beside the result.
pub fn tell(text: impl Display) {
    // There is nowhere left to report a failure of standard error.
    FOOTER.suspend(|| _ = io::stderr().write_all(format!("{text}\n").as_bytes()));
}

/// Tells a person of an error.
pub fn tell_error(message: &str) {
    tell(format!("{} {}", style("error:").for_stderr().red().bold(), text::plain(message)));
}

/// Tells a person something that they should know.
pub fn tell_note(message: &str) {
    tell(note(message));
}

fn note(message: &str) -> String {
    format!("{} {}", style("note:").for_stderr().yellow().bold(), text::plain(message))
}

/// Whether a person is there to see a question and to answer it.
pub fn is_interactive() -> bool {
    io::stdin().is_terminal() && io::stdout().is_terminal() && io::stderr().is_terminal()
}

/// The columns that a result may fill, if it goes to a terminal.
pub fn width() -> Option<usize> {
    Term::stdout().size_checked().map(|(_, columns)| usize::from(columns))
}
