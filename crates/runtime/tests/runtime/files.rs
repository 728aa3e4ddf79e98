use cairn_runtime::{ErrorKind, ItemHandle, Page, Result, StartRequest, Status, Upload};

use crate::site::{Site, agent, definition, gate, item_with, read, refusal, rest, start};

async fn upload(item: &ItemHandle, files: &[(&str, &str)]) -> Result<Upload> {
    let mut upload = item.upload();
    for (path, content) in files {
        upload.begin_file(path).await?;
        upload.write(content.as_bytes()).await?;
    }
    Ok(upload)
}

#[tokio::test]
async fn a_refused_trigger_writes_nothing() {
    let site = Site::new();
    let item = item_with(&site.serve(), &[gate("review")]).await;
    item.write_file("old.txt", b"before").await.unwrap();
    let before = item.list_files("", true).await.unwrap();
    for (path, kind) in [
        ("../x", ErrorKind::BadRequest),
        (".workflow/w/step_review/decision.json", ErrorKind::BadRequest),
        (".git/hooks/pre-commit", ErrorKind::BadRequest),
        ("uploads", ErrorKind::BadRequest),
        ("new/a.txt/beneath", ErrorKind::BadRequest),
        (&"n".repeat(300), ErrorKind::BadRequest),
        (".workflows/w.json", ErrorKind::Invalid),
    ] {
        let trigger = async {
            let upload = upload(&item, &[("old.txt", "after"), ("new/a.txt", "a"), (path, "{")]).await?;
            item.start(StartRequest { upload: Some(upload), ..StartRequest::default() }).await
        };
        assert_eq!(refusal(trigger.await), Some(kind), "{path}");
        assert_eq!(read(&item, "old.txt").await.unwrap(), "before", "{path}");
        assert_eq!(item.list_files("", true).await.unwrap().len(), before.len(), "{path}");
    }
    assert_eq!(item.runs(Page::default()).await.unwrap(), []);
}

#[tokio::test]
async fn a_trigger_may_bring_its_own_workflow() {
    let site = Site::new();
    let item = item_with(&site.serve(), &[]).await;
    let workflow = definition(&[agent("a", "ECHO <<{inputs.team}>>")]);
    let files =
        [("uploads/input.json", "{}"), ("uploads/input.json", r#"{"team": "fab"}"#), (".workflows/w.json", &workflow)];
    let request = StartRequest { upload: Some(upload(&item, &files).await.unwrap()), ..StartRequest::default() };
    assert_eq!(rest(&item, &item.start(request).await.unwrap()).await.status, Status::Done);
    assert_eq!(site.model.asked("ECHO"), ["fab"]);
}

#[tokio::test]
async fn files_change_at_a_gate_but_not_while_a_run_executes() {
    let site = Site::new();
    let item = item_with(&site.serve(), &[agent("a", "SLOW"), gate("review")]).await;
    item.write_file("a.txt", b"a").await.unwrap();
    let run = start(&item).await;
    for refused in
        [item.write_file("b.txt", b"").await, item.move_file("a.txt", "b.txt").await, item.delete_file("a.txt").await]
    {
        assert_eq!(refusal(refused), Some(ErrorKind::Conflict));
    }
    site.slow.release();
    rest(&item, &run).await;
    item.move_file("a.txt", "in/b.txt").await.unwrap();
    assert_eq!(read(&item, "in/b.txt").await.unwrap(), "a");
    assert_eq!(refusal(item.move_file("in", "uploads").await), Some(ErrorKind::Conflict));
    item.delete_file("in").await.unwrap();
    assert_eq!(refusal(item.delete_file("in").await), Some(ErrorKind::NotFound));
    item.delete_file(".workflow/w/step_a/main.json").await.unwrap();
}

#[tokio::test]
async fn an_upload_that_a_kill_cut_short_is_taken_back() {
    let site = Site::new();
    let item = item_with(&site.serve(), &[gate("review")]).await;
    let put = |path: &str, content: &str| site.put(&format!("data/workspaces/{}/{path}", item.item().id), content);
    put(".workflow/.undo/plan.json", r#"[["a", true], ["b", false], ["c", true]]"#);
    for (path, content) in [(".workflow/.undo/0", "old"), ("a", "new"), ("b", "new"), ("c", "old")] {
        put(path, content);
    }
    start(&item).await;
    let old = Some("old".to_owned());
    assert_eq!([read(&item, "a").await, read(&item, "b").await, read(&item, "c").await], [old.clone(), None, old]);
}
