//! The providers' formats: how each wants a request written, and how its answer is read.

mod anthropic;
mod document;
mod draft;
mod embeddings;
mod ollama;
mod openai;
mod remote;
mod tools;

pub(crate) use anthropic::Anthropic;
pub(crate) use embeddings::RemoteEmbedder;
pub(crate) use ollama::Ollama;
pub(crate) use openai::OpenAi;
