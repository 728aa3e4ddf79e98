//! Workflows written as code, and the credential of their commands.

#[path = "../../../../examples/intake-rust/intake.rs"]
mod intake;

use cairn_engine::DecisionRequest;
use cairn_runtime::{Actor, ItemHandle, Page, Role, Run, Runtime, StartRequest, Status, WorkflowName};
use serde_json::{Value, json};

use crate::site::{Site, choice, read, rest, run};

async fn decide(item: &ItemHandle, paused: &Run, request: DecisionRequest) -> Run {
    assert_eq!(paused.status, Status::AwaitingHuman, "{:?}", paused.error);
    item.decide(&paused.id, request).await.unwrap();
    rest(item, paused).await
}

async fn filed(runtime: &Runtime, collection: &str) -> Vec<String> {
    let documents = runtime.knowledge().documents(&Actor::first(), collection, &Page::default()).await.unwrap();
    let mut paths: Vec<String> = documents.iter().map(|document| document.path.to_string()).collect();
    paths.sort();
    paths
}

/// Three runs: the first with a review, one with no change, and one with a changed upload. Gives what each left.
async fn story(app: &str) -> Vec<Value> {
    let site = Site::new();
    let manifest = include_str!("../../../../examples/intake-python/run.manifest.json");
    site.put("apps/python/profiles/default/_profile.json", format!(r#"{{"workflow": {manifest}}}"#));
    site.put("apps/python/profiles/default/run.py", include_str!("../../../../examples/intake-python/run.py"));
    site.model.on_call(
        "Classify",
        |call| json!({"collection": if call.text().contains("invoice") { "finance" } else { "legal" }, "digest": "d"}),
    );
    let mut settings = site.settings(&[]);
    settings.programs.push(intake::program());
    let runtime = Runtime::open(settings, Default::default()).unwrap();
    for collection in ["finance", "legal"] {
        runtime.knowledge().create_collection(&Actor::first(), collection).await.unwrap();
    }
    let item = runtime.create_item(&Actor::first(), app, None, "Intake").await.unwrap();
    for (name, text) in [("a", "an invoice"), ("b", "a contract"), ("c", "a draft"), ("d", "a refund")] {
        item.write_file(&format!("uploads/{name}.md"), text.as_bytes()).await.unwrap();
    }
    let review =
        json!({"choice": "approve", "exclude": ["uploads/c.md"], "edits": {"uploads/d.md": {"collection": "finance"}}});
    let mut story = Vec::new();
    let mut tell = async |run: Run| {
        assert_eq!((run.status, &run.error, &*run.progress.failures), (Status::Done, &None, &[][..]));
        let documents = [filed(&runtime, "finance").await, filed(&runtime, "legal").await];
        story.push(json!([documents, site.model.calls().len()]));
    };
    tell(decide(&item, &run(&item).await, serde_json::from_value(review).unwrap()).await).await;
    tell(run(&item).await).await;
    item.write_file("uploads/b.md", b"another invoice").await.unwrap();
    tell(decide(&item, &run(&item).await, choice("approve")).await).await;
    story
}

#[tokio::test]
async fn intake_is_the_same_in_all_three_ways() {
    let first = json!([[["uploads/a.md", "uploads/d.md"], ["uploads/b.md"]], 4]);
    let changed = json!([[["uploads/a.md", "uploads/b.md", "uploads/d.md"], []], 5]);
    for app in ["intake", "python", "intake-rust"] {
        assert_eq!(story(app).await, [first.clone(), first.clone(), changed.clone()], "{app}");
    }
}

async fn item_running(site: &Site, runtime: &Runtime, profile: Value, body: &str) -> ItemHandle {
    site.put("apps/test/profiles/default/_profile.json", profile.to_string());
    site.put("apps/test/profiles/default/run.py", format!("from cairn import *\nasync def run(wf, inputs):\n{body}"));
    runtime.create_item(&Actor::first(), "test", None, "Test").await.unwrap()
}

async fn titles(runtime: &Runtime, item: &ItemHandle) -> Vec<Value> {
    let entities = runtime.knowledge().entities(&Actor::first(), &item.item().id, "issue", &Page::default()).await;
    entities.unwrap().iter().rev().map(|entity| entity.fields["title"].clone()).collect()
}

#[tokio::test]
async fn effects_in_a_loop_are_each_made_once() {
    let site = Site::new();
    let runtime = site.serve();
    let body = "  for title in inputs: await wf.create_entity('issue', {'title': title})";
    let item = item_running(&site, &runtime, json!({}), body).await;
    for inputs in [json!(["a"]), json!(["b", "a"]), json!(["c"]), json!(["a", "c", "b"])] {
        item.write_file("uploads/input.json", inputs.to_string().as_bytes()).await.unwrap();
        assert_eq!(run(&item).await.error, None);
    }
    assert_eq!(titles(&runtime, &item).await, ["a", "b", "c"]);
}

#[tokio::test]
async fn code_keeps_to_the_profiles_capabilities() {
    let site = Site::new();
    let runtime = site.serve();
    let item =
        item_running(&site, &runtime, json!({"capabilities": []}), "  await wf.create_entity('issue', {})").await;
    assert!(run(&item).await.error.unwrap().contains("does not allow `create_entity`"));
}

/// Prints the status of each call that its arguments describe: `PATH BODY`, with the token in `token` if there is one.
const CLIENT: &str = r#"
import http.client, os, socket, sys
from urllib.parse import urlsplit
token = open("token").read() if os.path.exists("token") else os.environ["CAIRN_RUN_TOKEN"]
open("token", "w").write(token)
for path, body in zip(sys.argv[1::2], sys.argv[2::2]):
    server = http.client.HTTPConnection("localhost")
    server.sock = socket.socket(socket.AF_UNIX)
    server.sock.connect(os.environ["CAIRN_SOCKET"])
    headers = {"Authorization": f"Bearer {token}", "Content-Type": "application/json"}
    server.request("POST", urlsplit(os.environ["CAIRN_ITEM_URL"]).path + path, body, headers)
    print(server.getresponse().status, end=" ")
"#;

#[tokio::test]
async fn a_node_script_has_a_credential_until_the_run_pauses() {
    let site = Site::new();
    let runtime = site.serve();
    site.put("apps/test/profiles/default/nodes/client.py", CLIENT);
    let body = r#"
  async def call(*words):
    return (await sandbox_node(wf, run=["sh", "-c", 'python3 "$CAIRN_NODES/client.py" "$@"', "sh", *words]))["stdout"]
  issue = lambda title: ["/capabilities/create_entity", '{"type_name": "issue", "args": {"title": "%s"}}' % title]
  allowed = await call(*issue("a"), *issue("b"), *issue("a"))
  refused = await call("/capabilities/send_notification", "{}", "x/capabilities/create_entity", "{}", "/run", "{}")
  await human_gate(wf, title="Go?")
  return [allowed, refused, await call(*issue("c"))]"#;
    let item = item_running(&site, &runtime, json!({"capabilities": ["create_entity"]}), body).await;
    let ended = decide(&item, &run(&item).await, choice("approve")).await;
    assert_eq!(ended.result, json!(["200 200 200 ", "403 403 403 ", "401 "]), "{:?}", ended.error);
    assert_eq!(titles(&runtime, &item).await, ["a", "b"]);
}

#[tokio::test]
async fn a_workspace_workflow_gets_no_credential_and_is_never_code() {
    let site = Site::new();
    let runtime = site.open(Role::Terminal, &[]);
    let step = json!({"type": "sandbox", "run": "printf %s \"$CAIRN_RUN_TOKEN$CAIRN_SOCKET\" > seen"});
    site.put("folder/.workflows/w.json", json!({"steps": [step]}).to_string());
    let script = site.put("folder/.workflows/w.py", "async def run(wf, inputs): pass");
    let item = runtime.folder(&site.home.path().join("folder")).await.unwrap();
    run(&item).await;
    assert_eq!(read(&item, "seen").await.unwrap(), "");
    let refused = item.start(StartRequest { workflow: WorkflowName::File(script), ..Default::default() }).await;
    assert!(refused.unwrap_err().to_string().contains("nothing is trusted to run as code"));
}

#[tokio::test]
async fn a_manifest_declares_triggers() {
    let site = Site::new();
    let runtime = site.serve();
    let profile = |cron: &str| json!({"workflow": {"triggers": {"schedule": {"cron": cron, "timezone": "UTC"}}}});
    let item = item_running(&site, &runtime, profile("0 8 * * MON"), "  pass").await;
    assert_eq!(item.triggers(None, jiff::Timestamp::now()).await.unwrap().len(), 1);
    let item = item_running(&site, &runtime, profile("often"), "  pass").await;
    assert!(item.workflows().await.unwrap()[0].error.as_ref().unwrap().contains("`triggers`"));
}
