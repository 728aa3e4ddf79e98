//! A workspace file as a model can take it in: as text, or as an image.

use async_trait::async_trait;
use cairn_convert::{
    ConvertError, Converter, ImageLimits, ImageType, Limits, PageReader, Problem, ReaderError, TRANSCRIPTION_PROMPT,
};
use cairn_engine::{StepContext, StepError};
use cairn_model::{ChatModel, Image, Message, ModelError, Request};
use cairn_workspace::{FileError, FileErrorKind, WorkspacePath};

use crate::relay::Relay;
use crate::{ToolError, step_error};

/// The most text in one answer of a tool: about 12,000 tokens.
const PAGE_BYTES: usize = 48 << 10;

pub(crate) enum Content {
    Text(String),
    Image(Image),
}

#[derive(Clone, Copy)]
pub(crate) struct Reader<'a> {
    pub model: &'a dyn ChatModel,
    pub converter: &'a Converter,
    pub context: &'a StepContext,
}

impl Reader<'_> {
    /// The most bytes in one answer of a tool. As many as a small window has tokens fill about a quarter of it.
    pub fn page_bytes(self) -> usize {
        self.model.context_window().map_or(PAGE_BYTES, |window| window.min(PAGE_BYTES))
    }

    pub fn bytes(self, path: &WorkspacePath) -> Result<Vec<u8>, FileError> {
        let limit = Limits::default().file_bytes;
        if self.context.trace().size(path)? > limit {
            let reason = format!("it is over the limit of {} MiB for one document; split it", limit >> 20);
            return Err(FileError::new(path, FileErrorKind::Unreadable(reason)));
        }
        self.context.trace().read(path)
    }

    pub async fn content(self, path: &WorkspacePath) -> Result<Content, ToolError> {
        let bytes = self.bytes(path)?;
        if ImageType::of(&bytes).is_some() {
            return self.image(path, &bytes).await.map(Content::Image);
        }
        let vision = Vision::new(self.model, Some(self.context));
        let sight = self.model.may_see_images().then_some(&vision as &dyn PageReader);
        let mut document = self.converter.convert_with(path.as_str(), &bytes, sight).await;
        if document.as_ref().is_err_and(|error| matches!(model_fault(error), Some(ModelError::NoVision { .. }))) {
            // The pages that hold text are still worth having, and the others are marked as unread.
            document = self.converter.convert(path.as_str(), &bytes).await;
        }
        Ok(Content::Text(document.map_err(|error| self.unreadable(&error))?.into_labelled_text()))
    }

    pub async fn image(self, path: &WorkspacePath, bytes: &[u8]) -> Result<Image, ToolError> {
        if !self.model.may_see_images() {
            // Told only that it cannot look, a model goes on to invent what the picture shows.
            let blind = ModelError::NoVision { model: self.model.name().to_owned() };
            return Err(ToolError::Stop(StepError::Failed(format!("cannot read {path}: {blind}"))));
        }
        let image = self.converter.fit_image(path.as_str(), bytes, ImageLimits::default()).await;
        image.map(for_model).map_err(|error| self.unreadable(&error))
    }

    /// A model that is exploring can move on to another file, but an element whose own file is unreadable has failed.
    fn unreadable(self, error: &ConvertError) -> ToolError {
        let is_own_file = self.context.caller().is_some_and(|caller| *caller.key == error.name);
        match model_fault(error).cloned().map(step_error) {
            Some(fatal @ StepError::Fatal(_)) => ToolError::Stop(fatal),
            // A passing fault must not be journaled as a fact about the file.
            fault if fault.is_some() || is_own_file || matches!(error.problem, Problem::Worker(_)) => {
                ToolError::Stop(StepError::Failed(error.to_string()))
            }
            _ => ToolError::ForModel(error.to_string()),
        }
    }
}

fn model_fault(error: &ConvertError) -> Option<&ModelError> {
    match &error.problem {
        Problem::Reader { cause, .. } => cause.downcast_ref(),
        _ => None,
    }
}

fn for_model(image: cairn_convert::Image) -> Image {
    Image { media_type: image.format.media_type(), bytes: image.bytes.into() }
}

/// Reads scanned pages with a model, at the expense of a step if one asks. Its errors are [`ModelError`]s.
pub struct Vision<'a> {
    model: &'a dyn ChatModel,
    context: Option<&'a StepContext>,
}

impl<'a> Vision<'a> {
    /// A reader that shows each page to `model` in a conversation of its own.
    pub fn new(model: &'a dyn ChatModel, context: Option<&'a StepContext>) -> Self {
        Self { model, context }
    }
}

#[async_trait]
impl PageReader for Vision<'_> {
    fn identity(&self) -> String {
        self.model.name().to_owned()
    }

    async fn read_page(&self, image: cairn_convert::Image) -> Result<String, ReaderError> {
        let message = Message::User { text: TRANSCRIPTION_PROMPT.into(), images: vec![for_model(image)] };
        let request = Request { messages: vec![message], ..Request::default() };
        Ok(match self.context {
            Some(context) => Relay::new(self.model, context).quiet().complete(&request).await?.text,
            None => self.model.complete(&request, &cairn_model::Silent).await?.text,
        })
    }
}
