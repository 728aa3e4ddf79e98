//! A gate of a plan: what it shows, and what it covers of the steps behind it.

use cairn_language::{Check, CheckTemplate, Command, GateStep, Reference, Root, Step, StepKind, Summary};
use cairn_workspace::{Glob, Hasher, WorkspacePath, decode_text};
use serde_json::{Value, json};

use super::resolve::{Elements, Source};
use super::values::{Resolver, Unresolved, Values};
use crate::ledger::Removed;
use crate::{Fields, Gate, Table, Verdict};

/// How much of its files a summary shows. The digest covers them whole.
const SUMMARY_BYTES: usize = 4 << 20;

impl Resolver<'_> {
    pub fn gate(&self, step: &Step, gate: &GateStep) -> Result<Gate, Unresolved> {
        let (mut summary, mut table) = (Value::Null, None);
        match &gate.summary_from {
            None => {}
            Some(Summary::Files(pattern)) => summary = self.file_summary(&self.glob(pattern)?)?,
            Some(Summary::Value(reference)) => match (self.resolve(reference)?, self.values.roster(reference)) {
                (Value::Array(values), Some((_, roster))) => {
                    let rows =
                        roster.keys.iter().zip(values).zip(&roster.versions).filter(|((_, value), _)| !value.is_null());
                    let rows: Vec<_> =
                        rows.map(|((key, value), version)| (key.text().clone(), value, *version)).collect();
                    if roster.stable_keys {
                        rows.iter().for_each(|(key, ..)| self.cover_if_file(key));
                    }
                    table =
                        Some(Table { rows, fields: roster.collected.and_then(|index| self.declared_outputs(index)) });
                }
                (value, _) => summary = value,
            },
        }
        self.cover_behind(step);
        let allow = gate.allow.iter().map(|choice| choice.name().to_owned()).collect();
        Ok(Gate { title: self.text(&gate.title)?, summary, table, allow, returns_revisions: false })
    }

    fn declared_outputs(&self, index: usize) -> Option<cairn_language::Outputs> {
        match &self.plan.step(index)?.kind {
            StepKind::Agent(agent) => agent.outputs.clone(),
            StepKind::Sandbox(sandbox) => sandbox.outputs.clone(),
            _ => None,
        }
    }

    /// One file's text, or an object of the matching files' texts.
    fn file_summary(&self, glob: &Glob) -> Result<Value, Unresolved> {
        self.scope.cover_glob(glob)?;
        let mut room = SUMMARY_BYTES;
        let mut shown = |path: &WorkspacePath| -> Result<Value, Unresolved> {
            let bytes = self.scope.read(path)?;
            let Ok(text) = decode_text(&bytes) else {
                return Ok(format!("({} bytes that are not text)", bytes.len()).into());
            };
            let (head, rest) = text.split_at(text.floor_char_boundary(room));
            room -= head.len();
            Ok(if rest.is_empty() {
                head.into()
            } else {
                format!("{head}\n(cut here; `{path}` has {} more bytes)", rest.len()).into()
            })
        };
        match glob.literal() {
            Some(path) => shown(path),
            None => {
                let files = self.scope.pass.find(&self.scope.here(), glob, Removed::Always)?;
                Ok(files
                    .iter()
                    .map(|path| Ok((path.to_string(), shown(path)?)))
                    .collect::<Result<Fields, Unresolved>>()?
                    .into())
            }
        }
    }

    /// Covers the definition of every step after `gate`, the values that it takes and the files that it names.
    fn cover_behind(&self, gate: &Step) {
        let mut definition = Hasher::new();
        let mut next = gate.index + 1;
        while let Some(step) = self.plan.step(next) {
            definition.part(&step.signature).fingerprint(step.fingerprint);
            for reference in step.walk().flat_map(Step::references).filter(|reference| reference.root == Root::Config) {
                definition.json(&self.resolve(reference).unwrap_or(Value::Null));
            }
            self.cover_named_by(step);
            next += step.walk().count();
        }
        self.scope.cover("the definition behind the gate", definition.finish());
    }

    /// What cannot be resolved yet depends on a step behind the gate, and that step's inputs are covered instead.
    fn cover_named_by(&self, step: &Step) {
        let cover_globs = |templates: &[_]| {
            let globs = templates.chunks(1).filter_map(|template| self.globs(template).ok()).flatten();
            globs.for_each(|glob| _ = self.scope.cover_glob(&glob));
        };
        let known = |reference: &Reference| Ok::<_, Unresolved>(self.resolve(reference).unwrap_or_else(|_| "".into()));
        let cover_check = |check: &CheckTemplate| {
            if let Ok(Check::Exec { run }) = check.render(known) {
                self.cover_command(&run);
            }
        };
        for value in step
            .references()
            .into_iter()
            .filter(|reference| reference.root != Root::Run)
            .filter_map(|reference| self.resolve(reference).ok())
        {
            value.as_str().into_iter().for_each(|text| self.cover_if_file(text));
        }
        match &step.kind {
            StepKind::Agent(agent) => {
                cover_globs(&agent.reads);
                let attached = agent.attach.chunks(1).filter_map(|template| self.paths(template).ok()).flatten();
                attached.for_each(|path| self.cover_if_file(path.as_str()));
                self.cover_words(&agent.prompt.render(known).unwrap_or_default());
                agent.check.iter().for_each(cover_check);
            }
            StepKind::Sandbox(sandbox) => {
                cover_globs(&sandbox.reads);
                sandbox.run.render(known).iter().for_each(|command| self.cover_command(command));
                sandbox.check.iter().for_each(cover_check);
            }
            StepKind::Capability(call) => {
                if let Ok(Value::Object(arguments)) = call.arguments.render(known) {
                    call.capability.paths(&arguments).for_each(|path| self.cover_if_file(path));
                }
            }
            StepKind::Map(map) => {
                let elements = match self.source(map) {
                    Ok(Source::Values(elements)) => Some(elements),
                    Ok(Source::Files(glob)) => self.scope.cover_glob(&glob).ok().and_then(|()| {
                        Elements::of_files(&self.scope.pass.find(&self.scope.here(), &glob, Removed::Always).ok()?).ok()
                    }),
                    Err(_) => None,
                };
                let elements = elements.iter().flat_map(|elements| elements.keys.iter().zip(elements.items.iter()));
                for element in elements.filter(|(_, item)| !item.is_null()).map(Some).chain([None]) {
                    let values = Values { outer: Some(self.values), element, ..Values::default() };
                    map.steps.iter().for_each(|inner| Resolver { values: &values, ..*self }.cover_named_by(inner));
                }
            }
            StepKind::Switch(_) => step.branches().flatten().for_each(|inner| self.cover_named_by(inner)),
            StepKind::Gate(_) => {}
        }
    }

    /// A prompt or a command names a file by its path, as `python publish.py` does.
    fn cover_words(&self, text: &str) {
        words(text).filter(|word| word.contains(['.', '/'])).for_each(|word| self.cover_if_file(word));
        // The author's own text is the same for every element, so it is searched this closely only once.
        if self.values.element.is_none() {
            for quote in ['"', '\'', '`'] {
                text.split(quote).skip(1).for_each(|quoted| self.cover_if_file(quoted));
            }
        }
    }

    /// In a script any word may be a file, as in `sh publish`, or a glob, as in `cat drafts/*.md`.
    fn cover_command(&self, command: &Command) {
        match command {
            Command::Argv(arguments) => arguments.iter().for_each(|argument| self.cover_if_file(argument)),
            Command::Shell(script) => {
                self.cover_words(script);
                if self.values.element.is_none() {
                    words(script).for_each(|word| self.cover_if_file(word));
                    let folders = words(script).filter_map(|word| WorkspacePath::new(word).ok());
                    let trees =
                        folders.filter_map(|folder| Glob::new(&format!("{}/**/*", Glob::escape(folder.as_str()))).ok());
                    trees.for_each(|tree| _ = self.scope.cover_glob(&tree));
                    let patterns = words(script).filter(|word| word.contains(['*', '?']) && word.contains(['.', '/']));
                    patterns.filter_map(|word| Glob::new(word).ok()).for_each(|glob| _ = self.scope.cover_glob(&glob));
                }
            }
        }
    }

    fn cover_if_file(&self, text: &str) {
        const LONGEST_PATH: usize = 4096;
        let (pass, here) = (&self.scope.pass, self.scope.here());
        if text.len() < LONGEST_PATH
            && let Ok(path) = WorkspacePath::new(text)
            && !pass.boundary.hides(&path)
            && !pass.ledger.is_made_later(&here, &path)
            && pass.ledger.view(&here, &path).is_ok_and(|state| state.content().is_some())
        {
            self.scope.cover_file(&path);
        }
    }
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|letter: char| letter.is_whitespace() || "\"'`<>()[]{},;:|&=，。：「」（）".contains(letter))
        .map(|word| word.trim_end_matches('.'))
}

impl Values<'_> {
    /// Takes in a decision: the gate's own fields, and the reviewer's amendments to the outputs that it showed.
    pub fn apply(&mut self, step: &Step, gate: &GateStep, verdict: Verdict) -> Value {
        if let Some(Summary::Value(reference)) = &gate.summary_from
            && let Some((index, _)) = self.roster(reference)
            && let Some(outputs) = self.fields.get_mut(&index).and_then(|fields| fields["outputs"].as_array_mut())
        {
            for (key, value) in self.rosters[&index].keys.iter().zip(outputs) {
                match (verdict.amendments.get(&**key.text()), value.as_object_mut()) {
                    (Some(None), _) => *value = Value::Null,
                    (Some(Some(corrections)), Some(fields)) => fields.extend(corrections.clone()),
                    _ => {}
                }
            }
        }
        let fields = json!({"choice": verdict.choice, "input": verdict.input, "feedback": verdict.feedback});
        self.fields.insert(step.index, fields.clone());
        fields
    }
}
