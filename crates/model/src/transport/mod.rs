//! Getting a request to a provider and its answer back, whatever their format.

mod endpoint;
mod fault;
mod framing;
mod limiter;
mod patience;
mod response;

pub(crate) use endpoint::{Endpoint, Exchange};
pub(crate) use fault::Fault;
pub(crate) use framing::Framing;
pub use patience::Patience;
pub(crate) use response::Decoder;
