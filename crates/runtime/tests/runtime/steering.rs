use cairn_runtime::{ErrorKind, ItemHandle, Run, Status};
use cairn_testkit::Answer;
use serde_json::{Value, json};

use crate::site::{Site, agent, choice, gate, item_with, read, refusal, rest, run, start};

const INPUT: &str = "uploads/input.json";

fn plan(edits: &[(&str, &str)], invalidate: &[&str]) -> Value {
    let edits: Vec<_> = edits.iter().map(|(path, content)| json!({"path": path, "content": content})).collect();
    json!({"rationale": "as asked", "input_edits": edits, "invalidate": invalidate})
}

fn casual() -> Value {
    plan(&[(INPUT, r#"{"tone": "casual"}"#)], &[])
}

async fn formal(site: &Site, steps: &[Value]) -> ItemHandle {
    let item = item_with(&site.serve(), steps).await;
    item.write_file(INPUT, br#"{"tone": "formal"}"#).await.unwrap();
    item
}

/// The steerer's first message quotes the steps' prompts, and its own marker comes last.
async fn steer(site: &Site, item: &ItemHandle, run: &Run, plan: Value) -> Run {
    site.model.on("STEER", [plan]);
    item.steer(&run.id, "STEER").await.unwrap()
}

async fn approve(item: &ItemHandle, run: &Run) -> Run {
    rest(item, &item.confirm_steer(&run.id, true, None).await.unwrap()).await
}

#[tokio::test]
async fn the_reach_is_the_engines_and_approval_does_just_that() {
    let site = Site::new();
    let draft = json!({"type": "agent", "name": "draft", "prompt": "ECHO <<{inputs.tone}>>", "out": "draft.md"});
    let mut proof = agent("proof", "ECHO <<proof>>");
    proof["attach"] = json!(["draft.md"]);
    let (first, last) = (agent("first", "ECHO <<first>>"), agent("last", "ECHO <<last>>"));
    let item = formal(&site, &[first, draft, proof, agent("aside", "ECHO <<aside>>"), last]).await;
    let done = run(&item).await;
    site.model.asked("ECHO");

    let waiting = steer(&site, &item, &done, plan(&[(INPUT, r#"{"tone": "casual"}"#)], &["last"])).await;
    let shown = waiting.pending_steer.as_ref().unwrap();
    assert_eq!(waiting.status, Status::AwaitingHuman);
    assert_eq!(
        json!([shown.reach.rerun, shown.reach.kept, shown.reach.unknown]),
        json!([["draft", "last"], ["first", "aside"], ["proof"]])
    );
    assert!(shown.input_edits[0].diff.contains("-{\"tone\": \"formal\"}"));
    assert!(read(&item, INPUT).await.unwrap().contains("formal"));
    assert!(!site.model.calls()[0].tools().iter().any(|tool| ["write_file", "exec", "save_workflow"].contains(tool)));

    let resumed = approve(&item, &waiting).await;
    assert_eq!((resumed.id, resumed.status), (done.id, Status::Done));
    assert_eq!(site.model.asked("ECHO"), ["casual", "last", "proof"]);
    let saved = item.list_files(".workflow/.saved", true).await.unwrap();
    assert!(saved.iter().any(|file| file.path.as_str().ends_with(INPUT)));
    let answer = read(&item, &format!(".workflow/w/steer/{}.answer.json", shown.id)).await.unwrap();
    assert!(answer.contains("approved"));
    assert_eq!(refusal(item.confirm_steer(&waiting.id, true, None).await), Some(ErrorKind::Conflict));
}

#[tokio::test]
async fn a_new_file_and_one_key_of_a_map_are_within_reach() {
    let site = Site::new();
    // A server is sent a schema only when no tool is on offer.
    site.put("apps/test/profiles/default/_profile.json", r#"{"tools": []}"#);
    let map = json!({"type": "map", "name": "all", "over": "in/*", "do": [agent("one", "ECHO <<{item}>>")]});
    let item = formal(&site, &[map]).await;
    for path in ["in/a", "in/b"] {
        item.write_file(path, b"text").await.unwrap();
    }
    let done = run(&item).await;
    site.model.asked("ECHO");
    let shown = steer(&site, &item, &done, plan(&[("in/c", "new")], &["all/in/b"])).await.pending_steer.unwrap();
    assert_eq!(shown.invalidate, ["one/in/b"]);
    assert!(site.model.calls()[0].body.to_string().contains(r#""enum":["one","one/in/a","one/in/b"]"#));
    assert_eq!((shown.reach.steps[0].rerun, shown.reach.steps[0].kept), (2, 1));
    approve(&item, &done).await;
    assert_eq!(site.model.asked("ECHO"), ["in/b", "in/c"]);
}

#[tokio::test]
async fn an_unsound_plan_goes_back_with_feedback_and_changes_nothing() {
    let site = Site::new();
    let item = formal(&site, &[agent("a", "ECHO <<{inputs.tone}>>")]).await;
    item.write_file("scan.bin", b"\xff\x00\x80\x01").await.unwrap();
    let done = run(&item).await;
    for (unsound, feedback) in [
        (plan(&[(".workflow/w/step_a/main.json", "{}")], &[]), "in the journal"),
        (plan(&[(".workflows/w.json", "{}")], &[]), "a workflow's definition"),
        (plan(&[(".git/config", "")], &[]), "to git"),
        (plan(&[("../outside", "")], &[]), "../outside"),
        (plan(&[("uploads", "")], &[]), "is a folder"),
        (plan(&[("scan.bin", "")], &[]), "`scan.bin` cannot be edited"),
        (plan(&[("x", ""), ("x/y", "")], &[]), "clashes"),
        (plan(&[(INPUT, "casual")], &[]), "valid JSON"),
        (plan(&[(INPUT, "{}")], &[]), "the run would fail"),
        (plan(&[], &["b"]), "no step `b`; its steps are a"),
        (plan(&[], &["a/x"]), "no key `x`"),
        (json!({"rationale": "", "input_edits": ["x"], "invalidate": []}), "malformed"),
    ] {
        site.model.on("STEER", [unsound]);
        assert_eq!(refusal(item.steer(&done.id, "STEER").await), Some(ErrorKind::Invalid));
        let told = site.model.calls().pop().unwrap().last_text();
        assert!(told.contains(feedback), "{told}");
        assert_eq!(item.run(&done.id).await.unwrap(), done);
    }
}

#[tokio::test]
async fn a_new_instruction_replaces_the_plan_and_rejection_reopens_the_gate() {
    let site = Site::new();
    let item = formal(&site, &[agent("a", "ECHO <<{inputs.tone}>>"), gate("review")]).await;
    let paused = run(&item).await;
    let first = steer(&site, &item, &paused, casual()).await.pending_steer.unwrap();
    let second = steer(&site, &item, &paused, plan(&[], &["a"])).await.pending_steer.unwrap();
    assert!(second.input_edits.is_empty());
    assert_eq!(refusal(item.confirm_steer(&paused.id, true, Some(&first.id)).await), Some(ErrorKind::Conflict));
    assert_eq!(refusal(item.decide(&paused.id, choice("approve")).await), Some(ErrorKind::Conflict));

    assert_eq!(item.confirm_steer(&paused.id, false, Some(&second.id)).await.unwrap(), paused);
    for (plan, answer) in [(first, "replaced"), (second, "rejected")] {
        assert!(read(&item, &format!(".workflow/w/steer/{}.answer.json", plan.id)).await.unwrap().contains(answer));
    }
    assert_eq!(rest(&item, &item.decide(&paused.id, choice("approve")).await.unwrap()).await.status, Status::Done);
}

#[tokio::test]
async fn approving_a_plan_never_answers_a_gate() {
    for earlier in [None, Some("approve"), Some("reject")] {
        let site = Site::new();
        let steps = [agent("a", "ECHO <<{inputs.tone}>>"), gate("review"), agent("b", "ECHO <<sent {inputs.tone}>>")];
        let item = formal(&site, &steps).await;
        let paused = run(&item).await;
        if let Some(earlier) = earlier {
            rest(&item, &item.decide(&paused.id, choice(earlier)).await.unwrap()).await;
        }
        site.model.asked("ECHO");
        let reach = steer(&site, &item, &paused, casual()).await.pending_steer.unwrap().reach;
        assert!(reach.kept.is_empty(), "{reach:?}");
        assert_eq!(approve(&item, &paused).await.pending_decision.unwrap().gate, "review");
        assert_eq!(site.model.asked("ECHO"), ["casual"]);
    }
}

#[tokio::test]
async fn an_executing_run_is_stopped_first() {
    let site = Site::new();
    let item = formal(&site, &[agent("a", "ECHO <<kept>>"), agent("b", "SLOW <<{inputs.tone}>>")]).await;
    let running = start(&item).await;
    site.model.until_calls(2).await;
    assert_eq!(steer(&site, &item, &running, casual()).await.pending_steer.unwrap().reach.kept, ["a"]);
    site.model.on("SLOW", [Answer::from(json!({"text": "quick"}))]);
    assert_eq!(approve(&item, &running).await.status, Status::Done);
    assert_eq!((site.model.asked("ECHO").len(), site.model.asked("SLOW")), (1, vec!["casual".into(), "formal".into()]));
}

#[tokio::test]
async fn a_file_that_changed_since_the_plan_is_not_overwritten() {
    let site = Site::new();
    let item = formal(&site, &[agent("a", "ECHO <<{inputs.tone}>>")]).await;
    let waiting =
        steer(&site, &item, &run(&item).await, plan(&[(INPUT, r#"{"tone": "x"}"#), ("new.md", "x")], &[])).await;
    item.write_file("new.md", b"mine").await.unwrap();
    assert_eq!(refusal(item.confirm_steer(&waiting.id, true, None).await), Some(ErrorKind::Conflict));
    assert!(read(&item, INPUT).await.unwrap().contains("formal"));
    assert_eq!(item.run(&waiting.id).await.unwrap(), waiting);
}

#[tokio::test]
async fn a_plan_cut_off_halfway_is_finished_only_if_the_records_approve_it() {
    let site = Site::new();
    let item = formal(&site, &[agent("a", "ECHO <<{inputs.tone}>>")]).await;
    let root = site.home.path().join("data/workspaces").join(item.item().id.as_str());
    let edits = [("new.md", "new"), (INPUT, r#"{"tone": "casual"}"#)];
    let waiting = steer(&site, &item, &run(&item).await, plan(&edits, &["a"])).await;
    // With a file in place of this folder, the second edit fails where a crash might have come.
    std::fs::write(root.join(".workflow/.saved"), "").unwrap();
    assert!(item.confirm_steer(&waiting.id, true, None).await.is_err());
    rest(&item, &waiting).await;
    assert!(root.join("new.md").exists() && read(&item, INPUT).await.unwrap().contains("formal"));
    let intent = root.join(".workflow/.approved-steer.json");
    let written = std::fs::read_to_string(&intent).unwrap();

    std::fs::remove_file(root.join(".workflow/.saved")).unwrap();
    item.write_file("unrelated", b"").await.unwrap();
    assert!(read(&item, INPUT).await.unwrap().contains("casual"));
    assert!(!root.join(".workflow/w/step_a").exists() && !intent.exists());

    let never_approved = written.replace(&waiting.pending_steer.unwrap().id, "other").replace("casual", "rude");
    std::fs::write(&intent, never_approved).unwrap();
    item.write_file("unrelated", b"").await.unwrap();
    assert!(read(&item, INPUT).await.unwrap().contains("casual") && !intent.exists());
}
