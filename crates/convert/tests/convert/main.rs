//! The converter, driven as other crates drive it. That these pass also shows that a test binary can be its own worker.

mod bad_files;
mod cache;
mod documents;
mod images;
mod limits;
mod scans;
mod support;
mod text;
mod web_pages;
