//! A package's tool, as a model holds it.

use std::sync::Arc;

use async_trait::async_trait;
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use cairn_agent::{Tool, ToolError, ToolOutput};
use cairn_convert::ImageType;
use cairn_engine::{Fields, StepContext, StepError};
use cairn_model::{Image, ToolDefinition};
use rmcp::model::{CallToolResult, ContentBlock, ResourceContents};
use serde_json::{Value, json};

use crate::declaration::full_name;
use crate::package::Package;

pub(crate) struct PackageTool {
    package: Arc<Package>,
    /// Its name on the server.
    name: String,
    /// All that is known without asking the server.
    declared: ToolDefinition,
}

impl PackageTool {
    pub fn new(package: Arc<Package>, name: &str) -> Self {
        let declared = ToolDefinition {
            name: full_name(&package.name, name),
            description: String::new(),
            parameters: json!({"type": "object"}),
        };
        Self { package, name: name.to_owned(), declared }
    }

    pub async fn answer(&self, arguments: Fields) -> Result<CallToolResult, StepError> {
        self.package.call(&self.name, arguments).await
    }
}

#[async_trait]
impl Tool for PackageTool {
    fn definition(&self) -> &ToolDefinition {
        &self.declared
    }

    async fn fetch_definition(&self) -> Result<ToolDefinition, StepError> {
        let tool = self.package.describe(&self.name).await?;
        Ok(ToolDefinition {
            name: self.declared.name.clone(),
            description: tool.description.unwrap_or_default().into_owned(),
            parameters: Value::Object(Fields::clone(&tool.input_schema)),
        })
    }

    async fn call(&self, arguments: Value, context: &StepContext) -> Result<ToolOutput, ToolError> {
        let Value::Object(arguments) = arguments else {
            return Err(ToolError::ForModel("the arguments must be one JSON object".to_owned()));
        };
        context.trace().note_untraceable();
        // A model that is told of a dead server would make up the answer, and the step would pass.
        let result = self.answer(arguments).await.map_err(ToolError::Stop)?;
        if result.is_error == Some(true) {
            return Err(ToolError::ForModel(text_of(&result)));
        }
        Ok(ToolOutput { text: text_of(&result), images: result.content.iter().filter_map(image_of).collect() })
    }
}

/// The answer in words, with a mention of each part that has none.
pub(crate) fn text_of(result: &CallToolResult) -> String {
    if let (Some(data), []) = (&result.structured_content, &result.content[..]) {
        return data.to_string();
    }
    let part = |block: &ContentBlock| match block {
        ContentBlock::Text(part) => part.text.clone(),
        ContentBlock::Image(image) => format!("[an image of type {}]", image.mime_type),
        ContentBlock::ResourceLink(link) => format!("[a link to {}]", link.uri),
        ContentBlock::Resource(part) if let ResourceContents::TextResourceContents { text, .. } = &part.resource => {
            text.clone()
        }
        _ => "[content that is not text]".to_owned(),
    };
    result.content.iter().map(part).collect::<Vec<_>>().join("\n")
}

fn image_of(block: &ContentBlock) -> Option<Image> {
    let bytes = BASE64_STANDARD.decode(&block.as_image()?.data).ok()?;
    Some(Image { media_type: ImageType::of(&bytes)?.media_type(), bytes: bytes.into() })
}
