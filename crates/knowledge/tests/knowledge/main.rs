//! The knowledge base, through its own methods and through real workflows. The cluster's tests run all of this again
//! with their own `backing`.

mod access;
mod backing;
mod cards;
mod collections;
mod effects;
mod filing;
pub(crate) mod harness;
mod scans;
mod search;
mod staleness;
mod upgrade;
mod vectors;
