//! A model's turn, checked and retried with feedback.

use std::borrow::Cow;

use cairn_language::{Fit, OutputKind, Outputs, Requires};
use cairn_workspace::{Fingerprint, WorkspacePath, decode_text};
use serde_json::{Value, json};

use super::checks::{self, Subject};
use super::reply;
use crate::{
    Activity, Ask, Conversation, Fields, FurtherCheck, Ingredients, Services, StepContext, StepError, Task, Terms,
};

/// One model turn. Its result has `fields` for `outputs`, `out` and `bytes` for `out`, and else the reply as `text`.
#[derive(Debug, Clone, Default)]
pub struct AgentWork<'a> {
    /// What the model is asked, without any revision note.
    pub prompt: String,
    /// The tools that it gets; `None` means the profile's read-only tools.
    pub tools: Option<Cow<'a, [String]>>,
    /// The model, if not the run's.
    pub model: Option<Cow<'a, str>>,
    /// Files to put in the prompt.
    pub attach: Vec<WorkspacePath>,
    /// Whether an attachment that is too long may be cut.
    pub fit: Fit,
    /// The file that the reply is written to.
    pub out: Option<WorkspacePath>,
    /// The format of the document.
    pub kind: Option<OutputKind>,
    /// What the document must hold.
    pub requires: Requires,
    /// What a reviewer has asked for in this run. It is not part of the hash.
    pub revision: Option<Revision>,
    /// What it is held to.
    pub terms: Terms<'a>,
}

/// A reviewer's requests for another draft.
#[derive(Debug, Clone, Default)]
pub struct Revision {
    /// The prompt with the last note in it.
    pub prompt: String,
    /// Every note, oldest first.
    pub notes: Vec<String>,
}

impl Task for AgentWork<'_> {
    fn terms(&self) -> &Terms<'_> {
        &self.terms
    }

    fn request(&self, services: &Services) -> Result<Ingredients, StepError> {
        let setup = services.agent.setup(self.model.as_deref(), self.tools.as_deref())?;
        let mut tools: Vec<&str> = setup.tools.iter().map(String::as_str).collect();
        tools.sort_unstable();
        Ok(Ingredients::default()
            .with("prompt", Fingerprint::of(&self.prompt))
            .with("model", Fingerprint::of(&*setup.model))
            .with("system prompt", setup.system_prompt)
            .with("tools", Fingerprint::of(tools.join(" ")))
            .with_json("attachments", &self.attach)
            .with_json("fit", &(self.fit != Fit::Never).then_some(self.fit)))
    }

    fn with_document(&self, ingredients: Ingredients) -> Ingredients {
        ingredients
            .with_json("out", &self.out)
            .with_json("kind", &self.kind)
            .with_json("requires", &Some(&self.requires).filter(|requires| **requires != Requires::default()))
    }

    async fn perform_with(
        &self,
        context: &StepContext,
        previous: Option<&Value>,
        further_check: &FurtherCheck<'_>,
    ) -> Result<Value, StepError> {
        let agent = &context.services().agent;
        let conversation = agent.converse(&agent.setup(self.model.as_deref(), self.tools.as_deref())?)?;
        let mut turn = Turn { conversation, context, attach: &self.attach, fit: self.fit, cut: Vec::new() };
        let mut request = self.task(context, previous);
        let mut attempt = 1;
        loop {
            let checked = match self.attempt(&mut turn, &request).await {
                Ok(result) => further_check(&result).await.map(|()| result),
                failed => failed,
            };
            match checked {
                Err(StepError::Rejected(reason)) if attempt <= self.terms.retries => {
                    attempt += 1;
                    context.retrying(attempt, &reason);
                    request = format!("That did not pass: {reason}\n\nTry again, and put that right.");
                }
                Err(StepError::Rejected(reason)) if attempt > 1 => {
                    return Err(StepError::Failed(format!("{reason} (after {attempt} attempts)")));
                }
                outcome => return outcome,
            }
        }
    }
}

/// One step's conversation, with what it has learnt so far.
struct Turn<'a> {
    conversation: Box<dyn Conversation>,
    context: &'a StepContext,
    /// The files that go with the next message: only the first has any.
    attach: &'a [WorkspacePath],
    fit: Fit,
    cut: Vec<WorkspacePath>,
}

impl Turn<'_> {
    async fn ask(&mut self, text: &str, closing: &str, outputs: Option<&Outputs>) -> Result<String, StepError> {
        let attach = std::mem::take(&mut self.attach);
        let attached = attach.iter().map(ToString::to_string).collect();
        let ask = Ask { text, attach, closing, fit: self.fit, outputs };
        self.context.report(Activity::Prompt { text: ask.whole_text(), attached });
        let reply = self.conversation.ask(ask, self.context).await?;
        self.cut.extend(reply.cut);
        Ok(reply.text)
    }
}

impl AgentWork<'_> {
    /// The outputs, if the reply is to be their JSON object and not a document.
    fn replied_outputs(&self) -> Option<&Outputs> {
        let is_json = |path: &WorkspacePath| path.extension().is_some_and(|extension| extension == "json");
        self.terms.outputs.as_deref().filter(|_| self.out.as_ref().is_none_or(is_json))
    }

    fn task(&self, context: &StepContext, previous: Option<&Value>) -> String {
        let Some(Revision { prompt, notes }) = &self.revision else { return self.prompt.clone() };
        let mut task = format!("{prompt}\n\nA reviewer asked for another draft.");
        // Read past the trace: the draft is this step's own output, as a person may have edited it, and not an input.
        let file = self.out.as_ref().and_then(|out| context.trace().workspace().read(out).ok());
        let draft = file.and_then(|bytes| decode_text(&bytes).ok().map(Cow::into_owned));
        let draft = draft.or_else(|| {
            previous.map(|result| cairn_language::text_of(result.get("fields").unwrap_or(&result["text"])).into_owned())
        });
        task.extend(draft.map(|draft| format!(" This was the last one:\n<draft>\n{draft}\n</draft>")));
        let notes: Vec<&str> = notes.iter().map(|note| note.trim()).filter(|note| !note.is_empty()).collect();
        if !notes.is_empty() {
            task += &format!("\nWrite it again, following all of the feedback so far:\n- {}", notes.join("\n- "));
        }
        task
    }

    fn closing(&self) -> String {
        match (self.replied_outputs(), &self.out) {
            (Some(outputs), _) => reply::ask_for(outputs),
            (None, Some(_)) => {
                "Your reply is saved to a file as it is, so give the whole document and nothing else.".into()
            }
            (None, None) => String::new(),
        }
    }

    async fn attempt(&self, turn: &mut Turn<'_>, request: &str) -> Result<Value, StepError> {
        let reply = turn.ask(request, &self.closing(), self.replied_outputs()).await?;
        let mut fields = self.replied_outputs().map(|outputs| reply::fields(&reply, outputs)).transpose()?;
        let document = match (&fields, &self.out) {
            (Some(fields), Some(_)) => format!("{:#}\n", Value::Object(fields.clone())),
            (None, out) if out.is_some() || self.kind.is_some() => reply::document(&reply, self.kind, out.as_ref())?,
            _ => reply,
        };
        let mut result = Fields::new();
        // Written before it is checked, so that a draft which fails stays on view among the step's failed files.
        if let Some(out) = &self.out {
            turn.context.trace().write(out, document.as_bytes())?;
            result.extend([("out".to_owned(), json!(out)), ("bytes".to_owned(), json!(document.len()))]);
        }
        self.kind.filter(|_| fields.is_none()).map_or(Ok(()), |kind| reply::verify_kind(&document, kind))?;
        self.requires.verify(&document).map_err(StepError::Rejected)?;
        if let (None, Some(outputs)) = (&fields, self.terms.outputs.as_deref()) {
            let description = turn.ask("Now describe that document.", &reply::ask_for(outputs), Some(outputs)).await?;
            fields = Some(reply::fields(&description, outputs)?);
        }
        let subject = Subject { task: Some(&self.prompt), text: &document, model: self.model.as_deref() };
        checks::verify_all(&self.terms.checks, subject, turn.context).await?;
        match fields {
            Some(fields) => drop(result.insert("fields".to_owned(), fields.into())),
            None if self.out.is_none() => drop(result.insert("text".to_owned(), document.into())),
            None => {}
        }
        if !turn.cut.is_empty() {
            result.insert("cut".to_owned(), json!(turn.cut));
        }
        Ok(result.into())
    }
}
