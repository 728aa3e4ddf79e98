//! `cairn chat`.

use std::io::{self, IsTerminal, Write};

use cairn_engine::Activity;
use cairn_runtime::{ItemHandle, TurnEvent};
use clap::Args;
use serde_json::json;

use crate::context::Context;
use crate::error::{Error, Exit, Result};
use crate::terminal::{self, prompt, text};

#[derive(Args)]
pub struct Arguments {
    /// What to say; without it, a conversation at the terminal, or else all of standard input as one message
    message: Option<String>,
}

pub async fn execute(Arguments { message }: Arguments, context: &Context) -> Result<Exit> {
    let message = match message {
        Some(message) => message,
        None if context.may_ask() => return converse(context, &context.item().await?).await,
        None if io::stdin().is_terminal() => return Err(Error::usage("give the message as an argument")),
        None => {
            let mut bytes = Vec::new();
            io::copy(&mut io::stdin(), &mut bytes).map_err(Error::failed)?;
            cairn_workspace::decode_text(&bytes).map_err(Error::usage)?.into_owned()
        }
    };
    say(context, &context.item().await?, &message, context.interrupt().cancelled()).await
}

/// Ctrl-C stops the turn under way, and at the prompt ends the conversation.
async fn converse(context: &Context, item: &ItemHandle) -> Result<Exit> {
    terminal::tell("Ctrl-C stops an answer, and Ctrl-D leaves.");
    let interrupt = || async { drop(tokio::signal::ctrl_c().await) };
    loop {
        let line = tokio::select! {
            line = prompt::read_line("> ") => line,
            () = interrupt() => return Ok(Exit::Stopped),
        };
        match line {
            None => return Ok(Exit::Done),
            Some(line) if line.trim().is_empty() => {}
            Some(line) => drop(say(context, item, &line, interrupt()).await.map_err(|error| error.report(false))),
        }
    }
}

async fn say(context: &Context, item: &ItemHandle, message: &str, stop: impl Future<Output = ()>) -> Result<Exit> {
    let mut turn = item.chat(message).await?;
    let mut reply = Reply { text: String::new(), is_shown: !context.json(), is_line_open: false };
    let mut notices = Vec::new();
    let watching = async {
        while let Some(event) = turn.next().await {
            match event {
                TurnEvent::Activity(Activity::Text { text }) => reply.add(&text),
                TurnEvent::Activity(Activity::ToolCall { name, arguments, .. }) => {
                    reply.begin_again();
                    let subject =
                        arguments.as_object().and_then(|all| all.values().next()?.as_str()).unwrap_or_default();
                    terminal::tell(console::truncate_str(&text::line(&format!("· {name} {subject}")), 100, "…"));
                }
                TurnEvent::Activity(Activity::Restarted { reason }) => {
                    reply.begin_again();
                    terminal::tell_note(&format!("asking again: {reason}"));
                }
                TurnEvent::Activity(_) => {}
                TurnEvent::Notice { message } => {
                    reply.end_line();
                    terminal::tell_note(&message);
                    notices.push(message);
                }
                TurnEvent::Ended { stopped, error } => {
                    return error.map_or(Ok(stopped), |error| Err(Error::failed(error)));
                }
            }
        }
        Err(Error::failed("the turn ended without a word; please report this"))
    };
    let stopping = async {
        stop.await;
        item.stop_chat().await;
        std::future::pending().await
    };
    let stopped = tokio::select! { stopped = watching => stopped, never = stopping => never };
    reply.end_line();
    let stopped = stopped?;
    if context.json() {
        terminal::print_json(&json!({"reply": reply.text, "notices": notices, "stopped": stopped}))?;
    }
    Ok(if stopped { Exit::Stopped } else { Exit::Done })
}

/// The model's last words, shown as they come.
struct Reply {
    text: String,
    is_shown: bool,
    is_line_open: bool,
}

impl Reply {
    fn add(&mut self, piece: &str) {
        self.text.push_str(piece);
        self.show(piece);
    }

    fn show(&mut self, piece: &str) {
        if self.is_shown && !piece.is_empty() {
            // The turn goes on and is stored, even if nobody reads any more.
            _ = write!(io::stdout(), "{}", text::plain(piece)).and_then(|()| io::stdout().flush());
            self.is_line_open = !piece.ends_with('\n');
        }
    }

    fn end_line(&mut self) {
        if self.is_line_open {
            self.show("\n");
        }
    }

    fn begin_again(&mut self) {
        self.end_line();
        self.text.clear();
    }
}
