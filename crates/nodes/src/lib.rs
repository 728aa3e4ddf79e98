//! Lets the commands of a trusted workflow call capabilities over HTTP, with a token that is good for one item, one
//! user's rights and one pass of one run.
//!
//! A call is made on the trace of the step whose command holds the token, so what it reads is a dependency, a gate's
//! review binds it, and a repeat has no second effect. It must not know how runs are stored or who may start one.

mod endpoint;
mod lease;

pub use lease::{Credentials, Lease, Terms};
