//! What was said: in an item's conversation, in a chat turn under way and within a step.

use cairn_engine::Activity;
use cairn_runtime::{ItemId, Said};
use maud::{Markup, html};

use crate::link::Link;
use crate::text::{Text, fill};
use crate::view::content::{excerpt, value};
use crate::view::markdown::markdown;

pub(crate) fn said(text: &Text, item: &ItemId, said: &Said) -> Markup {
    match said {
        Said::User { content, attached } => html! {
            .said.person { (content) @for path in attached { "\n" a href=(Link::file(item, path)) { (path) } } }
        },
        Said::Assistant { content } => html! {
            .said { @match serde_json::from_str(content) {
                Ok(fields @ serde_json::Value::Object(_)) => (value(&fields)),
                _ => (markdown(content)),
            } }
        },
        Said::ToolCall { name, arguments, .. } => html! {
            details.fold.quiet { summary { (fill(text.called_tool, &[name])) } (value(arguments)) }
        },
        Said::ToolResult { name, content, failed, .. } => html! {
            details.fold.(if *failed { "bad" } else { "quiet" }) {
                summary { (fill(if *failed { text.tool_failed } else { text.tool_answered }, &[name])) }
                (excerpt(text, content))
            }
        },
        Said::Map { total } => html! { p.muted.small { (fill(text.map_began, &[total])) } },
        Said::Notice { content } => html! { p.notice.warn.small { (content) } },
    }
}

/// Activities in order, with the pieces of each reply and of a command's output put together.
#[derive(Clone, Default)]
pub(crate) struct Activities(Vec<Activity>);

impl Activities {
    pub fn push(&mut self, activity: Activity) {
        match (self.0.last_mut(), activity) {
            (Some(Activity::Text { text }), Activity::Text { text: more })
            | (Some(Activity::Output { text, .. }), Activity::Output { text: more, .. }) => text.push_str(&more),
            (Some(Activity::Text { .. }), Activity::Restarted { .. }) => drop(self.0.pop()),
            (_, activity) => self.0.push(activity),
        }
    }

    pub fn render(self, text: &Text, item: &ItemId) -> Markup {
        let one = |activity| match activity {
            Activity::Prompt { text: content, attached } => said(text, item, &Said::User { content, attached }),
            Activity::Text { text: content } => said(text, item, &Said::Assistant { content }),
            Activity::ToolCall { id, name, arguments } => said(text, item, &Said::ToolCall { id, name, arguments }),
            Activity::ToolResult { id, name, text: content, failed } => {
                said(text, item, &Said::ToolResult { id, name, content, failed })
            }
            Activity::Output { text: output, .. } => excerpt(text, &output),
            Activity::Restarted { .. } | Activity::Usage { .. } => Markup::default(),
        };
        html! { @for activity in self.0 { (one(activity)) } }
    }
}
