//! The providers against scripted servers that behave as real ones have been seen to.

mod retries;
mod support;
