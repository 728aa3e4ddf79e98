//! Confined file access, fingerprints and the write history of a workspace.
