//! The knowledge base, through its own methods and through real workflows.

mod access;
mod filing;
mod harness;
mod vectors;
