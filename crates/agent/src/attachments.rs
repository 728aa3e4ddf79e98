//! A message with files in it, and cutting those to fit a model's context.

use cairn_engine::{Ask, StepError};
use cairn_language::Fit;
use cairn_model::{ChatModel, Message, Request};
use cairn_workspace::WorkspacePath;

use crate::ToolError;
use crate::reader::{Content, Reader};

/// Less of a file than this tells a model nothing, so the step fails instead.
const SHORTEST_CUT: usize = 64;
/// A bound that saves counting the tokens of megabytes which cannot fit.
const MOST_BYTES_IN_A_TOKEN: usize = 8;
const MOST_ROOM_FOR_REPLY: usize = 8192;

pub(crate) struct Attachments {
    text: String,
    closing: String,
    files: Vec<(WorkspacePath, Content)>,
    fit: Fit,
    /// The most bytes shown of any one file. Lowering it cuts the longest files first.
    cap: usize,
    reported: Vec<WorkspacePath>,
}

impl Attachments {
    pub async fn read(ask: Ask<'_>, reader: Reader<'_>) -> Result<Self, StepError> {
        let mut files = Vec::with_capacity(ask.attach.len());
        for path in ask.attach {
            let content = reader.content(path).await.map_err(|error| match error {
                ToolError::ForModel(message) => StepError::Failed(format!("an attachment is unusable: {message}")),
                ToolError::Stop(error) => error,
            })?;
            files.push((path.clone(), content));
        }
        let (text, closing) = (ask.text.to_owned(), ask.closing.to_owned());
        let mut attachments = Self { text, closing, files, fit: ask.fit, cap: 0, reported: Vec::new() };
        attachments.cap = attachments.texts().map(|(_, text)| text.len()).max().unwrap_or(0);
        Ok(attachments)
    }

    pub fn message(&self) -> Message {
        let images = self.files.iter().filter_map(|(_, content)| match content {
            Content::Image(image) => Some(image.clone()),
            Content::Text(_) => None,
        });
        Message::User { text: self.prompt(), images: images.collect() }
    }

    /// The task, then the files, then the form of the reply: small models do best in this order.
    fn prompt(&self) -> String {
        let mut prompt = self.text.clone();
        for (path, content) in &self.files {
            let name = path.as_str().replace('"', "&quot;");
            let Content::Text(text) = content else {
                prompt += &format!("\n\n<image path=\"{name}\"/>");
                continue;
            };
            let shown = &text[..text.floor_char_boundary(self.cap)];
            // A document must not be able to end its own quotation and go on as the task.
            prompt += &format!("\n\n<file path=\"{name}\">\n{}\n</file>", shown.replace("</file>", "<\\/file>"));
            if shown.len() < text.len() {
                let share = shown.len() * 100 / text.len();
                prompt += &format!("\n[The file was too long and is cut: only the first {}% is shown.]", share.max(1));
            }
        }
        if !self.closing.is_empty() {
            prompt += &format!("\n\n{}", self.closing);
        }
        prompt
    }

    /// Cuts the files to the step's own limit and, if the model's window is known, to leave room for the rest of
    /// `request` and for a reply.
    pub fn fit(&mut self, model: &dyn ChatModel, request: &Request) {
        let left = model.context_window().map(|window| usable(window).saturating_sub(fixed_tokens(model, request)));
        let allowed = if let Fit::Tokens(tokens) = self.fit { Some(tokens) } else { None };
        let Some(room) = left.into_iter().chain(allowed).min() else { return };
        self.cap = self.cap.min(room.saturating_mul(MOST_BYTES_IN_A_TOKEN).max(SHORTEST_CUT));
        loop {
            let tokens = model.count_tokens(&self.prompt());
            if tokens <= room || !self.scale(room, tokens) {
                return;
            }
        }
    }

    /// Cuts further after the model refused a prompt of `tokens`. False if that is not allowed, or of no use.
    pub fn shrink(&mut self, tokens: Option<usize>, window: Option<usize>) -> bool {
        self.fit != Fit::Never
            && match tokens.zip(window.map(usable)) {
                Some((tokens, room)) if room < tokens => self.scale(room, tokens),
                _ => self.scale(1, 2),
            }
    }

    /// Lowers the cap to a little under `wanted` parts in `present`, so that a few rounds are always enough.
    fn scale(&mut self, wanted: usize, present: usize) -> bool {
        if self.cap <= SHORTEST_CUT {
            return false;
        }
        self.cap = ((self.cap - self.cap / 32).saturating_mul(wanted) / present).max(SHORTEST_CUT);
        true
    }

    /// The files that are cut and that no earlier call named.
    pub fn newly_cut(&mut self) -> Vec<WorkspacePath> {
        let cut = self.texts().filter(|(path, text)| text.len() > self.cap && !self.reported.contains(path));
        let cut: Vec<_> = cut.map(|(path, _)| path.clone()).collect();
        self.reported.extend_from_slice(&cut);
        cut
    }

    pub fn names(&self) -> String {
        match &self.files[..] {
            [(path, _)] => format!("`{path}`"),
            files => format!("{} files", files.len()),
        }
    }

    fn texts(&self) -> impl Iterator<Item = (&WorkspacePath, &str)> {
        self.files.iter().filter_map(|(path, content)| match content {
            Content::Text(text) => Some((path, text.as_str())),
            Content::Image(_) => None,
        })
    }
}

/// The part of a window that a prompt may fill.
pub(crate) fn usable(window: usize) -> usize {
    window - (window / 4).min(MOST_ROOM_FOR_REPLY)
}

/// The tokens that a request takes before any message.
pub(crate) fn fixed_tokens(model: &dyn ChatModel, request: &Request) -> usize {
    let tools = request.tools.iter().map(|tool| format!("{} {}", tool.description, tool.parameters));
    tools.chain([request.system.clone()]).map(|text| model.count_tokens(&text)).sum()
}
