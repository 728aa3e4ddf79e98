//! Questions at the terminal.

use std::io::{self, Write};

use cairn_engine::{DecisionRequest, Failure, PendingDecision};
use serde_json::Value;

use super::gate::{Extent, review};
use super::{print, tell, tell_error, tell_note};
use crate::correction::correction;
use crate::error::Result;

const LIST: &str = "show";
const LATER: &str = "later";

/// Reads a line, or nothing at the end of the input. Dropping the future abandons the read.
pub async fn read_line(prompt: &str) -> Option<String> {
    _ = write!(io::stderr(), "{prompt}");
    let (sender, receiver) = tokio::sync::oneshot::channel();
    // The async runtime would wait for a thread of its own pool when it shuts down.
    std::thread::spawn(|| sender.send(io::stdin().lines().next()));
    receiver.await.ok()??.ok()
}

/// Keys that were pressed during a wait must not answer a question that nobody has seen.
pub fn discard_typed() {
    _ = rustix::termios::tcflush(io::stdin(), rustix::termios::QueueSelector::IFlush);
}

/// Shows a gate and takes its decision; none if the person puts it off.
pub async fn decide(pending: &PendingDecision, failed: &[Failure]) -> Result<Option<DecisionRequest>> {
    let request = DecisionRequest { digest: Some(pending.digest.to_string()), ..DecisionRequest::default() };
    let mut draft = Draft { shown: pending.clone(), request };
    let mut extent = Some(Extent::Start(LIST));
    discard_typed();
    loop {
        if let Some(extent) = extent.take() {
            print(format_args!("\n{}", review(&draft.shown, failed, extent)))?;
        }
        tell(draft.menu());
        let Some(line) = read_line("> ").await else { return Ok(None) };
        let (word, rest) = first_word(&line);
        match draft.command(word).as_deref() {
            Ok(LATER) => {
                if draft.shown != *pending {
                    tell_note("exclusions and edits are kept only with a decision, so these are dropped");
                }
                return Ok(None);
            }
            Ok(LIST) => extent = Some(Extent::Whole),
            Ok(amendment @ ("exclude" | "include" | "edit")) => match draft.amend(amendment, rest) {
                Ok(()) => extent = Some(Extent::Start(LIST)),
                Err(fault) => tell_error(&fault),
            },
            Ok(choice) => {
                let mut note = rest.to_owned();
                if choice == "revise" && note.is_empty() {
                    let Some(line) = read_line("What should change? ").await else { return Ok(None) };
                    line.trim().clone_into(&mut note);
                }
                let input = Some(note).filter(|note| !note.is_empty());
                return Ok(Some(DecisionRequest { choice: choice.to_owned(), input, ..draft.request }));
            }
            Err(fault) => tell_error(fault),
        }
    }
}

fn first_word(line: &str) -> (&str, &str) {
    let (word, rest) = line.trim().split_once(char::is_whitespace).unwrap_or((line.trim(), ""));
    (word, rest.trim())
}

/// A decision in the making, and the gate as it would look with it.
struct Draft {
    shown: PendingDecision,
    request: DecisionRequest,
}

impl Draft {
    /// Each command that applies here, with its arguments.
    fn commands(&self) -> impl Iterator<Item = (&str, &str)> {
        let has_rows = !self.shown.rows.is_empty();
        let amendments = [
            ("exclude", " ROW…", has_rows),
            ("include", " ROW…", self.shown.rows.iter().any(|row| row.excluded)),
            ("edit", " ROW FIELD=VALUE", has_rows && self.shown.fields.is_some()),
        ];
        let choices = self.shown.allow.iter().map(|choice| (&**choice, if choice == "revise" { " NOTE" } else { "" }));
        let amendments = amendments.into_iter().filter_map(|(name, usage, applies)| applies.then_some((name, usage)));
        choices.chain(amendments).chain([(LIST, ""), (LATER, "")])
    }

    fn menu(&self) -> String {
        let entries: Vec<String> = self.commands().map(|(name, usage)| format!("{name}{usage}")).collect();
        super::text::line(&entries.join(" · "))
    }

    /// The one command that `word` is, or begins. An empty line decides nothing.
    fn command(&self, word: &str) -> Result<String, String> {
        let names: Vec<&str> = self.commands().map(|(name, _)| name).collect();
        let begun: Vec<&str> =
            names.iter().copied().filter(|name| name.to_lowercase().starts_with(&word.to_lowercase())).collect();
        match begun[..] {
            _ if names.contains(&word) => Ok(word.to_owned()),
            _ if word.is_empty() => Err("type one of these, or its first letters".to_owned()),
            [name] => Ok(name.to_owned()),
            [] => Err(format!("`{word}` is not on offer")),
            _ => Err(format!("`{word}` could be {}", begun.join(" or "))),
        }
    }

    fn amend(&mut self, command: &str, arguments: &str) -> Result<(), String> {
        if command == "edit" {
            let (number, assignment) = first_word(arguments);
            let index = self.row(number)?;
            let (field, value) = correction(&self.shown, assignment)?;
            if let Some(Value::Object(fields)) = self.shown.summary.get_mut(index) {
                fields.insert(field.clone(), value.clone());
            }
            let row = &mut self.shown.rows[index];
            row.corrected = true;
            self.request.edits.entry(row.key.clone()).or_default().get_or_insert_default().insert(field, value);
            return Ok(());
        }
        let numbers = arguments.split([' ', ',']).filter(|number| !number.is_empty() || arguments.is_empty());
        for index in numbers.map(|number| self.row(number)).collect::<Result<Vec<_>, _>>()? {
            self.shown.rows[index].excluded = command == "exclude";
        }
        let keys =
            |excluded| self.shown.rows.iter().filter(move |row| row.excluded == excluded).map(|row| row.key.clone());
        (self.request.exclude, self.request.include) = (Some(keys(true).collect()), keys(false).collect());
        Ok(())
    }

    fn row(&self, number: &str) -> Result<usize, String> {
        let rows = self.shown.rows.len();
        let index = number.parse::<usize>().ok().and_then(|number| number.checked_sub(1));
        index.filter(|&index| index < rows).ok_or_else(|| format!("name a row by its number, from 1 to {rows}"))
    }
}
