//! All that the pages say, in each of their languages.

mod table;

use std::fmt::{Display, Write};

use cairn_engine::Usage;
use cairn_runtime::{Item, Run};

pub(crate) use self::table::{CHINESE, ENGLISH, Text};

/// A message with each `{}` replaced by the next value. A value is never looked into.
pub(crate) fn fill(message: &str, values: &[&dyn Display]) -> String {
    let mut pieces = message.split("{}");
    let mut filled = pieces.next().unwrap_or_default().to_owned();
    for (value, piece) in values.iter().zip(pieces) {
        // A string takes any write.
        let _ = write!(filled, "{value}{piece}");
    }
    filled
}

impl Text {
    pub fn title_of<'a>(&self, item: &'a Item) -> &'a str {
        if item.title.is_empty() { self.untitled } else { &item.title }
    }

    /// A workflow written as code may offer choices of its own, which are shown as they are.
    pub fn choice<'a>(&self, choice: &'a str) -> &'a str {
        match choice {
            "approve" => self.approve,
            "revise" => self.revise,
            "reject" => self.reject,
            other => other,
        }
    }

    pub fn confirm_delete(&self, name: &str) -> String {
        fill(self.confirm_delete_named, &[&name])
    }

    pub fn steps_of(&self, run: &Run) -> String {
        fill(self.steps_summary, &[&run.progress.steps_run, &run.progress.steps_reused])
    }

    pub fn usage(&self, usage: Usage) -> String {
        fill(self.tokens_summary, &[&usage.input_tokens, &usage.output_tokens])
    }
}
