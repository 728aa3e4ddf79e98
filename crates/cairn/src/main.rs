//! make for LLM agents: the command line.

fn main() {}
