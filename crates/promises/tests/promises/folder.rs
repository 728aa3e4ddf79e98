//! A workspace that tests run workflows in, standing in for the runtime.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use cairn_engine::{
    DecisionError, DecisionRequest, Event, Journal, Limits, Outcome, Pass, PendingDecision, PlannedStep, Progress,
    Reviews, RunFacts, Services,
};
use cairn_language::{Environment, Plan};
use cairn_promises::{Events, echoing_model, first_pass, services};
use cairn_testkit::{Answer, ScriptedModel};
use cairn_workspace::{ChildKind, Workspace, WorkspacePath};
use serde_json::{Value, json};
use tokio_util::sync::CancellationToken;

pub struct Folder {
    directory: tempfile::TempDir,
    runtime: tokio::runtime::Runtime,
    services: Services,
    plan: Option<Plan>,
    reviews: Reviews,
    runs: u32,
    pending: Option<PendingDecision>,
    events: Events,
    pub model: ScriptedModel,
    pub limits: Limits,
    pub date: jiff::civil::Date,
    pub stop: CancellationToken,
}

impl Folder {
    /// Its model answers `ECHO <<x>>` with the field `text` = x, `SAY <<x>>` with x, and `READ <<path>>` with that file.
    pub fn new() -> Self {
        let model = echoing_model();
        model.on_call("SAY", |call| call.argument());
        model.on_call("READ", |call| match call.results().pop() {
            Some(text) => json!({"text": text}).into(),
            None => Answer::tool("read_file", json!({"path": call.argument()})),
        });
        Self {
            directory: tempfile::tempdir().unwrap(),
            runtime: tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap(),
            services: services(&model),
            plan: None,
            reviews: Reviews::default(),
            runs: 0,
            pending: None,
            events: Events::default(),
            model,
            limits: Limits::with_concurrency(4),
            date: jiff::civil::date(2027, 3, 1),
            stop: CancellationToken::new(),
        }
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.directory.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl ToString) {
        std::fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        std::fs::write(self.path(name), content.to_string()).unwrap();
    }

    pub fn read(&self, name: &str) -> Option<String> {
        std::fs::read_to_string(self.path(name)).ok()
    }

    pub fn delete(&self, name: &str) {
        std::fs::remove_file(self.path(name)).unwrap();
    }

    fn workspace(&self) -> Arc<Workspace> {
        Arc::new(Workspace::open(self.directory.path()).unwrap())
    }

    pub fn journal(&self) -> Journal {
        Journal::open(self.workspace(), "w").unwrap()
    }

    /// Every file with its text: those in the journals' folder, or else those outside it.
    pub fn files(&self, journals: bool) -> BTreeMap<String, String> {
        let all = self.workspace().walk(&WorkspacePath::root()).unwrap().into_iter();
        let files = all.filter(|child| child.kind == ChildKind::File && child.path.is_in_journals() == journals);
        files.map(|child| (child.path.to_string(), self.read(child.path.as_str()).unwrap_or_default())).collect()
    }

    pub fn fields(&self, step: &str) -> Value {
        self.journal().read(step, "main").unwrap().result["fields"].clone()
    }

    /// Compiles a definition, and says whether it is valid.
    pub fn try_define(&mut self, definition: &Value) -> Result<(), String> {
        let compiled = cairn_language::compile(&definition.to_string(), &Environment::new("w"));
        self.plan = Some(compiled.map_err(|problems| problems[0].to_string())?.plan);
        Ok(())
    }

    pub fn define(&mut self, steps: impl IntoIterator<Item = Value>) -> &mut Self {
        self.try_define(&json!({"steps": Value::from_iter(steps)})).unwrap();
        self
    }

    fn pass(&self) -> Pass {
        let run = RunFacts { id: format!("run{}", self.runs).into(), date: self.date, trigger: json!({}) };
        let pass = first_pass(self.workspace(), run, self.services.clone(), &self.events);
        Pass { reviews: self.reviews.clone(), limits: self.limits.clone(), stop: self.stop.clone(), ..pass }
    }

    /// Starts a new run.
    pub fn run(&mut self) -> Outcome {
        self.runs += 1;
        self.resume()
    }

    /// Makes another pass of the last run.
    pub fn resume(&mut self) -> Outcome {
        self.events.clear();
        let outcome = self.runtime.block_on(self.pass().execute(self.plan.as_ref().unwrap())).outcome;
        self.stop = CancellationToken::new();
        self.pending = if let Outcome::Paused(pending) = &outcome { Some((**pending).clone()) } else { None };
        outcome
    }

    /// Starts a run and abandons it, with no tidying up, once `condition` holds.
    pub fn crash_when(&mut self, condition: impl Future<Output = ()>) {
        self.runs += 1;
        let (pass, plan) = (self.pass(), self.plan.as_ref().unwrap());
        self.runtime.block_on(async {
            tokio::select! {
                report = pass.execute(plan) => panic!("the run ended first: {report:?}"),
                () = condition => {}
            }
        });
    }

    /// Runs to the end, and gives the steps that executed.
    #[track_caller]
    pub fn finish(&mut self) -> Vec<String> {
        let outcome = self.run();
        assert!(matches!(outcome, Outcome::Done(_)), "{outcome:?}");
        self.executed()
    }

    #[track_caller]
    pub fn fail(&mut self) -> String {
        match self.run() {
            Outcome::Failed(error) => error,
            other => panic!("the run did not fail: {other:?}"),
        }
    }

    /// Starts a run that must pause, and gives its question.
    #[track_caller]
    pub fn pause(&mut self) -> PendingDecision {
        let outcome = self.run();
        self.pending.clone().unwrap_or_else(|| panic!("the run did not pause: {outcome:?}"))
    }

    pub fn try_decide(&mut self, request: Value) -> Result<Outcome, DecisionError> {
        let request: DecisionRequest = serde_json::from_value(request).unwrap();
        let (journal, run) = (self.journal(), format!("run{}", self.runs));
        self.reviews.decide(&journal, &run, self.pending.as_ref().unwrap(), &request, "reviewer")?;
        Ok(self.resume())
    }

    /// Decides, and gives the next question if there is one.
    #[track_caller]
    pub fn decide(&mut self, request: Value) -> Option<PendingDecision> {
        let outcome = self.try_decide(request).unwrap();
        assert!(matches!(outcome, Outcome::Done(_) | Outcome::Paused(_)), "{outcome:?}");
        self.pending.clone()
    }

    #[track_caller]
    pub fn approve(&mut self) -> Option<PendingDecision> {
        self.decide(json!({"choice": "approve"}))
    }

    pub fn preview(&mut self) -> Vec<PlannedStep> {
        self.runs += 1;
        self.runtime.block_on(self.pass().preview(self.plan.as_ref().unwrap(), &[])).unwrap()
    }

    /// Why each step of the last pass executed, by `step` or `step/key`.
    pub fn reasons(&self) -> BTreeMap<String, String> {
        self.events.pick(|event| match event {
            Event::StepStarted { at, reason } => {
                Some((format!("{}/{}", at.step, at.key).replace("/main", ""), reason.clone()))
            }
            _ => None,
        })
    }

    pub fn executed(&self) -> Vec<String> {
        self.reasons().into_keys().collect()
    }

    pub fn progress(&self) -> Progress {
        let mut progress = Progress::default();
        let events: Vec<Event> = self.events.pick(|event| Some(event.clone()));
        events.iter().for_each(|event| progress.apply(event));
        progress
    }

    pub fn notices(&self) -> String {
        self.events.pick(|event| if let Event::Notice { message } = event { Some(message.clone()) } else { None })
    }
}
