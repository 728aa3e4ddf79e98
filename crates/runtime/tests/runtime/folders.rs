use std::path::Path;

use cairn_runtime::{Actor, ErrorKind, ItemHandle, Result, Role, Run, StartRequest, Status, WorkflowName};
use serde_json::json;

use crate::site::{Site, agent, choice, definition, gate, refusal, rest};

async fn run_file(folder: &ItemHandle, file: &Path) -> Result<Run> {
    let request =
        StartRequest { workflow: WorkflowName::File(file.into()), continue_active: true, ..Default::default() };
    Ok(rest(folder, &folder.start(request).await?).await)
}

#[tokio::test]
async fn a_run_paused_in_a_terminal_keeps_its_file_and_model_in_a_server() {
    let site = Site::new();
    let file = site.put("work/flow.json", definition(&[gate("review"), agent("a", "ECHO <<1>>")]));
    let folder = site.open(Role::Terminal, &[]).folder(file.parent().unwrap()).await.unwrap();
    let paused = run_file(&folder, &file).await.unwrap();
    assert_eq!(run_file(&folder, &file).await.unwrap().id, paused.id);
    let other = site.put("work/other.json", definition(&[gate("review")]));
    assert_eq!(refusal(run_file(&folder, &other).await), Some(ErrorKind::Conflict));

    let server = site.open(Role::Server, &[("model", "ollama:other"), ("model_url", ""), ("model_key", "its-own")]);
    let item = server.item(&Actor::first(), &paused.item_id).await.unwrap();
    assert_eq!(rest(&item, &item.decide(&paused.id, choice("approve")).await.unwrap()).await.status, Status::Done);
    let call = &site.model.calls()[0];
    assert_eq!(call.body["model"], "scripted");
    assert!(!format!("{:?}", call.headers).contains("its-own"));
    item.delete().await.unwrap();
    assert!(file.exists());
}

#[tokio::test]
async fn a_definition_under_dot_workflows_is_untrusted_however_it_is_named() {
    let site = Site::new();
    let online = definition(&[gate("review"), json!({"type": "sandbox", "run": "true", "network": true})]);
    let (own, named) = (site.put("work/.workflows/w.json", &online), site.put("work/named.json", &online));
    let link = own.with_file_name("../link.json");
    std::os::unix::fs::symlink(&own, &link).unwrap();
    let folder = site.open(Role::Terminal, &[]).folder(named.parent().unwrap()).await.unwrap();
    for file in [own, link, site.put("elsewhere/.workflows/w.json", &online)] {
        assert_eq!(refusal(run_file(&folder, &file).await), Some(ErrorKind::Invalid), "{file:?}");
    }
    assert_eq!(run_file(&folder, &named).await.unwrap().status, Status::AwaitingHuman);
}

#[tokio::test]
async fn the_data_folder_stays_private_within_a_workspace() {
    let site = Site::new();
    let home = site.open(Role::Terminal, &[]).folder(site.home.path()).await.unwrap();
    assert_eq!(refusal(home.open_file("data/cairn.db").await), Some(ErrorKind::Forbidden));
    assert_eq!(refusal(home.write_file("config/config.toml", b"").await), Some(ErrorKind::Forbidden));
    assert!(home.list_files("", true).await.unwrap().iter().all(|entry| !entry.path.as_str().starts_with("data")));
}
