//! SQL records and their migrations.
