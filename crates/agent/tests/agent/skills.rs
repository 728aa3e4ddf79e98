use std::collections::BTreeMap;
use std::sync::Arc;

use async_trait::async_trait;
use cairn_agent::{Skills, WorkflowShelf, equip_for_authoring};
use cairn_engine::StepError;
use cairn_language::Environment;
use cairn_workspace::{Workspace, WorkspacePath};
use parking_lot::Mutex;
use serde_json::json;
use tempfile::TempDir;

use crate::support::Fixture;

fn profile(files: &[(&str, &[u8])]) -> (TempDir, Arc<Workspace>) {
    let folder = TempDir::new().unwrap();
    let profile = Workspace::open(folder.path()).unwrap();
    files.iter().for_each(|(path, bytes)| profile.write(&WorkspacePath::new(path).unwrap(), bytes).unwrap());
    (folder, Arc::new(profile))
}

#[tokio::test]
async fn a_skill_is_listed_in_the_prompt_and_loaded_only_on_demand() {
    let (_folder, profile) = profile(&[
        (".skill/tone/SKILL.md", b"\xef\xbb\xbf---\r\ndescription: >\r\n  House\r\n  style\r\n---\r\nBe plain.\r\n"),
        (".skill/tone/words.md", b"Say use."),
        (".skill/units/SKILL.md", b"\n# Metric units\nNever inches."),
        (".skill/.DS_Store", b"\0"),
        ("_profile.json", b"private"),
    ]);
    let fixture = Fixture::with(|settings| {
        settings.ceiling = Some(Vec::new());
        Skills::of_profile(&profile).unwrap().equip(settings);
    });
    assert!(fixture.tool("load_skill", json!({"name": "tone"})).await.contains("Be plain."));
    let first = fixture.model.calls()[0].body.to_string();
    assert!(first.contains(r"- tone: House style\n- units: Metric units") && !first.contains("Be plain"), "{first}");
    assert_eq!(fixture.tool("load_skill", json!({"name": "tone", "file": "words.md"})).await, "Say use.");
    assert!(fixture.tool("load_skill", json!({"name": "tune"})).await.contains("choose from: tone, units"));
    let outside = fixture.tool("load_skill", json!({"name": "tone", "file": "../../_profile.json"})).await;
    assert!(outside.starts_with("Error:"), "{outside}");
}

#[test]
fn a_broken_skill_is_named() {
    let (_folder, profile) = profile(&[(".skill/tone/SKILL.md", b"---\ndescription: [\n---\n")]);
    let error = Skills::of_profile(&profile).err().unwrap().to_string();
    assert!(error.contains(".skill/tone/SKILL.md") && error.contains("YAML"), "{error}");
}

#[derive(Default)]
struct Shelf(Mutex<BTreeMap<String, String>>);

#[async_trait]
impl WorkflowShelf for Shelf {
    async fn put(&self, id: &str, source: &str) -> Result<String, StepError> {
        self.0.lock().insert(id.into(), source.into());
        Ok(id.into())
    }
}

fn author(shelf: &Arc<Shelf>, ceiling: &[&str]) -> Fixture {
    Fixture::with(|settings| {
        settings.ceiling = Some(ceiling.iter().map(ToString::to_string).collect());
        let environment = Environment { tools: vec!["read_file".into()], trusted: true, ..Environment::new("w") };
        let mut skills = Skills::default();
        equip_for_authoring(settings, &mut skills, environment, shelf.clone());
        skills.equip(settings);
    })
}

#[tokio::test]
async fn save_workflow_hands_back_every_problem_and_saves_only_what_is_valid() {
    let shelf = Arc::default();
    let fixture = author(&shelf, &["save_workflow"]);
    let step = |tool| json!({"type": "agent", "prompt": "x", "out": "a.md", "tools": [tool]});
    let network = json!({"type": "sandbox", "run": "true", "network": true});
    let call = json!({"type": "capability", "call": "call_tool", "tool": "a__b"});
    let bad = json!({"id": "w", "steps": [step("write_file"), network, call]});
    let told = fixture.tool("save_workflow", json!({"definition": bad.to_string()})).await;
    assert!(["`write_file`", "`network`", "`call_tool`"].iter().all(|part| told.contains(part)), "{told}");
    let told = fixture.tool("save_workflow", json!({"definition": {"steps": [step("read_file")]}})).await;
    assert!(told.contains("needs an `id`"), "{told}");
    assert!(shelf.0.lock().is_empty());

    let good = json!({"id": "w", "steps": [step("read_file")]}).to_string();
    fixture.tool("save_workflow", json!({"definition": good})).await;
    assert_eq!(shelf.0.lock()["w"], good);
}

#[tokio::test]
async fn the_authoring_skill_comes_with_the_tool_and_names_only_what_is_allowed() {
    assert_eq!(author(&Arc::default(), &["read_file"]).assistant.tool_names(), ["read_file"]);
    let skill =
        author(&Arc::default(), &["save_workflow"]).tool("load_skill", json!({"name": "author-workflow"})).await;
    assert!(skill.contains("Produce, review, commit") && skill.contains("| `read_file`"), "{skill}");
    assert!(!skill.contains("| `write_file`") && !skill.contains("call_tool"), "{skill}");
}
