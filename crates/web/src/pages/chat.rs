//! An item's conversation, with the reply that is still arriving.

use std::collections::HashMap;
use std::sync::Arc;

use axum::Form;
use axum::extract::State;
use cairn_engine::Activity;
use cairn_runtime::{ItemId, Message, Run, Said, Turn, TurnEvent};
use maud::{Markup, html};
use parking_lot::Mutex;
use serde::Deserialize;

use crate::Site;
use crate::answer::{Result, Then};
use crate::link::Link;
use crate::view::icon::Icon;
use crate::view::markdown::markdown;
use crate::view::parts::{action, step_label};
use crate::view::transcript::said;
use crate::visit::ItemVisit;

const MESSAGES_SHOWN: u32 = 60;

/// The turns that were begun on these pages and have not ended, by item. The runtime stores a reply once it is whole.
#[derive(Default)]
pub(crate) struct Turns(Mutex<HashMap<ItemId, Unfinished>>);

#[derive(Clone, Default)]
pub(super) struct Unfinished {
    turns: usize,
    reply: String,
}

impl Unfinished {
    pub fn is_under_way(&self) -> bool {
        self.turns > 0
    }
}

impl Turns {
    pub(super) fn of(&self, item: &ItemId) -> Unfinished {
        self.0.lock().get(item).cloned().unwrap_or_default()
    }

    fn change(&self, item: &ItemId, change: impl FnOnce(&mut Unfinished)) {
        let mut items = self.0.lock();
        let mut unfinished = items.remove(item).unwrap_or_default();
        change(&mut unfinished);
        items.extend(unfinished.is_under_way().then(|| (item.clone(), unfinished)));
    }

    fn follow(self: Arc<Self>, item: ItemId, mut turn: Turn) {
        self.change(&item, |unfinished| unfinished.turns += 1);
        tokio::spawn(async move {
            while let Some(event) = turn.next().await {
                self.change(&item, |unfinished| match event {
                    TurnEvent::Activity(Activity::Text { text }) => unfinished.reply.push_str(&text),
                    TurnEvent::Activity(Activity::Usage { .. }) | TurnEvent::Notice { .. } => {}
                    _ => unfinished.reply.clear(),
                });
            }
            self.change(&item, |unfinished| unfinished.turns -= 1);
        });
    }
}

pub(super) async fn card(
    visit: &ItemVisit,
    unfinished: Unfinished,
    latest: Option<&Run>,
    before: Option<u64>,
) -> Result<Markup> {
    let (text, link) = (visit.text, visit.link());
    let mut messages = visit.item.messages(before, Some(MESSAGES_SHOWN)).await?;
    // Each resume of a run passes through its maps again.
    messages.dedup_by(|next, last| {
        matches!(next.said, Said::Map { .. }) && next.step == last.step && next.run_id == last.run_id
    });
    let is_stored = matches!(messages.last(), Some(Message { said: Said::Assistant { content }, .. }) if *content == unfinished.reply);
    let is_executing = latest.is_some_and(|run| run.status.is_executing());
    let upload = link.join("upload").with("into", visit.item.profile()?.upload_dir);
    Ok(html! {
        section.card #chat {
            header {
                h2 { (text.chat) }
                @if before.is_some() { a href=(link) { (text.latest_messages) } }
                @if unfinished.is_under_way() { (action(&link.join("chat").join("stop"), &[], html! { button.danger { (Icon::Stop) (text.stop) } })) }
            }
            .transcript tabindex="0" role="log" aria-label=(text.chat) { .body.stack {
                @match messages.first() {
                    None => p.empty { (text.no_messages) },
                    Some(first) if first.number > 1 => a href=(link.with("before", first.number)) { (text.earlier_messages) },
                    Some(_) => {}
                }
                @for (index, message) in messages.iter().enumerate() {
                    .stack.tight id={ "message-" (message.number) } {
                        @let begins_step = index == 0 || (&messages[index - 1].run_id, &messages[index - 1].step) != (&message.run_id, &message.step);
                        @if let Some((run, step)) = message.run_id.as_ref().zip(message.step.as_ref()).filter(|_| begins_step) {
                            a.small href=(Link::run(visit.id(), run).with("step", step).at("detail")) { (text.step) " · " (step_label(step)) }
                        }
                        (said(text, visit.id(), &message.said))
                    }
                }
                @if unfinished.is_under_way() && !is_stored {
                    .said #reply { (markdown(&unfinished.reply)) span.mark.busy role="img" aria-label=(text.running) { (Icon::Spinner) } }
                }
            } }
            footer { form.stack.tight #composer method="post" action=(link.join("chat")) data-upload=(upload) {
                textarea.grows name="content" rows="2" required data-enter-sends aria-label=(text.message)
                    placeholder=(if is_executing { text.message_while_running } else { text.message_placeholder }) {}
                .row {
                    label.button.bare { (Icon::Attach) (text.attach) input.unseen type="file" multiple; }
                    span.grow {}
                    @if let Some(run) = latest {
                        button #steer formaction=(Link::run(visit.id(), &run.id).join("steer")) { (text.steer_run) }
                    }
                    button.primary #send disabled[is_executing] { (text.send) }
                }
            } }
        }
    })
}

#[derive(Deserialize)]
pub(super) struct Words {
    pub content: String,
}

pub(super) async fn send(State(site): State<Site>, visit: ItemVisit, Form(words): Form<Words>) -> Result<Then> {
    site.turns.follow(visit.id().clone(), visit.item.chat(&words.content).await?);
    Ok(Then::Refresh)
}

pub(super) async fn stop(visit: ItemVisit) -> Then {
    visit.item.stop_chat().await;
    Then::Refresh
}
