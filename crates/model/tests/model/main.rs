//! The providers against scripted servers that behave as real ones have been seen to.

mod anthropic;
mod embeddings;
mod errors;
mod limiter;
mod ollama;
mod reasoning;
mod registry;
mod requests;
mod retries;
mod streams;
mod support;
mod tool_calls;
