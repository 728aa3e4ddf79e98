//! The turn loop: ask, run the tools that the model calls, and ask again until it answers.

use std::sync::Arc;

use async_trait::async_trait;
use cairn_convert::Converter;
use cairn_engine::{Activity, Ask, Conversation, Reply, StepContext, StepError};
use cairn_language::{Fit, Outputs};
use cairn_model::{ChatModel, Message, ModelError, Request, ToolCall, ToolResult};
use serde_json::Value;

use crate::assistant::Offer;
use crate::attachments::Attachments;
use crate::past::{Exchange, Past};
use crate::reader::Reader;
use crate::relay::Relay;
use crate::{ToolError, ToolOutput, step_error};

/// How often a model may call tools before it answers one message.
pub const MAX_TOOL_ROUNDS: usize = 50;

/// One conversation with one model. However a turn ends, even by being dropped, it can take another.
pub struct Dialogue {
    model: Arc<dyn ChatModel>,
    converter: Converter,
    offers: Vec<Offer>,
    request: Request,
    /// The last message that had attachments, by its place in the request. It may yet need cutting.
    attached: Option<(usize, Attachments)>,
    past: Past,
}

impl Dialogue {
    pub(crate) fn new(model: Arc<dyn ChatModel>, converter: Converter, offers: Vec<Offer>, request: Request) -> Self {
        Self { model, converter, offers, request, attached: None, past: Past::default() }
    }

    /// Begins with what was said earlier, of which the oldest is left out if the model has no room for it.
    pub fn with_past(mut self, exchanges: Vec<Exchange>) -> Self {
        self.past = Past::begin(exchanges, &mut self.request);
        self.attached = None;
        self
    }

    /// How many of the [earlier exchanges](Self::with_past) have been left out.
    pub fn left_out(&self) -> usize {
        self.past.left_out
    }

    fn reader<'a>(&'a self, context: &'a StepContext) -> Reader<'a> {
        Reader { model: &*self.model, converter: &self.converter, context }
    }

    async fn say(&mut self, ask: Ask<'_>, context: &StepContext) -> Result<(), StepError> {
        for (offer, sent) in self.offers.iter().zip(&mut self.request.tools) {
            if let Offer::Extra(tool) = offer {
                *sent = tool.fetch_definition().await?;
            }
        }
        self.request.schema = ask.outputs.map(Outputs::json_schema);
        if ask.attach.is_empty() {
            self.request.messages.push(Message::user(ask.whole_text()));
            if self.attached.is_none() && !self.past.is_empty() {
                Relay::new(&*self.model, context).load().await?;
                self.past.fit(&*self.model, &mut self.request);
            }
            return Ok(());
        }
        let mut attachments = Attachments::read(ask, self.reader(context)).await?;
        if ask.fit != Fit::Never {
            Relay::new(&*self.model, context).load().await?;
            attachments.fit(&*self.model, &self.request);
        }
        self.request.messages.push(attachments.message());
        self.attached = Some((self.request.messages.len() - 1, attachments));
        Ok(())
    }

    /// The model's next reply. Attachments that may be cut are, until it accepts the prompt.
    async fn hear(&mut self, context: &StepContext) -> Result<cairn_model::Reply, StepError> {
        loop {
            context.check_budget()?;
            let error = match Relay::new(&*self.model, context).complete(&self.request).await {
                Ok(reply) => return Ok(reply),
                Err(error) => error,
            };
            match (&error, &mut self.attached) {
                (ModelError::TooLong { tokens, window, .. }, Some((place, attachments))) => {
                    if !attachments.shrink(*tokens, *window) {
                        return Err(StepError::Failed(format!("with {} attached, {error}", attachments.names())));
                    }
                    self.request.messages[*place] = attachments.message();
                }
                (ModelError::TooLong { .. }, None) if !self.past.is_empty() => self.past.halve(&mut self.request),
                (ModelError::CutOff { .. }, _) => {
                    // The fragment would fill the context, and some chat templates insist that roles alternate.
                    self.request.messages.push(Message::assistant("[This reply was too long, and was discarded.]"));
                    return Err(step_error(error));
                }
                _ => return Err(step_error(error)),
            }
        }
    }

    async fn run_tool(&self, call: &ToolCall, context: &StepContext) -> Result<ToolResult, StepError> {
        let (id, name) = (&call.id, &call.name);
        let arguments = serde_json::from_str::<Value>(&call.arguments);
        let shown = arguments.as_ref().map_or_else(|_| call.arguments.as_str().into(), Value::clone);
        context.report(Activity::ToolCall { id: id.clone(), name: name.clone(), arguments: shown });
        let outcome = match (self.offers.iter().find(|offer| offer.name() == name), arguments) {
            (None, _) => Err(self.no_such_tool(name)),
            (_, Err(error)) => {
                Err(ToolError::ForModel(format!("the arguments are not one valid JSON object: {error}")))
            }
            (Some(Offer::Builtin(builtin)), Ok(arguments)) => builtin.call(&arguments, self.reader(context)).await,
            (Some(Offer::Extra(tool)), Ok(arguments)) => tool.call(arguments, context).await,
        };
        let failed = outcome.is_err();
        let text = outcome.as_ref().map_or_else(ToString::to_string, |output| output.text.clone());
        context.report(Activity::ToolResult { id: id.clone(), name: name.clone(), text, failed });
        let ToolOutput { text, images } = match outcome {
            Ok(output) => output,
            Err(ToolError::ForModel(message)) => format!("Error: {message}").into(),
            Err(ToolError::Stop(error)) => return Err(error),
        };
        Ok(ToolResult { call_id: id.clone(), text, images, is_error: failed })
    }

    fn no_such_tool(&self, name: &str) -> ToolError {
        let names: Vec<_> = self.offers.iter().map(Offer::name).collect();
        let instead =
            if names.is_empty() { "answer without tools".into() } else { format!("you have {}", names.join(", ")) };
        ToolError::ForModel(format!("the tool `{name}` is not available; {instead}"))
    }

    /// A model that has worked through tools may have nothing to add; one that has done nothing has not answered.
    fn conclude(&mut self, reply: cairn_model::Reply, used_tools: bool) -> Result<Reply, StepError> {
        let text = reply.text.clone();
        if !text.trim().is_empty() {
            self.request.messages.push(Message::Assistant(reply));
        } else {
            // Some servers refuse a history that holds an empty message.
            self.request.messages.push(Message::assistant("[No reply.]"));
            if !used_tools {
                return Err(StepError::Rejected(format!("the model {} gave an empty reply", self.model.name())));
            }
        }
        let cut = self.attached.as_mut().map(|(_, attachments)| attachments.newly_cut()).unwrap_or_default();
        Ok(Reply { text, cut })
    }
}

#[async_trait]
impl Conversation for Dialogue {
    async fn ask(&mut self, ask: Ask<'_>, context: &StepContext) -> Result<Reply, StepError> {
        self.say(ask, context).await?;
        let mut rounds = 0;
        loop {
            let reply = self.hear(context).await?;
            if reply.tool_calls.is_empty() {
                return self.conclude(reply, rounds > 0);
            }
            if rounds == MAX_TOOL_ROUNDS {
                return Err(StepError::Failed(format!(
                    "the model was still calling tools after the limit of {MAX_TOOL_ROUNDS} tool rounds; \
                     split the task into smaller steps, or `attach` the files that it needs"
                )));
            }
            rounds += 1;
            // In order, since one call may rely on the last. Calls join the history only with all their results.
            let mut results = Vec::with_capacity(reply.tool_calls.len());
            for call in &reply.tool_calls {
                results.push(Message::Tool(self.run_tool(call, context).await?));
            }
            self.request.messages.push(Message::Assistant(reply));
            self.request.messages.append(&mut results);
        }
    }
}
