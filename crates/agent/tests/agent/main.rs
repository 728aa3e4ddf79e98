//! Conversations with a scripted model over HTTP, in a real folder.

mod attachments;
mod documents;
mod file_tools;
mod services;
mod skills;
mod steps;
mod support;
mod turns;
