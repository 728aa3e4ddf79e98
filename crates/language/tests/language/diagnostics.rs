//! Each mistake, and exactly what its author is told.

use cairn_language::{Diagnostic, Environment, compile};
use serde_json::json;

use crate::support::compile_text;

fn problems(source: &str) -> Vec<Diagnostic> {
    let mut environment = Environment { models: vec!["openai:large".into()], ..Environment::new("test") };
    environment.tools.retain(|tool| ["read_file", "list_files"].contains(&tool.as_str()));
    environment.capabilities.retain(|capability| capability != "search_collection");
    compile(source, &environment).map_or_else(|problems| problems, |compiled| compiled.warnings)
}

fn rendered(source: &str) -> String {
    problems(source).iter().map(|problem| problem.render("workflow.json", source, false) + "\n\n").collect()
}

/// Snapshots the report on `mistakes/NAME.json`, for each name.
macro_rules! mistakes {
    ($($name:ident),*) => {$(
        #[test]
        fn $name() {
            insta::assert_snapshot!(rendered(include_str!(concat!("mistakes/", stringify!($name), ".json"))));
        }
    )*};
}

mistakes!(top_level, fields, references, outputs_and_checks, commands, capabilities, maps, switches, gates, triggers);

#[test]
fn text_that_is_not_a_definition() {
    let sources = [
        "",
        "[]",
        "{}",
        "{\"steps\": [\n  {\"type\": \"gate\"}\n  {\"type\": \"gate\"}\n]}",
        "{\"steps\": [{\"type\": \"gate\"}",
        "{“steps”: []}",
        "{'steps': []}",
        "{steps: []}",
        "{\"config\": {\"a\": True}}",
        "{\"id\"：\"a\"}",
        "{\"id\": \"C:\\docs\"}",
        "```json\n{}\n```",
        "{\"config\": {\"n\": 1e999}}",
    ];
    insta::assert_snapshot!(sources.map(rendered).concat());
}

#[test]
fn a_problem_serialises_with_its_place_in_characters_and_its_suggestion() {
    let source = "\u{feff}{\"steps\": [\r\n{\"type\": \"gate\", \"title\": \"週\\n報 {confg.x}\"}]}";
    let message = "`{confg.x}` starts with the unknown name `confg`; did you mean `config`? \
                   If not, write `{{confg.x}}` to keep it as text";
    let expected = json!([{"severity": "error", "message": message, "line": 2, "column": 33}]);
    assert_eq!(json!(compile_text(source).unwrap_err()), expected);
}
