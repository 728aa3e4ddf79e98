use cairn_runtime::{Actor, ErrorKind, StartRequest, Status};
use serde_json::json;

use crate::site::{Site, agent, definition, item_with, refusal, run};

#[tokio::test]
async fn a_profile_seeds_prompts_and_is_shadowed() {
    let site = Site::new();
    let put = |path: &str, content: &str| site.put(&format!("apps/test/profiles/weekly/{path}"), content);
    put("_profile.json", "\u{feff}{\r\n// Where files land.\r\n\"upload_dir\": \"inbox/\",\r\n}");
    put("_prompt.md", "Be brief.");
    put("inbox/input.json.tpl", r#"{"team": "fab"}"#);
    put("workflows/w/workflow.json", &definition(&[agent("a", "ECHO <<{inputs.team}>>")]));
    let item = site.serve().create_item(&Actor::first(), "test", Some("weekly"), "Week").await.unwrap();
    assert_eq!(run(&item).await.status, Status::Done);
    assert!(site.model.calls()[0].text().starts_with("Be brief."));
    item.write_file(".workflows/w.json", definition(&[agent("a", "ECHO <<mine>>")]).as_bytes()).await.unwrap();
    run(&item).await;
    assert_eq!(site.model.asked("ECHO"), ["fab", "mine"]);
}

#[test]
fn broken_profiles_are_named_and_stop_no_other() {
    let site = Site::new();
    site.put("apps/test/app.json", r#"{"tools": ["read_file"]}"#);
    site.put("apps/test/profiles/greedy/_profile.json", r#"{"tools": ["write_file"]}"#);
    site.put("apps/test/profiles/misspelt/_profile.json", r#"{"tool": []}"#);
    site.put("apps/test/profiles/unfinished/workflow.json", "{");
    let listing = site.serve().apps().profiles("test").unwrap();
    assert_eq!(Vec::from_iter(listing.broken.iter().map(|broken| &broken.name)), ["greedy", "misspelt", "unfinished"]);
    assert_eq!(listing.profiles[0].name, "default");
}

#[test]
fn built_in_apps_compile_and_names_cannot_climb() {
    let site = Site::new();
    let runtime = site.serve();
    for app in runtime.apps().list().unwrap().apps {
        assert_eq!(runtime.apps().profiles(&app.slug).unwrap().broken, []);
    }
    assert_eq!(runtime.apps().profiles("intake").unwrap().profiles[0].workflows[0].id, "intake");
    assert_eq!(refusal(runtime.apps().profile("test", "../profiles/default")), Some(ErrorKind::NotFound));
    assert_eq!(refusal(runtime.apps().app("..")), Some(ErrorKind::NotFound));
}

#[tokio::test]
async fn ceilings_bind_a_workspace_workflow() {
    let site = Site::new();
    site.put("apps/test/profiles/default/_profile.json", r#"{"tools": ["read_file"], "capabilities": []}"#);
    let writer = json!({"type": "agent", "prompt": "x", "out": "a.md", "tools": ["write_file"]});
    let searcher = json!({"type": "capability", "call": "search_collection", "collection": "c", "query": "q"});
    for step in [writer, searcher] {
        let item = item_with(&site.serve(), &[step]).await;
        assert_eq!(refusal(item.start(StartRequest::default()).await), Some(ErrorKind::Invalid));
    }
}
