//! Isolates commands and traces the files that they use.
