//! The package's capability methods are written from the catalog. `CAIRN_REGENERATE=1` writes them again.

use cairn_language::catalog::{CAPABILITIES, Capability, Parameter, ParameterKind};

const FILE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/package/cairn/_capabilities.py");
const HEAD: &str = r#""""A method for each capability. This file is generated from the catalog by `tests/python/generated.rs`."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any, Literal

from .check import Path


class Capabilities(ABC):
    """What a workflow may do outside its workspace. Each call is a step, and what it gives is in `fields`."""

    @abstractmethod
    async def call(
        self,
        capability: str,
        arguments: Mapping[str, Any],
        *,
        phase: str | None = None,
        name: str | None = None,
        key: object = None,
    ) -> dict[str, Any]:
        """Calls a capability by name."""
"#;

fn annotation(kind: ParameterKind) -> String {
    match kind {
        ParameterKind::Text => "str".to_owned(),
        ParameterKind::Path => "Path".to_owned(),
        ParameterKind::Choice(choices) => format!("Literal{choices:?}"),
        ParameterKind::AtLeast(_) => "int".to_owned(),
        ParameterKind::Flag => "bool".to_owned(),
        ParameterKind::TextList => "Sequence[str]".to_owned(),
        ParameterKind::Object | ParameterKind::Record(_) => "Mapping[str, Any]".to_owned(),
    }
}

fn method(capability: &Capability) -> String {
    let Capability { name, doc, arguments, outputs, .. } = capability;
    let lines = |required: bool, line: &dyn Fn(&Parameter) -> String| -> String {
        arguments.iter().filter(|parameter| parameter.required == required).map(line).collect()
    };
    let required = lines(true, &|it| format!("        {}: {},\n", it.name, annotation(it.kind)));
    let optional = lines(false, &|it| format!("        {}: {} | None = None,\n", it.name, annotation(it.kind)));
    let meanings: String = arguments.iter().map(|it| format!("        {}: {}\n", it.name, it.doc)).collect();
    let passed: String = arguments.iter().map(|it| format!("            \"{0}\": {0},\n", it.name)).collect();
    let fields: Vec<String> = outputs.iter().map(|output| format!("`{}`", output.name)).collect();
    format!(
        r#"
    async def {name}(
        self,
{required}        *,
{optional}        phase: str | None = None,
        name: str | None = None,
        key: object = None,
    ) -> dict[str, Any]:
        """{doc}

{meanings}
        Its fields are {}.
        """
        given = {{
{passed}        }}
        return await self.call("{name}", given, phase=phase, name=name, key=key)
"#,
        fields.join(", ")
    )
}

#[test]
fn the_package_has_a_method_for_each_capability() {
    let expected = CAPABILITIES.iter().map(method).fold(HEAD.to_owned(), |file, method| file + &method);
    if std::env::var_os("CAIRN_REGENERATE").is_some() {
        std::fs::write(FILE, &expected).unwrap();
    }
    assert!(std::fs::read_to_string(FILE).unwrap() == expected, "run this test with CAIRN_REGENERATE=1");
}
