//! Workflows written as code, run by the real engine, agent and sandbox.

mod checking;
mod files;
mod functions;
mod gates;
mod generated;
mod identity;
mod lifetime;
mod maps;
mod rust;
mod support;
