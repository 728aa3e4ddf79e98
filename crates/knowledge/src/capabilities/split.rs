//! Cutting a document into files that a model can read one at a time.

use cairn_engine::{Fields, StepContext, StepError};
use cairn_workspace::WorkspacePath;
use serde::Deserialize;

use super::{Session, field, note_unread, read_document};
use crate::{KnowledgeError, documents};

/// In bytes: about 1,500 tokens, of English or of Chinese.
const USUAL_SIZE: usize = 6000;

#[derive(Deserialize)]
pub(super) struct Split {
    path: String,
    to: String,
    size: Option<usize>,
}

impl Session {
    pub(super) async fn split(&self, call: Split, context: &StepContext) -> Result<Fields, StepError> {
        let (path, folder): (WorkspacePath, WorkspacePath) = (call.path.parse()?, call.to.parse()?);
        let document = self.knowledge.convert(path.as_str(), &read_document(&path, context)?, Some(context)).await?;
        note_unread(&document.unread_pages, context).await?;
        let text = document.into_labelled_text();
        let parts = documents::pieces(&text, call.size.unwrap_or(USUAL_SIZE), 0);
        if parts.is_empty() {
            return Err(KnowledgeError::NoText(path.to_string()).into());
        }
        // Names of one length sort in the document's order.
        let digits = parts.len().to_string().len().max(4);
        let mut written = Vec::with_capacity(parts.len());
        for ((_, part), number) in parts.into_iter().zip(1..) {
            let file = folder.join(&format!("{number:0digits$}.md"))?;
            context.trace().write(&file, part.as_bytes())?;
            written.push(file.to_string());
        }
        Ok(field("parts", written))
    }
}
