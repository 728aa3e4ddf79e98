//! Workflows written in Python, in a folder.

use serde_json::json;

use crate::support::{Folder, assert_holds};

#[test]
fn every_recipe_checks_and_runs() {
    for (recipe, product) in
        [("minimal", "checklist.md"), ("review-commit", "published/announcement.md"), ("batch", "summaries")]
    {
        let folder = Folder::new();
        ["checklist", "Announce", "Summarise"].into_iter().for_each(|marker| folder.model.on(marker, ["text"]));
        let made = folder.exits(0, &["new", "mine", "--python", "--recipe", recipe]);
        assert_eq!(folder.json(0, &["check", "mine/run.py", "--strict"]), json!({"problems": []}));
        if folder.paste(&made, "run mine/run.py").code == 3 {
            folder.exits(0, &["decide", "approve"]);
        }
        assert!(folder.path(product).exists() && folder.path(".workflow/mine").exists(), "{recipe}");
        assert_holds(&folder.exits(1, &["new", "mine", "--python"]).err, &["mine/run.py"]);
    }
}

#[test]
fn a_lone_file_runs_and_imports_nothing_beside_it() {
    let folder = Folder::new();
    folder.write("json.py", "raise SystemExit");
    folder.write("flow.py", "import json\nasync def run(wf, inputs):\n    return wf.config\n");
    folder.write("flow.manifest.json", r#"{"config": {"n": 1}}"#);
    assert_eq!(folder.json(0, &["run", "flow.py"])["result"], json!({"n": 1}));
}

#[test]
fn a_profiles_script_is_checked_against_its_manifest() {
    let folder = Folder::new();
    folder.write("p/_profile.json", r#"{"workflow": {"phases": [{"id": "draft"}]}}"#);
    folder.write("p/helper.py", "");
    folder.write("p/run.py", "import helper\nasync def run(wf, inputs):\n    await wf.step(print, phase='drat')\n");
    let problem = &folder.json(2, &["check", "p/run.py"])["problems"][0];
    assert_eq!((&problem["line"], &problem["column"]), (&json!(3), &json!(32)));
    assert_holds(problem["message"].as_str().unwrap(), &["did you mean `draft`"]);
}
