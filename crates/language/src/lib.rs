//! Compiles a workflow definition to a plan, or to every diagnostic.
