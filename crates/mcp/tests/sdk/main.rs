//! Workflows against a server built with the official Python SDK, over both transports.
//!
//! Install `requirements.txt` for the interpreter that `CAIRN_TEST_PYTHON` names (by default `python3`).

mod calls;
mod faults;
mod support;
