//! The `cairn` package, carried in the binary, and the orders that an interpreter starts with.

use std::path::Path;

use serde_json::{Value, json};

use crate::Script;

/// The program that receives the rest.
pub(crate) const BOOT: &str = include_str!("../package/cairn/_boot.py");

macro_rules! modules {
    ($($name:literal),*) => {
        &[
            ("cairn", include_str!("../package/cairn/__init__.py")),
            $((concat!("cairn.", $name), include_str!(concat!("../package/cairn/", $name, ".py")))),*
        ]
    };
}

const MODULES: &[(&str, &str)] =
    modules!("_capabilities", "_describe", "_errors", "_link", "_main", "_review", "_steps", "_workflow", "check");

/// Without a `workspace`, the script is only to be loaded and reviewed.
pub(crate) fn orders(script: &Script, workspace: Option<&Path>, config: &Value) -> Vec<u8> {
    let orders = json!({
        "package": MODULES.iter().copied().collect::<Value>(),
        "path": script.path.to_string_lossy(),
        "source": &*script.source,
        "import_from": script.import_from.iter().map(|folder| folder.to_string_lossy()).collect::<Value>(),
        "workspace": workspace.map(Path::to_string_lossy),
        "config": config,
    });
    orders.to_string().into_bytes()
}
