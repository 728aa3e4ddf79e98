//! An item's conversation, and the sub-logs of map elements. Both are the same fold over a run's events; the first is
//! stored as it goes, and the second is worked out when someone asks.

use std::sync::Arc;

use cairn_engine::{Activity, Event, StepRef};
use cairn_store::{Page, RunId, StoreError, UserId, events, messages};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;

use crate::{ItemHandle, Result, RuntimeError};

const LONGEST_WORDS: usize = 1 << 20;

/// One entry of a conversation.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Message {
    /// Its place, from 1. It is given when the message is read.
    #[serde(default)]
    pub number: u64,
    /// What was said, and in which role.
    #[serde(flatten)]
    pub said: Said,
    /// The run that it belongs to.
    pub run_id: Option<RunId>,
    /// The step that it belongs to.
    pub step: Option<Arc<str>>,
    /// The person who wrote it.
    pub author: Option<UserId>,
    /// When; unknown in a sub-log.
    pub at: Option<Timestamp>,
}

/// The content of a message.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(tag = "role", rename_all = "snake_case")]
#[expect(missing_docs, reason = "each variant's description covers its fields")]
pub enum Said {
    /// What the model was sent, with the paths attached to it.
    User { content: String, attached: Vec<String> },
    /// What the model wrote.
    Assistant { content: String },
    /// The model called a tool.
    ToolCall { id: String, name: String, arguments: Value },
    /// A tool answered.
    ToolResult { id: String, name: String, content: String, failed: bool },
    /// A map began. Each of its elements has a sub-log.
    Map { total: u64 },
    /// Cairn says something, such as why a turn has no answer.
    Notice { content: String },
}

/// What a person typed for a model, if it can be sent.
pub(crate) fn checked_words(words: &str, what: &str) -> Result<String> {
    match words.trim().len() {
        0 => Err(RuntimeError::Invalid(format!("{what} cannot be empty"))),
        1..=LONGEST_WORDS => Ok(words.to_owned()),
        _ => Err(RuntimeError::TooLarge(format!("{what} may be 1 MiB at most; put long text in a file"))),
    }
}

/// Turns events into messages.
pub(crate) struct Transcript {
    /// None in chat.
    run: Option<RunId>,
    /// Whether this is a sub-log, which takes the events within maps.
    is_of_element: bool,
    /// Replies that are still arriving.
    replies: Vec<(StepRef, String)>,
    messages: Vec<Message>,
}

impl Transcript {
    pub fn of_run(run: &RunId) -> Self {
        Self { run: Some(run.clone()), ..Self::of_chat() }
    }

    pub fn of_chat() -> Self {
        Self { run: None, is_of_element: false, replies: Vec::new(), messages: Vec::new() }
    }

    /// Adds what no step said: a person's words, or Cairn's.
    pub fn add(&mut self, said: Said, author: Option<UserId>) {
        self.messages = self.take(true);
        self.messages.push(Message { number: 0, said, run_id: None, step: None, author, at: Some(Timestamp::now()) });
    }

    pub fn apply(&mut self, event: Event) {
        match event {
            Event::MapStarted { step, total, .. } => self.push(step, Said::Map { total }),
            Event::Activity { at, activity } if at.map.is_some() == self.is_of_element => self.note(at, activity),
            Event::StepPassed { at, .. } | Event::StepFailed { at, .. } => self.end_reply(&at),
            _ => {}
        }
    }

    /// The messages so far; with `is_last`, the unfinished replies too.
    pub fn take(&mut self, is_last: bool) -> Vec<Message> {
        if is_last {
            std::mem::take(&mut self.replies)
                .into_iter()
                .for_each(|(at, content)| self.push(at.step, Said::Assistant { content }));
        }
        std::mem::take(&mut self.messages)
    }

    fn note(&mut self, at: StepRef, activity: Activity) {
        let said = match activity {
            Activity::Prompt { text, attached } => Said::User { content: text, attached },
            Activity::ToolCall { id, name, arguments } => Said::ToolCall { id, name, arguments },
            Activity::ToolResult { id, name, text, failed } => Said::ToolResult { id, name, content: text, failed },
            Activity::Text { text } => {
                return match self.replies.iter_mut().find(|(open, _)| *open == at) {
                    Some((_, reply)) => reply.push_str(&text),
                    None => self.replies.push((at, text)),
                };
            }
            Activity::Restarted { .. } => return self.replies.retain(|(open, _)| *open != at),
            Activity::Output { .. } | Activity::Usage { .. } => return,
        };
        self.end_reply(&at);
        self.push(at.step, said);
    }

    fn end_reply(&mut self, at: &StepRef) {
        if let Some(index) = self.replies.iter().position(|(open, _)| open == at) {
            let (at, content) = self.replies.remove(index);
            self.push(at.step, Said::Assistant { content });
        }
    }

    fn push(&mut self, step: Arc<str>, said: Said) {
        let at = (!self.is_of_element).then(Timestamp::now);
        self.messages.push(Message {
            number: 0,
            said,
            run_id: self.run.clone(),
            step: self.run.is_some().then_some(step),
            author: None,
            at,
        });
    }
}

impl ItemHandle {
    /// The end of its conversation, or the part before the message numbered `before`, in order.
    pub async fn messages(&self, before: Option<u64>, limit: Option<u32>) -> Result<Vec<Message>> {
        let (item, size) = (self.item.id.clone(), Page { before: None, limit }.size());
        let read = self.runtime.database().read(move |connection| messages::latest(connection, &item, before, size));
        Ok(read.await?.into_iter().map(|(number, message)| Message { number, ..message }).collect())
    }

    /// The stored events of a run that are about one key, in order. `main` is the key outside maps.
    pub async fn events_of_key(&self, run: &RunId, key: &str) -> Result<Vec<Event>> {
        self.record(run).await?;
        let (run, needle, key) = (run.clone(), format!("\"key\":{}", Value::from(key)), key.to_owned());
        let read = self.runtime.database().read(move |connection| {
            let (mut found, mut after) = (Vec::new(), 0);
            while let Some(batch) = events::next(connection, &run, after)? {
                // Searching the text first spares parsing the events of every other element.
                let lines = batch.lines.lines().filter(|line| line.contains(&needle));
                let events = lines.filter_map(|line| serde_json::from_str::<Value>(line).ok());
                found.extend(
                    events.filter(|event| event["key"] == *key).filter_map(|event| Event::deserialize(event).ok()),
                );
                after = batch.last_id;
            }
            Ok::<_, StoreError>(found)
        });
        Ok(read.await?)
    }

    /// What was said for one element of a run's maps.
    pub async fn sub_log(&self, run: &RunId, key: &str) -> Result<Vec<Message>> {
        let mut transcript = Transcript { is_of_element: true, ..Transcript::of_run(run) };
        self.events_of_key(run, key).await?.into_iter().for_each(|event| transcript.apply(event));
        Ok(transcript.take(true).into_iter().zip(1..).map(|(message, number)| Message { number, ..message }).collect())
    }
}
