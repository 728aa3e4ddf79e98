//! Starting a run, with and without files.

use futures_util::future::join_all;
use reqwest::Method;
use serde_json::json;

use crate::client::{Client, Reply, agent, gate};
use crate::site::Site;

fn form(files: &[(&str, &str)]) -> String {
    let part = |(path, text): &(&str, &str)| {
        format!("--B\r\nContent-Disposition: form-data; name=\"file\"; filename=\"{path}\"\r\n\r\n{text}\r\n")
    };
    let field = "--B\r\nContent-Disposition: form-data; name=\"workflow_id\"\r\n\r\nw\r\n--B--\r\n";
    files.iter().map(part).collect::<String>() + field
}

async fn upload(item: &Client, key: &str, body: String) -> Reply {
    let request = item.request(Method::POST, "/run").header("content-type", "multipart/form-data; boundary=B");
    Reply::to(request.header("idempotency-key", key).body(body)).await
}

async fn visible_files(item: &Client) -> Vec<String> {
    let listed = item.get("/files?recursive=true").await.ok();
    let files = listed["files"].as_array().unwrap().iter().filter(|entry| entry["kind"] == "file");
    files.map(|entry| entry["path"].as_str().unwrap().to_owned()).collect()
}

#[tokio::test]
async fn one_call_brings_the_definition_and_its_inputs() {
    let site = Site::start().await;
    let item = site.admin.item().await;
    let definition = json!({"steps": [agent("a", "ECHO <<{inputs.team}>>")]}).to_string();
    let input = "uploads/input.json";
    let files = [(".workflows/w.json", &*definition), (input, "{}"), (input, r#"{"team": "蝕刻"}"#), ("", "")];
    let triggered = upload(&item, "k", form(&files)).await;
    assert_eq!(triggered.status, 202, "{}", triggered.text());
    let run = item.run_of(&triggered);
    assert_eq!(triggered.header("location"), run.prefix);
    assert_eq!(run.rest().await["status"], "done");
    assert_eq!(site.model.asked("ECHO"), ["蝕刻"]);
}

#[tokio::test]
async fn a_refused_call_leaves_no_file_and_no_run() {
    let site = Site::start().await;
    let item = site.admin.item().await;
    item.define(json!([gate()])).await;
    item.write("kept/a.md", "before").await.ok();
    let before = visible_files(&item).await;
    let with = |path, text| form(&[("kept/a.md", "after"), ("new/b.md", "x"), (path, text)]);
    let whole = with("c.md", "x");
    for (body, status) in [
        (with("../x", "x"), 400),
        (with("/x", "x"), 400),
        (with(".workflow/w/step_review/decision.json", "x"), 400),
        (with(".Workflow/x", "x"), 400),
        (with("", "a file with no name"), 400),
        (with("kept", "x"), 400),
        (with("new/b.md/beneath", "x"), 400),
        (with(".workflows/w.json", "{"), 422),
        (whole.replace("\r\nw\r\n", "\r\nghost\r\n"), 404),
        (whole.replace("; filename=\"c.md\"", ""), 400),
        (whole[..whole.len() - 12].to_owned(), 400),
    ] {
        upload(&item, "k", body).await.refused(status);
        assert_eq!(visible_files(&item).await, before);
        assert_eq!(item.get("/files/kept/a.md").await.text(), "before");
    }
    assert_eq!(item.get("/runs").await.ok()["runs"], json!([]));
}

#[tokio::test]
async fn a_body_that_is_not_a_form_is_not_silently_dropped() {
    let site = Site::start().await;
    let item = site.admin.item().await;
    item.define(json!([gate()])).await;
    assert!(item.post("/run", json!({"team": "fab"})).await.refused(415).contains("multipart"));
    item.post("/run", json!({})).await.ok();
}

#[tokio::test]
async fn of_racing_uploads_only_the_winners_files_arrive() {
    let site = Site::start().await;
    let item = site.admin.item().await;
    item.define(json!([gate()])).await;
    let names: Vec<String> = (0..8).map(|number| format!("in/{number}")).collect();
    let replies = join_all(names.iter().map(|name| upload(&item, name, form(&[(name, "x")])))).await;
    let winners: Vec<_> = names.iter().zip(&replies).filter(|(_, reply)| reply.status != 409).collect();
    assert_eq!(winners.len(), 1);
    assert_eq!(item.get("/files?folder=in").await.each("files", "path"), json!([winners[0].0]));
}

#[tokio::test]
async fn a_repeated_key_gives_the_first_run_and_writes_nothing() {
    let site = Site::start().await;
    let item = site.admin.item().await;
    item.define(json!([agent("a", "ECHO <<1>>")])).await;
    let replies = join_all((0..4).map(|_| upload(&item, "k", form(&[("a.md", "first")])))).await;
    let run = item.run_of(&replies[0]);
    assert!(replies.iter().all(|reply| reply.ok()["id"] == run.id()));
    run.rest().await;
    assert_eq!(upload(&item, "k", form(&[("a.md", "second")])).await.ok()["id"], run.id());
    assert_eq!(item.get("/files/a.md").await.text(), "first");
    assert_ne!(upload(&item, "other", form(&[])).await.ok()["id"], run.id());
}
