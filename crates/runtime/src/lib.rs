//! Apps, items and the life of a run.
