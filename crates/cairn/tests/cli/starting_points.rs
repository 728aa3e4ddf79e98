use cairn_testkit::Answer;
use serde_json::json;

use crate::support::{Folder, assert_holds, texts};

#[test]
fn every_recipe_runs_as_it_is_made() {
    for (recipe, product) in [
        ("minimal", "checklist.md"),
        ("review-commit", "published/announcement.md"),
        ("batch", "summaries/uploads/pump-failure.md.md"),
    ] {
        let folder = Folder::new();
        let made = folder.exits(0, &["new", "mine", "--recipe", recipe]);
        folder.exits(0, &["check", "--strict"]);
        if folder.paste(&made, "run mine").code == 3 {
            folder.exits(0, &["decide", "approve"]);
        }
        assert!(!folder.read(product).is_empty());
    }
}

#[test]
fn new_overwrites_nothing_unasked_and_stays_in_its_folder() {
    let folder = Folder::new();
    for (name, command) in [("mine", &["new", "mine"][..]), ("intake", &["new", "--template", "intake"])] {
        let path = format!(".workflows/{name}.json");
        folder.write(&path, "my work");
        assert_holds(&folder.exits(1, command).err, &["--force"]);
        assert_eq!(folder.read(&path), "my work");
        folder.exits(0, &[command, &["--force"]].concat());
        folder.exits(0, &["check", name]);
    }
    folder.exits(2, &["new", "../outside"]);
    assert_holds(&folder.exits(2, &["new", "--template", "ghost"]).err, &["weekly-report"]);
}

#[test]
fn every_template_passes_a_strict_check() {
    let folder = Folder::new();
    for name in texts(&folder.json(0, &["new"])["templates"], "name") {
        folder.exits(0, &["new", "--template", &name]);
    }
    assert_holds(&folder.exits(0, &["check", "--strict"]).out, &["4 workflows: no problems"]);
}

#[test]
fn an_operators_templates_are_listed_with_their_problems() {
    let folder = Folder::new();
    folder.write("ours/fine.json", json!({"steps": [{"type": "gate"}]}).to_string());
    folder.write(
        "ours/online/workflow.json",
        json!({"steps": [{"type": "sandbox", "run": "true", "network": true}]}).to_string(),
    );
    assert_holds(&folder.exits(0, &["new", "--templates", "ours"]).out, &["fine", "online", "Cannot run here"]);
    folder.exits(0, &["new", "--templates", "ours", "--template", "fine"]);
    assert_holds(&folder.exits(2, &["new", "--templates", "ours", "--template", "online"]).err, &["network"]);
}

#[test]
fn the_weekly_report_is_revised_and_named_for_its_week() {
    let folder = Folder::new();
    folder.model.on("Summarise", [json!({"summary": "Yield fell."})]);
    folder.model.on("bullet", ["first draft", "second draft"]);
    folder.write("uploads/note.md", "Yield fell from 96% to 93%.");
    folder.exits(0, &["new", "--template", "weekly-report"]);
    assert_holds(&folder.exits(3, &["run"]).out, &["│ first draft", "decide revise --input"]);
    folder.exits(3, &["decide", "revise", "--input", "be brief"]);
    assert_holds(&folder.model.calls().last().unwrap().text(), &["Yield fell.", "be brief"]);
    folder.exits(0, &["decide", "approve"]);
    let name = std::fs::read_dir(folder.path("reports")).unwrap().next().unwrap().unwrap().file_name();
    assert_holds(name.to_str().unwrap(), &["-W"]);
    assert_eq!(folder.read(&format!("reports/{}", name.display())), "second draft");
}

#[test]
fn an_image_becomes_a_document_and_a_card_that_links_it() {
    let folder = Folder::new();
    let fields = json!({"title": "Pad", "keys": ["PN-4471"], "summary": "A label."});
    let look = Answer::tool("read_image", json!({"path": "uploads/label.GIF"}));
    folder.model.on("read_image", [look, "The label says PN-4471.".into(), fields.into()]);
    let one_pixel = b"GIF89a\x01\0\x01\0\x80\0\0\0\0\0\xff\xff\xff,\0\0\0\0\x01\0\x01\0\0\x02\x02D\x01\0;";
    folder.write("uploads/label.GIF", one_pixel);
    folder.write("uploads/not-an-image.md", "text");
    folder.exits(0, &["kb", "create", "images"]);
    folder.exits(0, &["new", "--template", "image-to-knowledge"]);
    folder.exits(3, &["run"]);
    assert_eq!(folder.model.calls()[1].images().len(), 1);
    folder.exits(0, &["decide", "approve"]);
    let hit = &folder.json(0, &["kb", "search", "images", "label"])["hits"][0];
    assert_eq!(folder.json(0, &["kb", "cards", "images"])["cards"][0]["reference_doc_ids"], json!([hit["doc_id"]]));
}

#[test]
fn a_long_document_is_digested_in_parts_and_an_edit_redoes_few() {
    let folder = Folder::new();
    folder.model.on("Summarise", [json!({"summary": "A part."})]);
    folder.model.on("summaries", ["The whole."]);
    let text: String = (0..1000).map(|number| format!("Paragraph number {number} of a long document.\n\n")).collect();
    folder.write("uploads/long.md", &text);
    folder.exits(0, &["new", "--template", "long-digest"]);
    folder.exits(0, &["run"]);
    let sent: String = folder.model.calls().iter().map(|call| call.text()).collect();
    assert!(text.lines().all(|line| sent.contains(line)));
    assert!(folder.model.asked("Summarise").len() > 3);
    assert_eq!(folder.read("digest.md"), "The whole.");

    folder.write("uploads/long.md", text + "One more line.");
    folder.exits(0, &["run"]);
    assert_eq!(folder.model.asked("Summarise").len(), 1);
}
