//! The model with which scans and photographs can be filed.

use cairn_convert::PageReader;
use cairn_engine::StepContext;

/// What a step that left pages unread depends on, which people read as "the model for scans changed".
pub(crate) const RESOURCE: &str = "the model for scans";

/// Lends a model, which may or may not be able to see.
pub trait Sight: Send + Sync {
    /// The model's name.
    fn name(&self) -> &str;

    /// A reader that charges `context` and fails with a [`cairn_model::ModelError`]; none if the model cannot see.
    fn reader<'a>(&'a self, context: Option<&'a StepContext>) -> Option<Box<dyn PageReader + 'a>>;
}
