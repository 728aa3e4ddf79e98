//! A revise may reword and move the elements of a list that is keyed by position, and each keeps its effects.

use serde_json::{Value, json};

use crate::support::Folder;

/// For each position: the number of its entity, what was done to that, and whether its message went out.
fn receipts(folder: &Folder, journal: &str, count: usize) -> Value {
    let fields = |step: &str, key: usize| {
        let entry = folder.read(&format!(".workflow/{journal}/step_{step}/{key}.json"));
        serde_json::from_str::<Value>(&entry).unwrap()["result"]["fields"].take()
    };
    (0..count)
        .map(|key| json!([fields("make", key)["number"], fields("make", key)["action"], fields("tell", key)["sent"]]))
        .collect()
}

#[test]
fn a_revise_that_adds_and_rewords_elements_updates_their_own_entities() {
    let folder = Folder::new();
    let drafts = [json!({"rows": ["pump leaks", "fan"]}), json!({"rows": ["valve", "the pump leaks", "fan"]})];
    folder.model.on("DRAFT", drafts);
    folder.define(json!([
        {"type": "agent", "name": "draft", "prompt": "DRAFT {steps.review.feedback}", "outputs": {"rows": "list"}},
        {"type": "map", "over": "{steps.draft.rows}", "concurrency": 1, "do": [
            {"type": "capability", "name": "make", "call": "create_entity", "type_name": "issue", "args": {"about": "{item}"}},
            {"type": "capability", "name": "tell", "call": "send_notification", "args": {"body": "{item}"}},
        ]},
        {"type": "gate", "name": "review", "title": "Right?", "allow": ["approve", "revise"], "revise_to": "draft"},
    ]));
    folder.exits(3, &["run", "w"]);
    folder.exits(3, &["decide", "revise", "--input", "Add the valve"]);
    assert_eq!(
        receipts(&folder, "w", 3),
        json!([[3, "created", true], [1, "updated", false], [2, "unchanged", false]])
    );
}

#[test]
fn a_python_map_over_a_list_that_shifts_at_a_gate_overwrites_nothing() {
    let folder = Folder::new();
    let source = r#"
from cairn import human_gate

async def run(wf, inputs):
    async def one(row):
        await wf.create_entity(type_name="issue", args=row, name="make")
        await wf.send_notification(args={"body": row["about"]}, name="tell")

    await wf.map(one, inputs["rows"], concurrency=1)
    await human_gate(wf, phase="review", title="Right?")
"#;
    folder.write("flow.py", source);
    for rows in [json!([{"about": "pump"}]), json!([{"about": "valve"}, {"about": "pump"}])] {
        folder.write("uploads/input.json", json!({"rows": rows}).to_string());
        folder.exits(3, &["run", "flow.py"]);
    }
    assert_eq!(receipts(&folder, "flow", 2), json!([[2, "created", true], [1, "unchanged", false]]));
}
