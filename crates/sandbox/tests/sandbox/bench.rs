//! A workspace and a sandbox for one test.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use cairn_engine::{
    Boundary, CommandOutput, CommandRequest, Event, EventSink, Limits, Outcome, Pass, RunFacts, Services, StepContext,
    StepError,
};
use cairn_language::{Command, Environment, compile};
use cairn_sandbox::{LocalSandbox, Mode, Settings};
use cairn_workspace::{Workspace, WorkspacePath};
use parking_lot::Mutex;
use rustix::process::{Gid, Uid};
use serde_json::{Value, json};
use tempfile::TempDir;

/// Runs a test once with namespaces, if the kernel allows them, and once without.
pub fn in_each_mode(test: impl Fn(&mut Bench) + Sync) {
    for mode in [Mode::Auto, Mode::Landlock] {
        in_mode(mode, &test);
    }
}

/// Runs a test on a thread of its own, which gives up being root. What it starts inherits that.
pub fn in_mode(mode: Mode, test: impl FnOnce(&mut Bench) + Send) {
    let as_ordinary_user = move || {
        if rustix::process::geteuid().is_root() {
            let (user, group) = (Uid::from_raw(65534), Gid::from_raw(65534));
            rustix::thread::set_thread_groups(&[]).unwrap();
            rustix::thread::set_thread_res_gid(group, group, group).unwrap();
            rustix::thread::set_thread_res_uid(user, user, user).unwrap();
        }
        test(&mut Bench::new(mode));
    };
    std::thread::scope(|scope| {
        std::thread::Builder::new().name(format!("{mode:?}")).spawn_scoped(scope, as_ordinary_user).unwrap();
    });
}

pub struct Bench {
    /// These count until the first command.
    pub settings: Settings,
    pub boundary: Boundary,
    pub runtime: tokio::runtime::Runtime,
    sandbox: Option<Arc<LocalSandbox>>,
    runs: u32,
    folder: TempDir,
}

impl Bench {
    pub fn new(mode: Mode) -> Self {
        let folder = tempfile::tempdir().unwrap();
        fs::create_dir(folder.path().join("workspace")).unwrap();
        let variables = vec![("PATH".into(), "/usr/bin:/bin".into())];
        Self {
            settings: Settings { mode, variables, ..Settings::default() },
            boundary: Boundary::default(),
            runtime: tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap(),
            sandbox: None,
            runs: 0,
            folder,
        }
    }

    /// Relative to the workspace, so `../name` is beside it.
    pub fn path(&self, name: &str) -> PathBuf {
        let top = self.folder.path().canonicalize().unwrap();
        name.strip_prefix("../").map_or_else(|| top.join("workspace").join(name), |outside| top.join(outside))
    }

    pub fn write(&self, name: &str, text: &str) -> PathBuf {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, text).unwrap();
        path
    }

    pub fn read(&self, name: &str) -> Option<String> {
        fs::read_to_string(self.path(name)).ok()
    }

    pub fn release(&mut self) {
        self.sandbox = None;
    }

    pub fn context(&mut self, events: impl EventSink + 'static) -> StepContext {
        StepContext::detached("test", self.workspace(), self.boundary.clone(), self.services(), Arc::new(events))
    }

    pub fn request(&mut self, request: CommandRequest) -> Result<CommandOutput, StepError> {
        let context = self.context(|_| {});
        self.runtime.block_on(context.run_command(request))
    }

    pub fn shell(&mut self, script: &str) -> Result<CommandOutput, StepError> {
        self.request(authored(&Command::Shell(script.into())))
    }

    /// What a script that must succeed prints.
    #[track_caller]
    pub fn stdout(&mut self, script: &str) -> String {
        let output = self.shell(script).unwrap();
        assert_eq!(output.exit_code, 0, "{script}\n{output:?}");
        output.stdout
    }

    /// What a script that must fail says.
    #[track_caller]
    pub fn stderr(&mut self, script: &str) -> String {
        let output = self.shell(script).unwrap();
        assert_ne!(output.exit_code, 0, "{script}\n{output:?}");
        output.stderr
    }

    /// Runs a workflow of one command, and says whether the command was executed and not reused.
    #[track_caller]
    pub fn executes(&mut self, script: &str) -> bool {
        let (outcome, executed) = self.run(json!({"steps": [{"type": "sandbox", "name": "s", "run": script}]}));
        assert!(matches!(outcome, Outcome::Done(_)), "{outcome:?}");
        !executed.is_empty()
    }

    /// Also gives the keys of the steps named `s` that were executed.
    pub fn run(&mut self, definition: Value) -> (Outcome, Vec<String>) {
        let plan = compile(&definition.to_string(), &Environment::new("w")).unwrap().plan;
        let executed = Arc::new(Mutex::new(Vec::new()));
        let collected = executed.clone();
        self.runs += 1;
        let profile = self.settings.nodes.as_deref().and_then(Path::parent);
        let pass = Pass {
            workspace: self.workspace(),
            journal: "w".into(),
            run: RunFacts { id: self.runs.to_string().into(), date: Default::default(), trigger: json!({}) },
            input_file: WorkspacePath::new("uploads/input.json").unwrap(),
            boundary: self.boundary.clone(),
            profile: profile.map(|profile| Arc::new(Workspace::open(profile).unwrap())),
            reviews: Default::default(),
            services: self.services(),
            limits: Limits::with_concurrency(4),
            spent: Default::default(),
            events: Arc::new(move |event| match event {
                Event::StepStarted { at, .. } if &*at.step == "s" => collected.lock().push(at.key.to_string()),
                _ => {}
            }),
            stop: Default::default(),
        };
        let outcome = self.runtime.block_on(pass.execute(&plan)).outcome;
        (outcome, std::mem::take(&mut executed.lock()))
    }

    fn workspace(&self) -> Arc<Workspace> {
        Arc::new(Workspace::open(&self.path("")).unwrap())
    }

    fn services(&mut self) -> Services {
        let sandbox = self.sandbox.get_or_insert_with(|| Arc::new(LocalSandbox::new(self.settings.clone()))).clone();
        crate::services::only(sandbox)
    }
}

pub fn authored(command: &Command) -> CommandRequest<'_> {
    CommandRequest { command, network: false, authored: true }
}

/// A shell command that runs a Python program.
pub fn python(program: &str) -> String {
    format!("python3 - <<'END'\n{program}\nEND")
}
