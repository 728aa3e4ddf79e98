//! Runs steps against the journal: checks, gates, maps and the plan interpreter.
