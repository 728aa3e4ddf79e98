//! The runtime, with a real database and workspaces, and a scripted model over HTTP.

mod apps;
mod chat;
mod code;
mod files;
mod folders;
mod limits;
mod people;
mod recovery;
mod runs;
mod settings;
mod site;
mod steering;
mod triggers;
mod webhook;
