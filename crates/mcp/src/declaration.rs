//! The `packages` of a `_profile.json`.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use cairn_workspace::Fingerprint;
use serde::Deserialize;

const DEFAULT_TIMEOUT: Duration = Duration::from_mins(1);
/// The longest name that every provider accepts for a tool.
const MAX_NAME_LENGTH: usize = 64;

/// A profile's packages, by name. Each lists its tools, so that a workflow is checked with no server running, and a
/// server that gains a tool gives no model more than it had.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(try_from = "BTreeMap<String, Written>")]
pub struct Declarations(pub(crate) BTreeMap<String, Declaration>);

#[derive(Debug, Clone)]
pub(crate) struct Declaration {
    pub server: Server,
    pub tools: Vec<String>,
    pub timeout: Duration,
}

#[derive(Debug, Clone)]
pub(crate) enum Server {
    Command(Launch),
    Http { url: String, token_env: Option<String> },
}

#[derive(Debug, Clone)]
pub(crate) struct Launch {
    pub program: String,
    pub args: Vec<String>,
    pub env: BTreeMap<String, String>,
    pub pass_env: Vec<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Written {
    command: Option<String>,
    #[serde(default)]
    args: Vec<String>,
    #[serde(default)]
    env: BTreeMap<String, String>,
    #[serde(default)]
    pass_env: Vec<String>,
    url: Option<String>,
    token_env: Option<String>,
    tools: Vec<String>,
    timeout: Option<String>,
}

impl Declarations {
    /// The names by which ceilings, steps and models know the tools.
    pub fn tool_names(&self) -> impl Iterator<Item = String> {
        self.0.iter().flat_map(|(package, declared)| declared.tools.iter().map(|tool| full_name(package, tool)))
    }
}

impl TryFrom<BTreeMap<String, Written>> for Declarations {
    type Error = String;

    fn try_from(written: BTreeMap<String, Written>) -> Result<Self, String> {
        let checked = written.into_iter().map(|(name, written)| match written.check(&name) {
            Ok(declaration) => Ok((name, declaration)),
            Err(problem) => Err(format!("the package `{name}` {problem}")),
        });
        let declarations = Self(checked.collect::<Result<_, _>>()?);
        let mut seen = BTreeSet::new();
        let repeated = declarations.tool_names().find(|name| !seen.insert(name.clone()));
        repeated.map_or(Ok(declarations), |name| Err(format!("two tools would be called `{name}`; list only one")))
    }
}

impl Written {
    fn check(self, name: &str) -> Result<Declaration, String> {
        if !name.starts_with(|letter: char| letter.is_ascii_alphabetic()) || !name.chars().all(is_plain) {
            return Err("needs a name of letters, digits, `_` and `-` that begins with a letter".to_owned());
        }
        let Self { command, args, env, pass_env, url, token_env, tools, timeout } = self;
        let server = match (command, url) {
            (Some(program), None) if token_env.is_none() => Server::Command(Launch { program, args, env, pass_env }),
            (None, Some(url)) if args.is_empty() && env.is_empty() && pass_env.is_empty() => {
                Server::Http { url, token_env }
            }
            _ => {
                return Err(
                    "needs either `command` (with `args`, `env`, `pass_env`) or `url` (with `token_env`)".into()
                );
            }
        };
        let timeout = (timeout.as_deref().map_or(Ok(DEFAULT_TIMEOUT), humantime::parse_duration))
            .map_err(|error| format!("needs a `timeout` such as `90s`: {error}"))?;
        Ok(Declaration { server, tools, timeout })
    }
}

fn is_plain(letter: char) -> bool {
    letter.is_ascii_alphanumeric() || matches!(letter, '_' | '-')
}

/// `package__tool`, in the letters and length that providers accept.
pub(crate) fn full_name(package: &str, tool: &str) -> String {
    let written = format!("{package}__{tool}");
    let plain: String = written.chars().map(|letter| if is_plain(letter) { letter } else { '_' }).collect();
    if plain.len() <= MAX_NAME_LENGTH && written.is_ascii() {
        return plain;
    }
    let suffix = Fingerprint::of(&written).short(8);
    format!("{}_{suffix}", &plain[..plain.len().min(MAX_NAME_LENGTH - suffix.len() - 1)])
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn names(packages: Value) -> Result<Vec<String>, String> {
        let declarations = serde_json::from_value::<Declarations>(packages).map_err(|error| error.to_string())?;
        Ok(declarations.tool_names().collect())
    }

    #[test]
    fn every_name_is_one_that_providers_accept() {
        let tools = json!(["find", "orders.list/all", "查詢", "刪除", "x".repeat(99), "x".repeat(100)]);
        let names = names(json!({"crm": {"command": "crm", "tools": tools}})).unwrap();
        assert_eq!(names[..2], ["crm__find", "crm__orders_list_all"]);
        assert!(names.iter().all(|name| name.len() <= 64 && name.chars().all(is_plain)), "{names:?}");
    }

    #[test]
    fn a_faulty_declaration_says_what_is_wrong() {
        for (packages, expected) in [
            (json!({"crm": {"tools": []}}), "`crm` needs either `command`"),
            (json!({"crm": {"command": "a", "url": "b", "tools": []}}), "`crm` needs either `command`"),
            (json!({"my crm": {"command": "a", "tools": []}}), "needs a name"),
            (json!({"crm": {"command": "a"}}), "missing field `tools`"),
            (json!({"crm": {"command": "a", "tools": [], "timeout": "soon"}}), "such as `90s`"),
            (json!({"crm": {"command": "a", "tools": ["a.b", "a_b"]}}), "two tools would be called `crm__a_b`"),
        ] {
            let error = names(packages).unwrap_err();
            assert!(error.contains(expected), "{error}");
        }
    }
}
