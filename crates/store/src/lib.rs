//! Cairn's SQL records: users, items, runs, events, messages and notifications, and the migrations of every table.
//!
//! A query is a plain function over a [`Connection`] or a [`Transaction`], built with `sea-query` so that it is
//! written once for every dialect. Callers compose those functions inside [`Database::read`] and [`Database::write`].
//!
//! This crate must not know what a workflow is. Whatever belongs to the engine is stored as JSON that it never opens.

mod connection;
mod database;
mod error;
mod id;
mod lease;
mod migrations;
mod page;
mod readers;
mod row;
mod sqlite;
mod transfer;
mod writer;

pub mod deliveries;
pub mod driver;
pub mod events;
pub mod items;
pub mod messages;
pub mod notifications;
pub mod reviews;
pub mod runs;
pub mod tokens;
pub mod triggers;
pub mod users;

pub use connection::{Connection, Dialect, Sql, Statement, Transaction, insert};
pub use database::Database;
pub use error::{Result, StoreError};
pub use id::{ItemId, RunId, UserId, new_id, new_secret};
pub use lease::{LEASE_TERM, Lease};
pub use page::Page;
pub use row::{Cell, FromCell, Row, json, time};
pub use users::Actor;

/// Where PostgreSQL notifies listeners, with a run's id, that it has changed or has new events.
pub const RUN_CHANNEL: &str = "cairn_runs";
