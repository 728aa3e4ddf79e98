//! A data folder, items that run workflows in it, and a scripted model.

use std::sync::Arc;

use cairn_agent::{Assistant, AssistantSettings, Vision};
use cairn_convert::{Converter, PageReader};
use cairn_engine::{Event, Limits, Outcome, Pass, RunFacts, Services, StepContext};
use cairn_knowledge::{Filed, Knowledge, Principal, Result, Search, Sight, Upload};
use cairn_language::{Environment, compile};
use cairn_model::{ChatModel, ModelSettings, Models};
use cairn_sandbox::LocalSandbox;
use cairn_store::{Actor, Database, ItemId, Page, items, new_id, users};
use cairn_testkit::ScriptedModel;
use cairn_workspace::Workspace;
use parking_lot::Mutex;
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::backing::Backing;

pub struct World {
    pub knowledge: Knowledge,
    pub database: Database,
    pub admin: Actor,
    pub model: ScriptedModel,
    pub model_name: Mutex<&'static str>,
    backing: Backing,
    folder: TempDir,
}

impl World {
    /// With the collections `notes` and `other`, and no embedder.
    pub async fn new() -> Self {
        let world = Self::open(TempDir::new().unwrap());
        for name in ["notes", "other"] {
            world.knowledge.create_collection(&world.admin, name).await.unwrap();
        }
        world
    }

    pub fn open(folder: TempDir) -> Self {
        let backing = Backing::new();
        let database = backing.database(folder.path());
        let knowledge = Knowledge::new(database.clone(), Converter::new(), None);
        let (model, model_name) = (ScriptedModel::start(), Mutex::new("scripted"));
        Self { knowledge, database, admin: Actor::first(), model, model_name, backing, folder }
    }

    /// The same data folder as another process would open it.
    pub fn reopen(&self, embedder: Option<&str>) -> Knowledge {
        let embedder = self.models(embedder).embedder().unwrap();
        Knowledge::new(self.backing.database(self.folder.path()), Converter::new(), embedder)
    }

    /// The knowledge base with the scripted model for its scans.
    pub fn seeing(&self) -> Knowledge {
        self.knowledge.seeing_with(Arc::new(Eyes(self.models(None).chat(None).unwrap())))
    }

    fn models(&self, embedder: Option<&str>) -> Arc<Models> {
        let (default, embedder) =
            (format!("openai:{}", self.model_name.lock()), embedder.map(|name| format!("openai:{name}")));
        Arc::new(Models::new(ModelSettings { default, url: Some(self.model.url()), embedder, ..Default::default() }))
    }

    pub async fn user(&self, name: &str) -> Actor {
        let user = Actor { id: name.into(), admin: false };
        self.database.write(move |transaction| users::create(transaction, &user).map(|_| user)).await.unwrap()
    }

    pub async fn item(&self) -> Item<'_> {
        self.item_of(&self.admin).await
    }

    pub async fn item_of(&self, user: &Actor) -> Item<'_> {
        let (id, now) = (ItemId::from(new_id()), jiff::Timestamp::now());
        let item = items::Item {
            id: id.clone(),
            app: "app".to_owned(),
            profile: "default".to_owned(),
            title: "An item".to_owned(),
            folder: None,
            owner: user.id.clone(),
            created: now,
            updated: now,
            closed: false,
        };
        self.database.write(move |transaction| items::save(transaction, &item)).await.unwrap();
        self.known_item(id, user)
    }

    /// An item that the database has, with an empty workspace.
    pub fn known_item(&self, id: ItemId, user: &Actor) -> Item<'_> {
        let (date, folder) = (jiff::civil::date(2027, 1, 4), TempDir::new().unwrap());
        Item { world: self, id, user: user.clone(), editor: None, date, folder }
    }

    pub async fn upload(&self, collection: &str, path: &str, text: &str) -> Result<Filed> {
        self.knowledge.ingest(&self.admin, upload(collection, path, text)).await
    }

    /// Sorted.
    pub async fn paths(&self, collection: &str) -> Vec<String> {
        let documents = self.knowledge.documents(&self.admin, collection, &Page::default()).await.unwrap();
        let mut paths: Vec<_> = documents.into_iter().map(|document| document.path).collect();
        paths.sort();
        paths
    }

    pub async fn search(&self, collection: &str, query: &str) -> Vec<String> {
        found(&self.knowledge, &Search::new(Some(collection), query)).await
    }
}

pub async fn found(knowledge: &Knowledge, search: &Search) -> Vec<String> {
    knowledge.search(&Actor::first(), search).await.unwrap().hits.into_iter().map(|hit| hit.path).collect()
}

pub fn upload(collection: &str, path: &str, text: &str) -> Upload {
    let (collection, path) = (collection.to_owned(), path.parse().unwrap());
    Upload { collection, path, bytes: text.into(), digest: None, replace: false }
}

struct Eyes(Arc<dyn ChatModel>);

impl Sight for Eyes {
    fn name(&self) -> &str {
        self.0.name()
    }

    fn reader<'a>(&'a self, context: Option<&'a StepContext>) -> Option<Box<dyn PageReader + 'a>> {
        Some(Box::new(Vision::new(&*self.0, context)))
    }
}

pub struct Item<'a> {
    world: &'a World,
    pub id: ItemId,
    pub user: Actor,
    pub editor: Option<Actor>,
    /// That of its runs.
    pub date: jiff::civil::Date,
    folder: TempDir,
}

#[derive(Debug)]
pub struct Ran {
    /// How many steps executed.
    pub executed: u64,
    /// The causes of failed steps.
    pub errors: Vec<String>,
}

impl Item<'_> {
    pub fn write(&self, path: &str, text: impl ToString) {
        let path = self.folder.path().join(path);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, text.to_string()).unwrap();
    }

    /// Adds one of the converter's sample documents.
    pub fn add_sample(&self, name: &str) {
        self.add_sample_as(name, name);
    }

    pub fn add_sample_as(&self, name: &str, path: &str) {
        let sample = format!("{}/../../crates/convert/tests/fixtures/{name}", env!("CARGO_MANIFEST_DIR"));
        std::fs::copy(sample, self.folder.path().join(path)).unwrap();
    }

    pub fn read(&self, path: &str) -> String {
        std::fs::read_to_string(self.folder.path().join(path)).unwrap()
    }

    /// What a step gave. `entry` is `name/key`.
    pub fn fields(&self, entry: &str) -> Value {
        let text = std::fs::read(self.folder.path().join(format!(".workflow/w/step_{entry}.json"))).unwrap();
        serde_json::from_slice::<Value>(&text).unwrap()["result"]["fields"].take()
    }

    pub fn lose_receipts(&self) {
        std::fs::remove_dir_all(self.folder.path().join(".workflow")).unwrap();
    }

    /// A new run, in which nothing may fail. Gives how many steps executed.
    pub async fn run(&self, steps: &[Value]) -> u64 {
        let ran = self.pass(&new_id(), steps).await;
        assert_eq!(ran.errors, [""; 0]);
        ran.executed
    }

    /// A new run, in which one step must fail. Gives the cause.
    pub async fn failure(&self, steps: &[Value]) -> String {
        let mut ran = self.pass(&new_id(), steps).await;
        assert_eq!(ran.errors.len(), 1, "{ran:?}");
        ran.errors.remove(0)
    }

    /// One pass of the run `run`. A second pass of the same run is what follows a crash or a revise.
    pub async fn pass(&self, run: &str, steps: &[Value]) -> Ran {
        let plan = compile(&json!({"steps": steps}).to_string(), &Environment::new("w")).unwrap().plan;
        let (actor, editor, item) = (self.user.clone(), self.editor.clone(), self.id.clone());
        let knowledge = self.world.seeing();
        let services = Services {
            agent: Arc::new(Assistant::new(AssistantSettings::new(self.world.models(None)))),
            sandbox: Arc::new(LocalSandbox::new(Default::default())),
            capabilities: knowledge.capabilities(Principal {
                actor,
                editor,
                item,
                run: Some(run.into()),
                date: Some(self.date),
            }),
        };
        let errors = Arc::new(Mutex::new(Vec::new()));
        let sink = errors.clone();
        let pass = Pass {
            workspace: Arc::new(Workspace::open(self.folder.path()).unwrap()),
            journal: "w".to_owned(),
            run: RunFacts { id: run.into(), date: self.date, trigger: json!({}) },
            input_file: "input.json".parse().unwrap(),
            boundary: Default::default(),
            profile: None,
            reviews: Default::default(),
            services,
            limits: Limits::with_concurrency(4),
            spent: Default::default(),
            events: Arc::new(move |event| {
                if let Event::StepFailed { error, .. } = event {
                    sink.lock().push(error);
                }
            }),
            stop: Default::default(),
        };
        let report = pass.execute(&plan).await;
        let errors = errors.lock().clone();
        assert!(matches!(report.outcome, Outcome::Done(_)) || !errors.is_empty(), "{report:?}");
        Ran { executed: report.spent.steps, errors }
    }
}

/// A step called `name` that calls a capability.
pub fn call(name: &str, capability: &str, mut arguments: Value) -> Value {
    arguments["type"] = json!("capability");
    arguments["name"] = json!(name);
    arguments["call"] = json!(capability);
    arguments
}

pub fn ingest(collection: &str, path: &str) -> Value {
    call("file", "ingest_to_collection", json!({"collection": collection, "path": path}))
}

pub fn each(over: impl Into<Value>, step: Value) -> Value {
    json!({"type": "map", "name": "all", "over": over.into(), "concurrency": 1, "do": [step]})
}
