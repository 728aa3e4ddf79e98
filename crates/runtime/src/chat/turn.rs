//! One turn of chat.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use cairn_agent::{Assistant, Dialogue, Exchange, WorkflowShelf, equip_for_authoring};
use cairn_engine::{Agent, Ask, Conversation, Event, EventSink, StepContext, StepError};
use cairn_store::{Page, messages, runs};
use cairn_workspace::{Vault, Workspace, WorkspacePath};
use parking_lot::Mutex;
use tokio::sync::{mpsc, oneshot};

use super::TurnEvent;
use super::line::Place;
use super::sub_log::ReadSubLog;
use crate::briefing::{abridged, describe_run, narrate};
use crate::conversation::Transcript;
use crate::hold::Hold;
use crate::models::ModelChoice;
use crate::run::{Record, sync};
use crate::runtime::blocking;
use crate::services::Principal;
use crate::workflows::Source;
use crate::{ItemHandle, Message, Result, Said};

/// How long what is said waits to be stored.
const STORE_DELAY: Duration = Duration::from_millis(250);
/// One long message must not crowd out all the others.
const LONGEST_RECALLED: usize = 16_000;

/// Passes a turn's events to its viewer, and folds them into the conversation.
struct Audience {
    viewer: mpsc::UnboundedSender<TurnEvent>,
    transcript: Mutex<Transcript>,
}

impl Audience {
    fn notify(&self, message: String) {
        self.transcript.lock().add(Said::Notice { content: message.clone() }, None);
        let _ = self.viewer.send(TurnEvent::Notice { message });
    }
}

impl EventSink for Audience {
    fn emit(&self, event: Event) {
        if let Event::Activity { activity, .. } = &event {
            let _ = self.viewer.send(TurnEvent::Activity(activity.clone()));
        }
        self.transcript.lock().apply(event);
    }
}

impl ItemHandle {
    /// Whatever happens, the person's words are stored, and so is the reason for a missing answer. The first in
    /// line has `begun`: it holds the workspace, and its sender waits to hear that the words are stored.
    pub(super) async fn take_turn(
        &self,
        content: String,
        place: Place,
        viewer: mpsc::UnboundedSender<TurnEvent>,
        begun: Option<(Hold, oneshot::Sender<()>)>,
    ) {
        let audience = Arc::new(Audience { viewer, transcript: Mutex::new(Transcript::of_chat()) });
        place.reached().await;
        let answered = async {
            let earlier = self.messages(None, Some(Page::LARGEST)).await?;
            let question = Said::User { content: content.clone(), attached: Vec::new() };
            audience.transcript.lock().add(question, Some(self.actor.id.clone()));
            self.store_said(&audience, false).await?;
            let hold = match begun {
                Some((hold, stored)) => {
                    let _ = stored.send(());
                    hold
                }
                None => self.hold_at_rest().await?.0,
            };
            let holder = self.under(&hold);
            let answering = holder.answer(&content, &earlier, &hold.workspace, &audience);
            let answer = tokio::select! {
                biased;
                lost = hold.lost() => return Err(lost),
                answer = place.stop().run_until_cancelled(answering) => answer,
            };
            sync(&hold.workspace).await?;
            answer.transpose()
        };
        let (stopped, error) = match answered.await {
            Ok(None) => (true, None),
            Ok(Some(answer)) => (false, answer.err().map(|error| error.to_string())),
            Err(error) => (false, Some(error.to_string())),
        };
        let ending = error.as_ref().map(|error| format!("This turn failed: {error}"));
        let ending = ending.or(stopped.then(|| "This turn was stopped.".to_owned()));
        ending.into_iter().for_each(|content| audience.transcript.lock().add(Said::Notice { content }, None));
        let unstored = self.store_said(&audience, true).await.err().map(|error| error.to_string());
        drop(place);
        let _ = audience.viewer.send(TurnEvent::Ended { stopped, error: error.or(unstored) });
    }

    async fn store_said(&self, audience: &Audience, is_last: bool) -> Result<()> {
        let (item, said) = (self.item.id.clone(), audience.transcript.lock().take(is_last));
        if said.is_empty() {
            return Ok(());
        }
        let stored = self.runtime.database().write(move |transaction| {
            messages::append(transaction, &item, &said).and_then(|()| cairn_store::items::touch(transaction, &item))
        });
        Ok(stored.await?)
    }

    async fn answer(
        &self,
        content: &str,
        earlier: &[Message],
        workspace: &Arc<Workspace>,
        audience: &Arc<Audience>,
    ) -> Result<Result<(), StepError>> {
        let (assistant, context) = self.equip(earlier, workspace, audience).await?;
        let asking = async {
            let (tools, unreachable) = assistant.reachable_tools().await;
            unreachable.into_iter().for_each(|fault| audience.notify(format!("Some tools are left out: {fault}")));
            let mut dialogue = assistant.dialogue(&assistant.setup(None, Some(&tools))?)?.with_past(exchanges(earlier));
            let reply = dialogue.ask(Ask { text: content, ..Ask::default() }, &context).await;
            left_out(&dialogue, earlier).into_iter().for_each(|notice| audience.notify(notice));
            reply.map(drop)
        };
        let mut asking = std::pin::pin!(self.runtime.within_limits(&context, asking));
        loop {
            match tokio::time::timeout(STORE_DELAY, &mut asking).await {
                Ok(outcome) => return Ok(outcome),
                Err(_) => self.store_said(audience, false).await?,
            }
        }
    }

    /// The profile's agent, with the tools that only chat has, and with the rights of the person who is chatting.
    async fn equip(
        &self,
        earlier: &[Message],
        workspace: &Arc<Workspace>,
        audience: &Arc<Audience>,
    ) -> Result<(Arc<Assistant>, StepContext)> {
        let (this, item) = (self.clone(), self.item.id.clone());
        let profile = blocking(move || this.profile()).await?;
        let latest = self.runtime.database().read(move |connection| match runs::active(connection, &item)? {
            None => Ok(runs::of_item(connection, &item, &Page { before: None, limit: Some(1) })?.pop()),
            active => Ok::<Option<Record>, cairn_store::StoreError>(active),
        });
        let latest = latest.await?;
        let mut outfit = self.runtime.outfit(&profile, self.runtime.models().clone());
        let environment = profile.environment("", &ModelChoice::of(self.runtime.settings()).names(), false);
        let shelf = Arc::new(Shelf { item: self.clone(), workspace: workspace.clone() });
        equip_for_authoring(&mut outfit.assistant, &mut outfit.skills, environment, shelf);
        if let Some(map) = earlier.iter().rfind(|message| matches!(message.said, Said::Map { .. })) {
            map.run_id.iter().for_each(|run| outfit.assistant.grant(Arc::new(ReadSubLog::new(self, run))));
        }
        let mut boundary = self.runtime.boundary(workspace);
        if let Some(Record { run, source, .. }) = &latest {
            outfit.assistant.instruct(&describe_run(run));
            // A file named on the command line is trusted, which a model's words must never become.
            if let Source::File { path, .. } = source {
                boundary.protected.extend(workspace.relative(path));
            }
        }
        let principal =
            Principal { actor: self.actor.clone(), editor: None, item: self.item.id.clone(), run: None, date: None };
        let (assistant, services) = self.runtime.services_of(outfit, principal, &profile, false);
        Ok((assistant, StepContext::detached("chat", workspace.clone(), boundary, services, audience.clone())))
    }
}

/// Tool calls are retold in words: a provider may refuse another model's, or one whose tool is no longer on offer.
fn exchanges(messages: &[Message]) -> Vec<Exchange> {
    let mut exchanges = Vec::<Exchange>::new();
    for message in messages {
        let is_reply = matches!(message.said, Said::Assistant { .. });
        let begins = match exchanges.last() {
            Some(last) => matches!(message.said, Said::User { .. }) || (!is_reply && !last.reply.is_empty()),
            None if is_reply => continue,
            None => true,
        };
        exchanges.extend(begins.then(Exchange::default));
        let Some(Exchange { said, reply }) = exchanges.last_mut() else { continue };
        let text = if is_reply { reply } else { said };
        text.extend([if text.is_empty() { "" } else { "\n\n" }, &abridged(&narrate(message), LONGEST_RECALLED)]);
    }
    exchanges
}

fn left_out(dialogue: &Dialogue, earlier: &[Message]) -> Option<String> {
    (dialogue.left_out() > 0 || earlier.first().is_some_and(|first| first.number > 1)).then(|| {
        "The start of this conversation was left out to fit the model's context, so the model did not see it."
            .to_owned()
    })
}

/// The `.workflows/` of a workspace that the turn holds.
struct Shelf {
    item: ItemHandle,
    workspace: Arc<Workspace>,
}

#[async_trait]
impl WorkflowShelf for Shelf {
    async fn put(&self, id: &str, source: &str) -> Result<String, StepError> {
        let path = WorkspacePath::new(&format!("{}/{id}.json", WorkspacePath::DEFINITIONS))?;
        // First, so that nobody's definition can ever pass for an earlier editor's.
        self.item.note_change([path.clone()]).await.map_err(|error| StepError::Fatal(error.to_string()))?;
        Vault(&self.workspace).save(&path, self.workspace.state(&path)?)?;
        self.workspace.write(&path, source.as_bytes())?;
        Ok(path.to_string())
    }
}
