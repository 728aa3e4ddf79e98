use std::fs;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use cairn_engine::authoring::{Manifest, Program};
use cairn_engine::{DecisionRequest, Event, Journal, Limits, Outcome, Pass, PendingDecision, RunFacts};
use cairn_promises::{Events, echoing_model, first_pass, services};
use cairn_python::Script;
use cairn_testkit::ScriptedModel;
use cairn_workspace::Workspace;
use serde_json::{Value, json};
use tempfile::TempDir;

/// Two lines, so that the first line of a test's own source is the third of the file.
const HEAD: &str = "import asyncio, os, re, sys\nfrom cairn import *\n";

/// A workspace, a profile beside it, and a model that answers `ECHO <<x>>` with `{"text": "x"}`.
pub struct Bench {
    pub model: ScriptedModel,
    pub pass: Pass,
    pub manifest: Manifest,
    pub program: Option<Program>,
    pub profile: PathBuf,
    events: Events,
    runs: usize,
    pending: Option<Box<PendingDecision>>,
    _folder: TempDir,
}

impl Bench {
    pub fn new(source: &str) -> Self {
        let (model, folder) = (echoing_model(), TempDir::new().unwrap());
        let [root, profile] = ["workspace", "profile"].map(|name| folder.path().join(name));
        [&root, &profile].into_iter().for_each(|folder| fs::create_dir(folder).unwrap());
        let run = RunFacts { id: "".into(), date: jiff::civil::date(2026, 2, 9), trigger: json!({}) };
        let events = Events::default();
        let pass = Pass {
            input_file: "uploads/input.json".parse().unwrap(),
            limits: Limits { run_timeout: Duration::from_mins(2), ..Limits::with_concurrency(8) },
            ..first_pass(Arc::new(Workspace::open(&root).unwrap()), run, services(&model), &events)
        };
        let manifest = Manifest::default();
        let bench =
            Self { model, pass, manifest, program: None, profile, events, runs: 0, pending: None, _folder: folder };
        bench.source(source);
        bench
    }

    /// `source` is indented as a whole, and may call `ask(wf, text)`.
    pub fn source(&self, source: &str) {
        let source = source.trim_start_matches('\n');
        let indent = &source[..source.len() - source.trim_start().len()];
        let lines: Vec<_> = source.lines().map(|line| line.strip_prefix(indent).unwrap_or(line.trim())).collect();
        let ask = "async def ask(wf, text, **more):\n    \
            return (await agent_step(wf, phase='p', prompt=f'ECHO <<{text}>>', outputs={'text': str}, **more))['fields']['text']";
        fs::write(self.profile.join("run.py"), format!("{HEAD}{}\n{ask}\n", lines.join("\n"))).unwrap();
    }

    pub fn script(&self) -> Script {
        let interpreter = std::env::var_os("CAIRN_TEST_PYTHON").map(PathBuf::from);
        let script = Script::read(&self.profile.join("run.py")).unwrap().in_profile(&self.profile).unwrap();
        script.with_interpreter(interpreter.as_deref())
    }

    pub fn program(&self) -> Program {
        self.program.clone().unwrap_or_else(|| self.script().into_program("w", self.manifest.clone()))
    }

    pub async fn run(&mut self) -> Outcome {
        self.runs += 1;
        self.pass.run.id = format!("run-{}", self.runs).into();
        self.resume().await
    }

    pub async fn resume(&mut self) -> Outcome {
        self.events.clear();
        let outcome = self.pass.clone().execute(&self.program()).await.outcome;
        self.pending = if let Outcome::Paused(pending) = &outcome { Some(pending.clone()) } else { None };
        outcome
    }

    pub async fn decide(&mut self, request: Value) -> Outcome {
        let request: DecisionRequest = serde_json::from_value(request).unwrap();
        let journal = Journal::open(self.pass.workspace.clone(), "w").unwrap();
        let pending = self.pending.take().unwrap();
        self.pass.reviews.decide(&journal, &self.pass.run.id, &pending, &request, "tester").unwrap();
        self.resume().await
    }

    pub async fn approve(&mut self) -> Outcome {
        self.decide(json!({"choice": "approve"})).await
    }

    pub fn write(&self, path: &str, content: impl AsRef<[u8]>) {
        self.pass.workspace.write(&path.parse().unwrap(), content.as_ref()).unwrap();
    }

    pub fn remove(&self, path: &str) {
        fs::remove_file(self.pass.workspace.root().join(path)).unwrap();
    }

    pub fn read(&self, path: &str) -> Option<String> {
        fs::read_to_string(self.pass.workspace.root().join(path)).ok()
    }

    pub fn asked(&self) -> Vec<String> {
        self.model.asked("ECHO")
    }

    /// `step/key` of each step that the last pass executed, sorted.
    pub fn executed(&self) -> Vec<String> {
        let mut steps: Vec<_> = self.events.pick(|event| match event {
            Event::StepStarted { at, .. } => Some(format!("{}/{}", at.step, at.key)),
            _ => None,
        });
        steps.sort();
        steps
    }

    pub fn log(&self) -> Vec<String> {
        self.events.pick(|event| if let Event::Log { text } = event { Some(text.clone()) } else { None })
    }
}

pub const NOTHING: [&str; 0] = [];

pub trait Expect {
    fn done(self) -> Value;
    fn paused(self) -> PendingDecision;
    fn failed(self) -> String;
}

impl Expect for Outcome {
    #[track_caller]
    fn done(self) -> Value {
        if let Self::Done(result) = self { result } else { panic!("{self:#?}") }
    }

    #[track_caller]
    fn paused(self) -> PendingDecision {
        if let Self::Paused(pending) = self { *pending } else { panic!("{self:#?}") }
    }

    #[track_caller]
    fn failed(self) -> String {
        if let Self::Failed(error) = self { error } else { panic!("{self:#?}") }
    }
}

#[track_caller]
pub fn assert_says(text: &str, parts: &[&str]) {
    parts.iter().for_each(|part| assert!(text.contains(part), "`{part}` is not in:\n{text}"));
}
