//! From a step of a plan to the work that it stands for.

use std::borrow::Cow;
use std::sync::Arc;

use cairn_language::{AgentStep, CapabilityStep, MapStep, Over, Reference, SandboxStep, Template, limits, text_of};
use cairn_workspace::{ElementKey, Glob, WorkspacePath};
use rustc_hash::FxHashMap;
use serde_json::Value;

use super::values::{Resolver, Unresolved};
use crate::{AgentWork, CapabilityWork, CommandWork, Lineup, Policy, Revision, Terms};

/// The elements of a map, `null`s included.
pub(super) struct Elements {
    pub keys: Vec<ElementKey>,
    pub items: Arc<Vec<Value>>,
    pub stable_keys: bool,
    /// That of the earlier map whose keys these are.
    pub lineup: Option<Arc<Lineup>>,
}

/// What a map runs over, before any folder is looked at.
pub(super) enum Source {
    Files(Glob),
    Values(Elements),
}

impl Resolver<'_> {
    pub fn text(&self, template: &Template) -> Result<String, Unresolved> {
        template.render(|reference| self.resolve(reference))
    }

    pub fn glob(&self, template: &Template) -> Result<Glob, Unresolved> {
        Ok(Glob::new(&template.render_glob(|reference| self.resolve(reference))?)?)
    }

    /// A lone reference to a list gives one literal path for each of its elements.
    pub fn globs(&self, templates: &[Template]) -> Result<Vec<Glob>, Unresolved> {
        let mut globs = Vec::new();
        for template in templates {
            if template.as_reference().is_none() {
                globs.push(self.glob(template)?);
                continue;
            }
            for path in template.render_each(|reference| self.resolve(reference))? {
                globs.push(Glob::new(&Glob::escape(&path))?);
            }
        }
        Ok(globs)
    }

    pub fn paths(&self, templates: &[Template]) -> Result<Vec<WorkspacePath>, Unresolved> {
        let mut paths = Vec::new();
        for template in templates {
            for path in template.render_each(|reference| self.resolve(reference))? {
                paths.push(path.parse()?);
            }
        }
        Ok(paths)
    }

    /// `notes` are those of the gate in `feedback`, whose note must be empty here: a revision is no part of the hash.
    pub fn agent<'a>(&self, step: &'a AgentStep, notes: Vec<String>) -> Result<AgentWork<'a>, Unresolved> {
        let resolve = |reference: &Reference| self.resolve(reference);
        let revised =
            self.feedback.zip(notes.last()).map(|((gate, _), note)| Resolver { feedback: Some((gate, note)), ..*self });
        let revised = revised.map(|resolver| resolver.text(&step.prompt)).transpose()?;
        // `reports/{steps.period.name}.md` is a series, of which the new one does not replace the last.
        let is_series = self.values.element.is_none() && step.out.iter().any(|out| out.references().next().is_some());
        Ok(AgentWork {
            prompt: self.text(&step.prompt)?,
            tools: step.tools.as_deref().map(Cow::Borrowed),
            model: step.model.as_deref().map(Cow::Borrowed),
            attach: self.paths(&step.attach)?,
            fit: step.fit,
            out: step.out.as_ref().map(|out| Ok::<_, Unresolved>(self.text(out)?.parse()?)).transpose()?,
            kind: step.kind,
            requires: step.requires.render(resolve)?,
            terms: Terms {
                outputs: step.outputs.as_ref().map(Cow::Borrowed),
                checks: step.check.iter().map(|check| check.render(resolve)).collect::<Result<_, _>>()?,
                reads: self.globs(&step.reads)?,
                retries: step.retries,
                policy: Policy {
                    cache: step.cache,
                    timeout: step.timeout,
                    accumulates: is_series,
                    revisions: notes.len(),
                    ..Policy::default()
                },
            },
            revision: revised.map(|prompt| Revision { prompt, notes }),
        })
    }

    pub fn command<'a>(&self, step: &'a SandboxStep) -> Result<CommandWork<'a>, Unresolved> {
        // A command opens files by itself, so it needs their names in the Unicode form that they have on disk.
        let resolve = |reference: &Reference| {
            let value = self.resolve(reference)?;
            let text = value.as_str().filter(|text| !text.is_ascii());
            let path = text.and_then(|text| WorkspacePath::new(text).ok().filter(|path| path.as_str() == text));
            let spelling = path.and_then(|path| self.scope.pass.workspace.spelling(&path).to_str().map(Value::from));
            Ok::<_, Unresolved>(spelling.unwrap_or(value))
        };
        Ok(CommandWork {
            command: step.run.render(resolve)?,
            network: step.network,
            terms: Terms {
                outputs: step.outputs.as_ref().map(Cow::Borrowed),
                checks: step.check.iter().map(|check| check.render(resolve)).collect::<Result<_, _>>()?,
                reads: self.globs(&step.reads)?,
                retries: step.retries,
                policy: Policy { cache: step.cache, timeout: step.timeout, ..Policy::default() },
            },
        })
    }

    pub fn capability(&self, step: &CapabilityStep) -> Result<CapabilityWork, Unresolved> {
        Ok(CapabilityWork { capability: step.capability, arguments: step.render(|reference| self.resolve(reference))? })
    }

    pub fn source(&self, map: &MapStep) -> Result<Source, Unresolved> {
        let resolve = |reference: &Reference| self.resolve(reference);
        let (list, roster) = match &map.over {
            Over::Glob(pattern) => return self.glob(pattern).map(Source::Files),
            Over::Range(count) => ((0..range(&count.render(resolve)?)?).collect(), None),
            Over::Literal(list) => (list.render(resolve)?, None),
            Over::List(reference) => (self.resolve(reference)?, self.values.roster(reference)),
        };
        let items = match list {
            Value::Array(items) => items,
            Value::String(pattern) => return Ok(Source::Files(Glob::new(&pattern)?)),
            other => {
                return Err(Unresolved::because(format!(
                    "a map runs over a list or a glob, not over {:.80}",
                    other.to_string()
                )));
            }
        };
        check_size(items.len())?;
        let (keys, stable_keys) = match (&map.key_by, roster) {
            (Some(field), _) => (keys_by(field, &items)?, true),
            (None, Some((_, roster))) => (roster.keys.clone(), roster.stable_keys),
            (None, None) => ((0..items.len()).map(|index| ElementKey::new(&index.to_string())).collect(), false),
        };
        let lineup = roster.filter(|_| !stable_keys).and_then(|(_, roster)| roster.lineup.clone());
        Ok(Source::Values(Elements { keys, items: items.into(), stable_keys, lineup }))
    }
}

impl Elements {
    pub fn of_files(files: &[WorkspacePath]) -> Result<Self, Unresolved> {
        check_size(files.len())?;
        let keys = ElementKey::distinct(files.iter().map(WorkspacePath::as_str));
        let items = Arc::new(files.iter().map(|path| path.as_str().into()).collect());
        Ok(Self { keys, items, stable_keys: true, lineup: None })
    }
}

fn check_size(elements: usize) -> Result<usize, Unresolved> {
    if elements > limits::MAP_ELEMENTS {
        let limit = limits::MAP_ELEMENTS;
        return Err(Unresolved::because(format!(
            "the map has {elements} elements, over the limit of {limit} elements in a map"
        )));
    }
    Ok(elements)
}

fn range(count: &Value) -> Result<usize, Unresolved> {
    let whole = cairn_language::ValueType::Int.admit(count).and_then(|count| count.as_u64());
    match whole.or_else(|| count.as_str()?.trim().parse().ok()) {
        Some(count) => check_size(usize::try_from(count).unwrap_or(usize::MAX)),
        None => {
            Err(Unresolved::because(format!("`range` must be a whole number from 0 up, not {:.80}", count.to_string())))
        }
    }
}

fn keys_by(field: &str, items: &[Value]) -> Result<Vec<ElementKey>, Unresolved> {
    let mut texts = Vec::with_capacity(items.len());
    for (index, item) in items.iter().enumerate() {
        texts.push(match item.get(field) {
            // It is skipped, and this keeps it apart from every real key.
            None if item.is_null() => Cow::Owned(format!("\0{index}")),
            Some(key @ (Value::String(_) | Value::Number(_) | Value::Bool(_))) => text_of(key),
            _ => {
                return Err(Unresolved::because(format!(
                    "element {index} has no text or number in `{field}`, which `key_by` names"
                )));
            }
        });
    }
    let mut first_at = FxHashMap::default();
    for (index, text) in texts.iter().enumerate() {
        if let Some(first) = first_at.insert(text, index) {
            let message = format!(
                "elements {first} and {index} both have `{field}` = \"{text}\"; `key_by` needs a field that is unique"
            );
            return Err(Unresolved::because(message));
        }
    }
    Ok(ElementKey::distinct(texts.iter().map(|text| &**text)))
}
