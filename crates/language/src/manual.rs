//! The language reference, for people and for a model that writes workflows.
//!
//! The prose is in `manual.md`. Each `<!-- name -->` line in it is replaced by tables printed from the declarations
//! that the compiler uses.

use crate::catalog::{CAPABILITIES, Capability, Parameter, ParameterKind, TOOLS};
use crate::environment::Environment;
use crate::grammar::{self, Field, Form, Presence};
use crate::limits;
use crate::wording::listed;

/// The language reference in Markdown, with every built-in tool and capability.
pub fn reference() -> String {
    reference_for(&Environment::new(""))
}

/// The language reference in Markdown, with only the tools and capabilities that `environment` allows.
pub fn reference_for(environment: &Environment) -> String {
    let section = |line: &str| match line {
        "<!-- definition -->" => fields(grammar::DEFINITION),
        "<!-- step -->" => fields(grammar::STEP),
        "<!-- step types -->" => step_types(),
        "<!-- output -->" => fields(grammar::OUTPUT),
        "<!-- checks -->" => checks(),
        "<!-- tools -->" => tools(environment),
        "<!-- capabilities -->" => capabilities(environment),
        "<!-- limits -->" => limits(),
        prose => prose.to_owned(),
    };
    include_str!("manual.md").lines().map(|line| section(line) + "\n").collect()
}

fn table<const COLUMNS: usize>(header: [&str; COLUMNS], rows: impl IntoIterator<Item = [String; COLUMNS]>) -> String {
    let head = [header.join(" | "), ["---"; COLUMNS].join(" | ")];
    let lines = head.into_iter().chain(rows.into_iter().map(|row| row.join(" | ")));
    lines.map(|line| format!("| {line} |")).collect::<Vec<_>>().join("\n")
}

const FIELD_COLUMNS: [&str; 4] = ["field", "value", "default", "meaning"];

fn fields(fields: &[Field]) -> String {
    table(FIELD_COLUMNS, field_rows("", fields))
}

fn field_rows(prefix: &str, fields: &[Field]) -> Vec<[String; 4]> {
    let mut rows = Vec::new();
    for &Field { name, form, presence, doc } in fields {
        let default = match presence {
            Presence::Required => "required".to_owned(),
            Presence::Optional => String::new(),
            Presence::Default(json) => format!("`{json}`"),
        };
        rows.push([format!("`{prefix}{name}`"), described(form), default, doc.to_owned()]);
        match form {
            Form::Record(inner) => rows.extend(field_rows(&format!("{prefix}{name}."), inner)),
            Form::Records(inner) => rows.extend(field_rows(&format!("{prefix}{name}[]."), inner)),
            _ => {}
        }
    }
    rows
}

fn described(form: Form) -> String {
    let fixed = match form {
        Form::AtLeast(least) => return ParameterKind::AtLeast(least).described(),
        Form::Choice(choices) => return ParameterKind::Choice(choices).described(),
        Form::Choices(choices) => return format!("a list from {}", listed(choices)),
        Form::Version => return format!("`{}`", grammar::VERSION),
        Form::Literal => "a string",
        Form::Name => "a name",
        Form::Template => "a template",
        Form::Templates => "a list of templates",
        Form::Path => "a path",
        Form::Paths => "a list of paths",
        Form::Globs => "a list of globs",
        Form::Reference => "one reference",
        Form::Count => "a whole number, or one reference",
        Form::Flag => "true or false",
        Form::Fit => "true, false or a whole number from 100",
        Form::Duration => "`\"90s\"`, `\"2h\"`, or seconds",
        Form::Tools => "a list of [tools](#tools)",
        Form::Capability => "a [capability](#capabilities)",
        Form::List => "a list",
        Form::Object | Form::Record(_) => "an object",
        Form::Records(_) => "a list of objects",
        Form::Outputs => "[outputs](#outputs)",
        Form::Check => "a [check](#checks)",
        Form::Command => "a [command](#commands)",
        Form::Over => "see [elements](#the-elements-of-a-map)",
        Form::Steps => "a list of steps",
        Form::Cases => "an object of lists of steps",
    };
    fixed.to_owned()
}

fn step_types() -> String {
    let sections = grammar::STEP_TYPES
        .iter()
        .map(|step| format!("### `{}`\n\n{}\n\n{}", step.name, step.doc, fields(step.fields)));
    sections.collect::<Vec<_>>().join("\n\n")
}

fn checks() -> String {
    let rows = grammar::CHECKS.iter().map(|check| {
        [format!("`{}`", check.name), listed(check.fields.iter().map(|field| field.name)), check.doc.to_owned()]
    });
    table(["check", "fields", "passes if"], rows)
}

fn tools(environment: &Environment) -> String {
    let rows = environment.tools.iter().map(|name| match TOOLS.iter().find(|tool| tool.name == name) {
        Some(tool) => [format!("`{name}`"), if tool.read_only { "yes" } else { "no" }.into(), tool.description.into()],
        None => [format!("`{name}`"), String::new(), "A tool of this profile.".to_owned()],
    });
    table(["tool", "read-only", "what it does"], rows)
}

fn capabilities(environment: &Environment) -> String {
    let section = |capability: &Capability| {
        let arguments = table(FIELD_COLUMNS, argument_rows("", capability.arguments));
        let outputs = capability.outputs.iter();
        let outputs =
            outputs.map(|output| [format!("`{}`", output.name), output.value_type.name().into(), output.doc.into()]);
        let outputs = table(["gives", "type", "meaning"], outputs);
        format!("### `{}`\n\n{}\n\n{arguments}\n\n{outputs}", capability.name, capability.doc)
    };
    let allowed =
        CAPABILITIES.iter().filter(|capability| environment.capabilities.iter().any(|name| name == capability.name));
    allowed.map(section).collect::<Vec<_>>().join("\n\n")
}

fn argument_rows(prefix: &str, parameters: &[Parameter]) -> Vec<[String; 4]> {
    let mut rows = Vec::new();
    for &Parameter { name, kind, required, doc } in parameters {
        rows.push([
            format!("`{prefix}{name}`"),
            kind.described(),
            if required { "required" } else { "" }.into(),
            doc.into(),
        ]);
        if let ParameterKind::Record(inner) = kind {
            rows.extend(argument_rows(&format!("{name}."), inner));
        }
    }
    rows
}

fn limits() -> String {
    let rows = [
        ("A definition, in bytes", limits::DEFINITION_BYTES),
        ("Switches inside one another", limits::NESTED_SWITCHES),
        ("Lists and objects inside one another", limits::NESTED_VALUES),
        ("Quotes and substitutions inside one another, in a command with references", limits::NESTED_QUOTES),
        ("The elements of a map", limits::MAP_ELEMENTS),
        ("An id or a name, in bytes", limits::NAME_BYTES),
        ("Errors reported at once", limits::PROBLEMS),
    ];
    table(["what", "at most"], rows.map(|(what, most)| [what.to_owned(), most.to_string()]))
}
