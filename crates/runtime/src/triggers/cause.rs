//! What started a run, and whether one run may start another.

use cairn_language::EntityChange;
use cairn_store::{Connection, RunId, runs};
use cairn_workspace::WorkspacePath;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::Result;
use crate::run::Record;

/// How many runs may follow one from another with nothing coming from outside.
pub(super) const LONGEST_CHAIN: usize = 8;

/// The object that `{trigger.*}` addresses. Every run has every field, so a workflow can also be tried by hand.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Cause {
    pub kind: String,
    /// RFC 3339. For a schedule, the tick in its own time zone.
    pub time: String,
    pub files: Vec<WorkspacePath>,
    pub entity: Option<ChangedEntity>,
    pub chain: Chain,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct ChangedEntity {
    pub type_name: String,
    pub number: u64,
    pub change: EntityChange,
    pub fields: Map<String, Value>,
}

impl Cause {
    pub(super) fn new(kind: &str, time: Timestamp) -> Self {
        let time = format!("{time:.0}");
        Self { kind: kind.to_owned(), time, files: Vec::new(), entity: None, chain: Chain::default() }
    }

    /// That of a run that somebody asked for.
    pub fn manual() -> Self {
        Self::new("manual", Timestamp::now())
    }

    pub(super) fn of(record: &Record) -> Option<Self> {
        Self::deserialize(&record.facts.trigger).ok()
    }
}

/// The workflows whose runs led to a change, the earliest first. It is empty for a person's change.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct Chain(Vec<String>);

/// Why a change starts no run.
pub(super) enum Refusal {
    /// The workflow made the change itself, which is not worth a mention.
    Own,
    Because(String),
}

impl Chain {
    pub(super) fn of(workflow: &str) -> Self {
        Self(vec![workflow.to_owned()])
    }

    /// The chain of a change that this run made.
    pub(super) fn through(connection: &Connection<'_>, run: &RunId) -> Result<Option<Self>> {
        Ok(runs::find::<Record>(connection, run)?.map(|record| {
            let mut chain = Cause::of(&record).map(|cause| cause.chain).unwrap_or_default();
            chain.0.push(record.run.workflow_id);
            chain
        }))
    }

    pub(super) fn length(&self) -> usize {
        self.0.len()
    }

    pub(super) fn may_start(&self, workflow: &str) -> Result<(), Refusal> {
        let path = || self.0.iter().map(|id| format!("`{id}`")).collect::<Vec<_>>().join(", then ");
        match self.0.iter().rposition(|id| id == workflow) {
            Some(at) if at + 1 == self.0.len() => Err(Refusal::Own),
            Some(_) => Err(Refusal::Because(format!("its own run led to this change: {}", path()))),
            None if self.0.len() >= LONGEST_CHAIN => {
                Err(Refusal::Because(format!("a chain has {LONGEST_CHAIN} runs at most: {}", path())))
            }
            None => Ok(()),
        }
    }
}
