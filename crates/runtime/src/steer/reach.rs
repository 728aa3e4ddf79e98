//! What would follow from a proposal: the run's next pass, previewed with the edits laid over the workspace.

use std::collections::{BTreeSet, HashSet};
use std::sync::Arc;

use cairn_engine::{Action, Journal, Pass, PlannedStep};
use cairn_language::Plan;
use cairn_workspace::{Workspace, WorkspacePath};
use indexmap::{IndexMap, IndexSet};

use super::steerer::Proposal;
use super::{InputEdit, Reach, StepReach, edits};
use crate::hold::Hold;
use crate::run::Record;
use crate::runtime::blocking;
use crate::workflows::Loaded;
use crate::{ItemHandle, Result, RuntimeError};

/// A proposal's edits, the entries that it deletes and its reach; or what the model must put right.
type Assessed = Result<(Vec<InputEdit>, Vec<String>, Reach), String>;

/// The step and the key in `step` or `step/key`.
pub(super) fn split(name: &str) -> (&str, Option<&str>) {
    name.split_once('/').map_or((name, None), |(step, key)| (step, Some(key)))
}

impl ItemHandle {
    /// The pass that would follow an approval, but with the rights of whoever is looking.
    pub(super) async fn next_pass(&self, record: &Record, workspace: &Arc<Workspace>) -> Result<(Loaded, Pass)> {
        let mut record = record.clone();
        record.run.captured_user = self.actor.id.clone();
        let loaded = self.runtime.reload(&self.item, &record, workspace).await?;
        let mut pass = self.runtime.prepare(&self.item, &record, workspace, &loaded).await?;
        pass.reviews.reopen(record.run.id.as_str());
        Ok((loaded, pass))
    }

    pub(super) async fn assess(&self, hold: &Hold, record: &Record, proposal: &Proposal) -> Result<Assessed> {
        let workspace = &hold.workspace;
        let (loaded, pass) = self.next_pass(record, workspace).await?;
        let journal = Journal::open(workspace.clone(), &pass.journal)?;
        let mut faults = Vec::new();
        let edits = edits::check(workspace, &pass.boundary, &proposal.input_edits, &mut faults);
        let invalidate = expand(&proposal.invalidate, loaded.plan.as_deref(), &journal);
        // A run that cannot be walked as it is may be just what the edits are to mend.
        let present = pass.clone().preview(&*loaded.workflow, &[]).await.unwrap_or_default();
        let layer = Layer::write(workspace, &edits)?;
        let planned = Pass { workspace: layer.view()?, ..pass }.preview(&*loaded.workflow, &invalidate).await;
        drop(layer);
        match &planned {
            Ok(planned) => faults.extend(strangers(&invalidate, &[&present, planned], record)),
            Err(error) => faults.push(format!("with these edits the run would fail: {error}")),
        }
        match planned {
            Ok(planned) if faults.is_empty() => {
                blocking(move || {
                    let reach = tally(&planned, &invalidate, &journal);
                    Ok(Ok((edits, invalidate, reach)))
                })
                .await
            }
            _ => Ok(Err(faults.join("; "))),
        }
    }
}

/// Proposed files, written where they are nobody's input.
struct Layer<'a>(&'a Workspace);

impl<'a> Layer<'a> {
    fn folder() -> WorkspacePath {
        WorkspacePath::in_journals(&[".proposed"])
    }

    fn write(workspace: &'a Workspace, edits: &[InputEdit]) -> Result<Self> {
        workspace.remove_tree(&Self::folder())?;
        let layer = Self(workspace);
        for edit in edits {
            workspace.write_record(&Self::folder().join(edit.path.as_str())?, edit.content.as_bytes())?;
        }
        Ok(layer)
    }

    fn view(&self) -> Result<Arc<Workspace>> {
        self.0.overlaid(Self::folder()).map(Arc::new).map_err(RuntimeError::host(self.0.root()))
    }
}

impl Drop for Layer<'_> {
    fn drop(&mut self) {
        // What stays is removed before the next one is written.
        let _ = self.0.remove_tree(&Self::folder());
    }
}

/// The names, with each map and switch replaced by the steps within it.
fn expand(names: &[String], plan: Option<&Plan>, journal: &Journal) -> Vec<String> {
    let (mut expanded, mut meanings) = (IndexSet::new(), IndexMap::new());
    for name in names {
        let (step, key) = split(name);
        let working = meanings.entry(step).or_insert_with(|| journal.steps_meant_by(step, plan)).iter();
        expanded.extend(working.map(|step| key.map_or_else(|| step.to_string(), |key| format!("{step}/{key}"))));
    }
    expanded.into_iter().collect()
}

/// Feedback on each name that is no step of the run, or no key of its step.
fn strangers(names: &[String], walks: &[&Vec<PlannedStep>], record: &Record) -> Vec<String> {
    let walked = walks.iter().copied().flatten().map(|planned| (&*planned.step, &*planned.key));
    let known: IndexSet<_> =
        walked.chain(record.run.progress.failures.iter().map(|failure| (&*failure.step, &*failure.key))).collect();
    let steps: IndexSet<&str> = known.iter().map(|(step, _)| *step).collect();
    let fault = |name: &String| match split(name) {
        (step, _) if !steps.contains(step) => {
            Some(format!("this run has no step `{step}`; its steps are {}", Vec::from_iter(steps.clone()).join(", ")))
        }
        (step, Some(key)) if !known.contains(&(step, key)) => {
            let (_, example) = known.iter().find(|(other, _)| *other == step)?;
            Some(format!("the step `{step}` has no key `{key}`; a key looks like `{example}`"))
        }
        _ => None,
    };
    names.iter().filter_map(fault).collect()
}

fn tally(planned: &[PlannedStep], invalidated: &[String], journal: &Journal) -> Reach {
    let invalidated: HashSet<&str> = invalidated.iter().map(String::as_str).collect();
    let mut steps: IndexMap<&str, StepReach> = IndexMap::new();
    // The files whose content is not known until a step before this one has run.
    let mut unsettled = BTreeSet::new();
    for PlannedStep { step, key, action, outlook, reason, .. } in planned {
        let entry = (*action != Action::Skip).then(|| journal.read(step, key)).flatten();
        let is_sure = *action == Action::Skip
            || entry.as_ref().is_some_and(|entry| !entry.used.reads.keys().any(|path| unsettled.contains(path)));
        let counts = steps.entry(step).or_insert_with(|| StepReach { step: step.to_string(), ..StepReach::default() });
        if *outlook == Action::Run {
            counts.rerun += 1;
            counts.reason.get_or_insert_with(|| reason.clone());
        } else if invalidated.contains(&**step) || invalidated.contains(&*format!("{step}/{key}")) {
            counts.rerun += 1;
        } else if *outlook == Action::Skip && is_sure {
            counts.kept += 1;
            continue;
        } else {
            counts.unknown += 1;
        }
        unsettled.extend(entry.into_iter().flat_map(|entry| entry.wrote.into_keys()));
    }
    let mut reach = Reach::default();
    for counts in steps.values() {
        let list = match counts {
            StepReach { rerun: 1.., .. } => &mut reach.rerun,
            StepReach { unknown: 1.., .. } => &mut reach.unknown,
            _ => &mut reach.kept,
        };
        list.push(counts.step.clone());
    }
    Reach { steps: steps.into_values().collect(), ..reach }
}
