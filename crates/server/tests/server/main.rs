//! The server, as a client on loopback meets it. The cluster's tests run all of this again with their own `backing`.

mod backing;
pub(crate) mod client;
mod description;
mod files;
mod identity;
mod items;
mod knowledge;
mod operation;
mod refusals;
mod rights;
mod runs;
pub(crate) mod site;
mod stream;
mod takeover;
mod trigger;
mod unattended;
