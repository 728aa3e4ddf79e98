//! The `triggers` of a definition, or of a manifest written as code.

use cairn_workspace::Glob;

use super::problems::Problems;
use super::record::Record;
use super::syntax::{self, Node};
use crate::catalog::ParameterKind;
use crate::diagnostic::Diagnostic;
use crate::grammar::{self, Field};
use crate::triggers::{EntityTrigger, FilesTrigger, Schedule, Trigger, parse_cron, parse_zone};

/// Compiles the JSON text of a `triggers` object that stands alone, as that of a manifest written in code does.
pub fn compile_triggers(source: &str) -> Result<Vec<Trigger>, Vec<Diagnostic>> {
    let mut problems = Problems::new(source);
    let node = syntax::parse(&mut problems);
    let triggers = problems.triggers(node);
    if problems.has_errors() { Err(problems.into_sorted()) } else { Ok(triggers) }
}

type Reader<'source> = fn(&mut Problems<'source>, &Record) -> Option<Trigger>;

impl<'source> Problems<'source> {
    pub(super) fn triggers(&mut self, node: Option<Node>) -> Vec<Trigger> {
        let Some(mut all) = node.and_then(|node| self.record(node, "`triggers`", grammar::TRIGGERS)) else {
            return Vec::new();
        };
        let kinds: [(&str, &[Field], Reader<'source>); 3] = [
            ("schedule", grammar::SCHEDULE, Self::schedule_trigger),
            ("files", grammar::FILES, Self::files_trigger),
            ("entity", grammar::ENTITY, Self::entity_trigger),
        ];
        let triggers = kinds.into_iter().filter_map(|(kind, fields, read)| {
            let record = self.record(all.take(kind)?, &format!("the `{kind}` trigger"), fields)?;
            read(self, &record)
        });
        triggers.collect()
    }

    fn schedule_trigger(&mut self, record: &Record) -> Option<Trigger> {
        let cron = record.get("cron").and_then(|node| self.parsed(node, parse_cron));
        let zone = record.get("timezone").and_then(|node| self.parsed(node, parse_zone));
        Some(Trigger::Schedule(Schedule { cron: Box::new(cron?), zone: zone? }))
    }

    fn files_trigger(&mut self, record: &Record) -> Option<Trigger> {
        let glob = record.get("glob").and_then(|node| self.parsed(node, parse_glob));
        Some(Trigger::Files(FilesTrigger { glob, settle: self.duration(record.get("settle")?)? }))
    }

    fn entity_trigger(&mut self, record: &Record) -> Option<Trigger> {
        let type_name = record.get("type_name").and_then(|node| self.name(node));
        let list = record.get("on")?;
        let changes = self.list(list)?;
        if changes.is_empty() {
            return self.refuse(&list.span, "`on` is empty; list `created`, `updated` or both");
        }
        let change = |node| self.constant(node, ParameterKind::Choice(grammar::ENTITY_CHANGES));
        let mut on: Vec<_> = changes.iter().filter_map(change).collect();
        on.sort();
        on.dedup();
        Some(Trigger::Entity(EntityTrigger { type_name: type_name?, on }))
    }

    fn parsed<T>(&mut self, node: &Node, parse: fn(&str) -> Result<T, String>) -> Option<T> {
        parse(self.text(node)?).map_or_else(|message| self.refuse(&node.span, message), Some)
    }
}

fn parse_glob(text: &str) -> Result<Glob, String> {
    // It would compile as a choice of one word, and then never match.
    if text.split('{').skip(1).any(|rest| rest.split_once('}').is_some_and(|(inner, _)| !inner.contains(','))) {
        return Err("a trigger's `glob` cannot hold a reference, as there is no run yet; write it out".to_owned());
    }
    Glob::new(text).map_err(|error| error.to_string())
}
