//! Real commands, run as an ordinary user, with and without namespaces. They need `python3` among the system's programs.
#![cfg(target_os = "linux")]

mod availability;
mod bench;
mod changes;
mod commands;
mod dependencies;
mod grants;
mod host;
mod lifetime;
mod limits;
mod protection;
mod services;
mod sockets;
