//! Cairn over HTTP. [`serve`] answers for a [`Runtime`](cairn_runtime::Runtime) until the process is told to stop;
//! [`Server`] is the same with its parts open to change, for a program of your own.
//!
//! A handler translates between HTTP and one call of the runtime or the knowledge base. This crate must not know who
//! may do what, or any rule of a run: all that it decides is who is asking.

mod api;
mod identity;
mod problem;
mod server;
mod wire;

pub use api::openapi;
pub use cairn_web::sign_in_link;
pub use identity::{BearerToken, GetUser, TrustedProxy};
pub use problem::Problem;
pub use server::{Server, serve, termination};
