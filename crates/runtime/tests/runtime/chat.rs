use cairn_engine::Activity;
use cairn_runtime::{Actor, ErrorKind, ItemHandle, Page, Said, Status, Turn, TurnEvent};
use cairn_testkit::{Answer, Raw};
use serde_json::json;

use crate::site::{Site, agent, gate, item_with, read, refusal, rest, run, start};

const PROFILE: &str = "apps/test/profiles/default/_profile.json";

/// What a viewer of the turn sees.
async fn watch(mut turn: Turn) -> String {
    let mut seen = String::new();
    while let Some(event) = turn.next().await {
        match event {
            TurnEvent::Activity(Activity::Text { text }) => seen += &text,
            TurnEvent::Notice { message } | TurnEvent::Ended { error: Some(message), .. } => {
                seen += &format!("({message})")
            }
            TurnEvent::Ended { stopped: true, .. } => seen += "(stopped)",
            _ => {}
        }
    }
    seen
}

async fn say(item: &ItemHandle, words: &str) -> String {
    watch(item.chat(words).await.unwrap()).await
}

async fn conversation(item: &ItemHandle) -> Vec<String> {
    let words = |said| match said {
        Said::User { content, .. } | Said::Assistant { content } | Said::Notice { content } => Some(content),
        _ => None,
    };
    item.messages(None, None).await.unwrap().into_iter().filter_map(|message| words(message.said)).collect()
}

#[tokio::test]
async fn chat_opens_at_a_gate_knows_the_run_and_has_the_profiles_tools() {
    let site = Site::new();
    let item = item_with(&site.serve(), &[agent("a", "SLOW <<yield fell>>"), gate("review")]).await;
    let running = start(&item).await;
    assert_eq!(refusal(item.chat("FIX").await), Some(ErrorKind::Conflict));
    site.slow.release();
    let paused = rest(&item, &running).await;
    assert_eq!(refusal(item.chat(" \n").await), Some(ErrorKind::Invalid));

    let write = |path| Answer::tool("write_file", json!({"path": path, "content": "x"}));
    site.model.on("FIX", [Answer::after_tools([write("notes.md"), write(".workflows/w.json")], "fixed")]);
    assert_eq!(say(&item, "FIX").await, "fixed");
    let last = site.model.calls().pop().unwrap();
    assert!(last.text().contains(r#"{"text":"yield fell"}"#) && last.text().contains("gate, \"review\""));
    assert!(last.results()[1].starts_with("Error:"));
    assert_eq!(read(&item, "notes.md").await.unwrap(), "x");
    assert_eq!(item.run(&paused.id).await.unwrap(), paused);
}

#[tokio::test]
async fn turns_are_first_in_first_out_and_each_sees_those_before() {
    let site = Site::new();
    let item = item_with(&site.serve(), &[]).await;
    let mut turns = Vec::new();
    for words in ["SLOW <<1>>", "ECHO <<2>>", "ECHO <<3>>"] {
        turns.push(item.chat(words).await.unwrap());
    }
    assert_eq!(turns[2].ahead, 2);
    site.slow.release();
    watch(turns.pop().unwrap()).await;
    let expected = ["SLOW <<1>>", r#"{"text":"1"}"#, "ECHO <<2>>", r#"{"text":"2"}"#, "ECHO <<3>>", r#"{"text":"3"}"#];
    assert_eq!(conversation(&item).await, expected);
    assert!(site.model.calls()[2].text().ends_with(&expected[..5].join("\n")));
}

#[tokio::test]
async fn stopping_ends_every_turn_keeps_the_words_and_frees_the_item() {
    let site = Site::new();
    let item = item_with(&site.serve(), &[agent("a", "ECHO <<a>>")]).await;
    let (first, second) = (item.chat("SLOW").await.unwrap(), item.chat("ECHO").await.unwrap());
    site.model.until_calls(1).await;
    assert_eq!(item.stop_chat().await, 2);
    assert_eq!([watch(first).await, watch(second).await], ["(stopped)"; 2]);
    assert_eq!(conversation(&item).await, ["SLOW", "This turn was stopped.", "ECHO", "This turn was stopped."]);
    assert_eq!(site.model.calls().len(), 1);
    assert_eq!(run(&item).await.status, Status::Done);
}

#[tokio::test]
async fn a_long_conversation_is_fitted_and_says_so_and_a_fault_is_kept() {
    let site = Site::new();
    let item = item_with(&site.serve(), &[]).await;
    site.model.on_call("TALK", |call| match call.text().len() {
        ..3500 => Answer::from("heard"),
        _ => Raw::error(400, "This model's maximum context length is exceeded").into(),
    });
    for number in 0..3 {
        assert_eq!(say(&item, &format!("TALK number {number} {}", "x".repeat(900))).await, "heard");
    }
    assert!(say(&item, &format!("TALK {}", "x".repeat(900))).await.starts_with("heard(The start of this conversation"));
    let sent = site.model.calls().pop().unwrap().text();
    assert!(sent.contains("left out") && sent.contains("number 2") && !sent.contains("number 0"), "{sent}");

    say(&item, &format!("TALK {}", "x".repeat(4000))).await;
    assert!(conversation(&item).await.pop().unwrap().starts_with("This turn failed"));
}

#[tokio::test]
async fn a_map_is_one_line_with_its_sub_logs_within_reach() {
    let site = Site::new();
    site.put(PROFILE, r#"{"tools": []}"#);
    let map = json!({"type": "map", "name": "all", "over": "in/*", "do": [agent("one", "ECHO <<about {item}>>")]});
    let item = item_with(&site.serve(), &[map]).await;
    item.write_file("in/a.md", b"a").await.unwrap();
    run(&item).await;
    run(&item).await;
    let looks = [json!({}), json!({"key": "in/a.md"})].map(|arguments| Answer::tool("read_sub_log", arguments));
    site.model.on("WHY", [Answer::after_tools(looks, "seen")]);
    say(&item, "WHY").await;
    let calls = site.model.calls();
    assert!(calls[1].text().contains("had 1 elements") && !calls[1].text().contains("about in/a.md"));
    let results = calls[3].results();
    assert!(results[0].contains("in/a.md") && results[1].contains("about in/a.md"), "{results:?}");
}

#[tokio::test]
async fn a_saved_workflow_is_its_authors_and_is_not_run() {
    let site = Site::new();
    let runtime = site.serve();
    let item = item_with(&runtime, &[gate("old")]).await;
    let definition = json!({"id": "w", "steps": [agent("a", "ECHO <<a>>")]}).to_string();
    site.model
        .on("MAKE", [Answer::after_tools([Answer::tool("save_workflow", json!({"definition": definition}))], "ok")]);
    let author = runtime.create_user(&Actor::first(), "author", false).await.unwrap();
    item.set_member(&author.id, true).await.unwrap();
    say(&runtime.item(&author, &item.item().id).await.unwrap(), "MAKE").await;
    assert_eq!(read(&item, ".workflows/w.json").await.unwrap(), definition);
    assert!(item.runs(Page::default()).await.unwrap().is_empty());
    assert_eq!(item.list_files(".workflow/.saved", false).await.unwrap().len(), 1);

    item.set_member(&author.id, false).await.unwrap();
    assert!(run(&item).await.error.unwrap().contains("last edited this workflow"));
}

#[tokio::test]
async fn only_the_steps_that_loaded_a_skill_follow_its_text() {
    let site = Site::new();
    let skill = |body| site.put("apps/test/profiles/default/.skill/tone/SKILL.md", format!("# Tone\n{body}"));
    skill("Be plain.");
    let load = Answer::tool("load_skill", json!({"name": "tone"}));
    site.model.on("LOAD", [Answer::after_tools([load], json!({"text": "done"}))]);
    let item = item_with(&site.serve(), &[agent("a", "LOAD"), agent("b", "ECHO <<b>>")]).await;
    for (body, executed) in [("Be plain.", 2), ("Be plain.", 0), ("Be brief.", 1)] {
        skill(body);
        assert_eq!(run(&item).await.progress.steps_run, executed);
    }
    assert!(site.model.calls().pop().unwrap().results()[0].contains("Be brief."));
}

#[tokio::test]
async fn a_package_is_under_the_ceiling_and_chat_goes_on_without_one_that_is_down() {
    let site = Site::new();
    let packages = json!({"crm": {"command": "./missing", "tools": ["find", "erase"]}});
    site.put(PROFILE, json!({"packages": packages, "tools": ["crm__find"]}).to_string());
    let runtime = site.serve();
    let using = |tool| json!({"type": "agent", "prompt": "ECHO", "out": "a.md", "tools": [tool]});
    let above = item_with(&runtime, &[using("crm__erase")]).await;
    assert_eq!(refusal(above.start(Default::default()).await), Some(ErrorKind::Invalid));
    let item = item_with(&runtime, &[using("crm__find")]).await;
    assert!(run(&item).await.error.unwrap().contains("the tool package `crm` cannot start"));
    let seen = say(&item, "ECHO <<still here>>").await;
    assert!(
        seen.starts_with("(Some tools are left out: the tool package `crm`") && seen.contains("still here"),
        "{seen}"
    );
}
