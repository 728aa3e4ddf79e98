//! The knowledge base, through its own methods and through real workflows.

mod access;
mod cards;
mod collections;
mod effects;
mod filing;
mod harness;
mod scans;
mod search;
mod staleness;
mod upgrade;
mod vectors;
