//! The server, as a client on loopback meets it.

mod client;
mod description;
mod files;
mod identity;
mod items;
mod knowledge;
mod operation;
mod refusals;
mod rights;
mod runs;
mod site;
mod stream;
mod takeover;
mod trigger;
mod unattended;
