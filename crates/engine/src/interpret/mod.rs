//! Walks a compiled plan. Only a [`Plan`] is accepted, so what was checked and what runs cannot disagree.

mod gate;
mod resolve;
mod values;

use std::sync::Arc;

use async_trait::async_trait;
use cairn_language::{Collect, GateStep, MapStep, Phase, Plan, Root, Step, StepKind, SwitchStep};
use cairn_workspace::ElementKey;
use futures_util::future::BoxFuture;
use rustc_hash::{FxHashMap, FxHashSet};
use serde_json::{Value, json};

use self::resolve::{Elements, Source};
use self::values::{Resolver, Roster, Unresolved, Values};
use crate::gate::REJECT;
use crate::{Entry, Interrupt, Lineup, MapSetup, Place, RunFacts, Scope, Work, Workflow};

#[async_trait]
impl Workflow for Plan {
    fn phases(&self) -> Vec<Phase> {
        self.phases.clone()
    }

    fn occasion(&self, run: &RunFacts, inputs: &Value) -> Value {
        let facts = run.fields();
        let mut occasion = json!({"inputs": inputs});
        for reference in Plan::walk(self).flat_map(Step::references) {
            match (reference.root, reference.path.first()) {
                (Root::Run, Some(field)) => occasion[field] = facts[field].clone(),
                (Root::Run, None) => occasion["id"] = facts["id"].clone(),
                (Root::Trigger, Some(field)) => occasion[format!("trigger.{field}")] = run.trigger[field].clone(),
                (Root::Trigger, None) => occasion["trigger"] = run.trigger.clone(),
                _ => {}
            }
        }
        occasion
    }

    fn ends_on_rejection(&self) -> bool {
        true
    }

    fn has_gates(&self) -> bool {
        Plan::walk(self).any(|step| matches!(step.kind, StepKind::Gate(_)))
    }

    async fn walk(&self, scope: Scope) -> Result<Value, Interrupt> {
        let interpreter = Interpreter::new(self, &scope)?;
        let mut values = Values::default();
        interpreter.run_steps(&self.steps, &scope, &mut values).await?;
        Ok(json!({"status": "done"}))
    }
}

struct Interpreter<'a> {
    plan: &'a Plan,
    /// By step index.
    places: Vec<Place>,
    /// For each step that a gate can send back, that gate.
    revised_by: FxHashMap<usize, usize>,
}

impl<'a> Interpreter<'a> {
    /// Names the steps, and retires the outputs of those that the definition no longer has.
    fn new(plan: &'a Plan, scope: &Scope) -> Result<Self, Interrupt> {
        let names = scope.journal().names(plan);
        if scope.pass.preview.is_none() {
            scope.journal().remember_names(plan, &names).map_err(|error| scope.abort(error.to_string()))?;
        }
        scope.pass.never_run.get_or_init(|| scope.journal().never_run(&names));
        // For each step that can write, whether it has other keys than `main`.
        let maps = Plan::walk(plan).filter(|step| matches!(step.kind, StepKind::Map(_)));
        let keyed: FxHashSet<usize> = maps.flat_map(Step::walk).map(|step| step.index).collect();
        let working = Plan::walk(plan)
            .filter(|step| !matches!(step.kind, StepKind::Map(_) | StepKind::Switch(_) | StepKind::Gate(_)));
        let known: FxHashMap<_, _> = working.map(|step| (&names[step.index], keyed.contains(&step.index))).collect();
        let dropped = scope
            .pass
            .ledger
            .writers(|writer| known.get(&writer.step).is_none_or(|keyed| !keyed && &*writer.key != "main"));
        scope.retire(&dropped)?;
        let gone = dropped.into_iter().map(|writer| writer.step).filter(|step| !known.contains_key(step));
        scope.pass.ledger.pass_steps(gone, Vec::new());

        let place =
            |step: &Step| Place { step: names[step.index].clone(), phase: step.phase.as_str().into(), key: None };
        let revised_by = plan.steps.iter().filter_map(|step| match &step.kind {
            StepKind::Gate(gate) => Some((gate.revise_to?, step.index)),
            _ => None,
        });
        Ok(Self { plan, places: Plan::walk(plan).map(place).collect(), revised_by: revised_by.collect() })
    }

    fn resolver<'b>(&'b self, scope: &'b Scope, values: &'b Values<'b>) -> Resolver<'b> {
        Resolver { plan: self.plan, scope, values, feedback: None }
    }

    /// The journal names of `steps` and of all the steps inside them.
    fn names_within<'b>(&self, steps: impl IntoIterator<Item = &'b Step>) -> Vec<Arc<str>> {
        steps.into_iter().flat_map(Step::walk).map(|step| self.places[step.index].step.clone()).collect()
    }

    fn run_steps<'b>(
        &'b self,
        steps: &'b [Step],
        scope: &'b Scope,
        values: &'b mut Values<'_>,
    ) -> BoxFuture<'b, Result<(), Interrupt>> {
        Box::pin(async move {
            for step in steps {
                match self.run_step(step, scope, values).await {
                    // A preview goes on, and marks what needs this result.
                    Ok(()) | Err(Interrupt::Unknown) => {}
                    Err(interrupt) => return Err(interrupt),
                }
            }
            Ok(())
        })
    }

    async fn run_step(&self, step: &Step, scope: &Scope, values: &mut Values<'_>) -> Result<(), Interrupt> {
        let (place, resolver) = (&self.places[step.index], self.resolver(scope, values));
        let mut result = match &step.kind {
            StepKind::Agent(agent) => {
                let gate = self.revised_by.get(&step.index).copied();
                let notes = gate.map(|gate| scope.pass.gates.revisions(&self.places[gate].step, &scope.run().id));
                let resolver = Resolver { feedback: gate.map(|gate| (gate, "")), ..resolver };
                run(scope, place, resolver.agent(agent, notes.unwrap_or_default())).await?
            }
            StepKind::Sandbox(sandbox) => run(scope, place, resolver.command(sandbox)).await?,
            StepKind::Capability(call) => run(scope, place, resolver.capability(call)).await?,
            StepKind::Gate(gate) => return self.run_gate(step, gate, scope, values),
            StepKind::Map(map) => return Box::pin(self.run_map(step, map, scope, values)).await,
            StepKind::Switch(switch) => return self.run_switch(step, switch, scope, values).await,
        };
        let mut take = |name: &str| result.get_mut(name).map(Value::take);
        values.artifact = take("out").or(values.artifact.take());
        values.fields.extend(take("fields").map(|fields| (step.index, fields)));
        Ok(())
    }

    fn run_gate(&self, step: &Step, gate: &GateStep, scope: &Scope, values: &mut Values<'_>) -> Result<(), Interrupt> {
        let place = &self.places[step.index];
        let question = self.resolver(scope, values).gate(step, gate).map_err(|why| why.report(scope, place))?;
        let verdict = scope.gate(place, question)?;
        if verdict.choice == REJECT {
            // Only a preview walks a rejected run, and nothing behind the gate would happen.
            return Err(Interrupt::Unknown);
        }
        let fields = values.apply(step, gate, verdict);
        self.publish(step, scope, fields).map(drop)
    }

    async fn run_switch(
        &self,
        step: &Step,
        switch: &SwitchStep,
        scope: &Scope,
        values: &mut Values<'_>,
    ) -> Result<(), Interrupt> {
        let chosen = self.resolver(scope, values).resolve(&switch.on).and_then(|value| Ok(switch.select(&value)?));
        let chosen = chosen.map_err(|why| self.report_all(step, scope, why))?;
        let others = self.names_within(step.branches().filter(|branch| !std::ptr::eq(*branch, chosen)).flatten());
        if scope.element.is_some() {
            scope.retire(&others.iter().map(|name| scope.position(name, &scope.key()).writer).collect::<Vec<_>>())?;
        } else {
            scope.retire(&scope.pass.ledger.writers(|writer| others.contains(&writer.step)))?;
            scope.pass.ledger.pass_steps(others, Vec::new());
        }
        self.run_steps(chosen, scope, values).await
    }

    async fn run_map(
        &self,
        step: &Step,
        map: &MapStep,
        scope: &Scope,
        values: &mut Values<'_>,
    ) -> Result<(), Interrupt> {
        let place = &self.places[step.index];
        let elements = self.resolver(scope, values).source(map).and_then(|source| match source {
            Source::Files(glob) => Elements::of_files(&scope.find(&glob)?),
            Source::Values(elements) => Ok(elements),
        });
        let Elements { keys, items, stable_keys, lineup } =
            elements.map_err(|why| self.report_all(step, scope, why))?;
        let lineup = lineup.or_else(|| (!stable_keys).then(|| Lineup::new(place.step.clone(), items.clone())));
        let running = scope.map(MapSetup {
            name: place.step.clone(),
            phase: Some(place.phase.clone()),
            elements: keys.iter().cloned().zip(items.iter().map(|item| !item.is_null())).collect(),
            stable_keys,
            lineup: lineup.clone(),
            steps: self.names_within(&map.steps),
        })?;
        let collected = match map.collect {
            Collect::Fields(index) => Some(index),
            Collect::Paths => None,
        };
        let (outer, unknown) = (&*values, &crate::preview::Uncertainty::default());
        let elements = (&keys, &items);
        let element = |index: usize, scope: Scope| async move {
            let element = Some((&elements.0[index], &elements.1[index]));
            let mut values = Values { outer: Some(outer), element, ..Values::default() };
            self.run_steps(&map.steps, &scope, &mut values).await?;
            let value = match collected {
                Some(index) => values.fields.remove(&index),
                None => Some(values.artifact.unwrap_or_default()),
            };
            if scope.uncertainty.is_raised() && value.as_ref().is_none_or(Value::is_null) {
                unknown.raise();
            }
            Ok(value)
        };
        let finished = running.run(map.concurrency, element).await?;
        if unknown.is_raised() {
            return Err(Interrupt::Unknown);
        }
        let versions = finished.iter().map(|finished| finished.as_ref()?.version).collect();
        let outputs = finished.into_iter().map(|finished| finished.map(|finished| finished.value).unwrap_or_default());
        let fields = Value::from_iter([("outputs", outputs.collect::<Value>())]);
        values.fields.insert(step.index, self.publish(step, scope, fields)?);
        values.rosters.insert(step.index, Roster { keys, versions, stable_keys, lineup, collected });
        Ok(())
    }

    /// Writes the entry of a named map or gate, for people and programs to read; no pass does. Gives `fields` back.
    fn publish(&self, step: &Step, scope: &Scope, fields: Value) -> Result<Value, Interrupt> {
        let (journal, place, key) = (scope.journal(), &self.places[step.index], ElementKey::main());
        if step.name.is_none() || scope.pass.preview.is_some() {
            return Ok(fields);
        }
        let mut entry =
            Entry::new(step.fingerprint, Value::from_iter([("fields", fields)]), key.text().clone(), "".into());
        let written = journal.refresh_file(&journal.entry_path(&place.step, &key), &entry);
        written.map(|()| entry.result["fields"].take()).map_err(|error| scope.abort(error.to_string()))
    }

    /// Reports why a map or switch cannot begin. In a preview, every step inside it is then unknown.
    fn report_all(&self, step: &Step, scope: &Scope, why: Unresolved) -> Interrupt {
        if let Unresolved::Invalid(_) = why {
            return why.report(scope, &self.places[step.index]);
        }
        let key = matches!(step.kind, StepKind::Map(_)).then(|| ElementKey::new("*"));
        for inner in step.walk().filter(|inner| inner.branches().next().is_none()) {
            Unresolved::Unknown.report(scope, &Place { key: key.clone(), ..self.places[inner.index].clone() });
        }
        Interrupt::Unknown
    }
}

async fn run(scope: &Scope, place: &Place, work: Result<impl Work, Unresolved>) -> Result<Value, Interrupt> {
    scope.run_step(place, &work.map_err(|why| why.report(scope, place))?).await
}
