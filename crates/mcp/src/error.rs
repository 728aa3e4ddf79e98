//! How a package fails.

use std::time::Duration;

/// What is wrong with a package. It reads as the rest of a sentence that begins with the package's name.
#[derive(Debug, Clone, thiserror::Error)]
pub(crate) enum Fault {
    #[error("cannot start `{program}`: {cause}; correct its `command`")]
    Spawn { program: String, cause: String },
    #[error("needs the environment variable {0}; set it where Cairn runs")]
    Variable(String),
    #[error("is down: {0}")]
    Down(String),
    #[error("gave no answer within {}; see to its server, or raise its `timeout`", humantime::format_duration(*.0))]
    Hung(Duration),
    #[error("has no tool `{tool}`; its server offers: {offered}")]
    NoSuchTool { tool: String, offered: String },
}

impl Fault {
    /// The innermost cause is the one that tells a person something, such as that a connection was refused.
    pub fn down(error: &(dyn std::error::Error + 'static), last_words: &str) -> Self {
        let cause = std::iter::successors(Some(error), |error| error.source()).last().unwrap_or(error);
        Self::Down(if last_words.is_empty() { cause.to_string() } else { format!("{cause}. It wrote: {last_words}") })
    }
}

pub(crate) fn variable(name: &str) -> Result<String, Fault> {
    std::env::var(name).map_err(|_| Fault::Variable(name.to_owned()))
}
