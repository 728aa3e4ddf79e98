//! A revise may reword and move the elements of a list that is keyed by position, and each keeps its effects.

use serde_json::{Value, json};

use crate::support::{Folder, assert_holds};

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

/// A folder whose run waits at a gate, after a revise for each draft but the first.
fn revised(drafts: &[&[&str]]) -> Folder {
    let folder = Folder::new();
    folder.model.on("DRAFT", drafts.iter().map(|rows| json!({"rows": rows})));
    folder.define(json!([
        {"type": "agent", "name": "draft", "prompt": "DRAFT {steps.review.feedback}", "outputs": {"rows": "list"}},
        {"type": "map", "over": "{steps.draft.rows}", "concurrency": 1, "do": [
            {"type": "capability", "name": "make", "call": "create_entity", "type_name": "issue", "args": {"about": "{item}"}},
            {"type": "capability", "name": "tell", "call": "send_notification", "args": {"body": "{item}"}},
        ]},
        {"type": "gate", "name": "review", "title": "Right?", "allow": ["approve", "revise"], "revise_to": "draft"},
    ]));
    folder.exits(3, &["run", "w"]);
    for _ in 1..drafts.len() {
        folder.exits(3, &["decide", "revise", "--input", "Again"]);
    }
    folder
}

#[test]
fn a_revise_that_adds_moves_and_rewords_elements_updates_their_own_entities() {
    let folder = revised(&[&["pump leaks", "fan"], &["valve", "fan", "the pump leaks"]]);
    assert_eq!(receipts(&folder, "w", 3), json!([[3, "created", true], [2, "created", true], [1, "updated", false]]));
}

#[test]
fn an_element_that_one_revise_dropped_is_not_taken_over_in_the_next() {
    let folder = revised(&[&["pump", "fan"], &["pump"], &["pump", "valve"]]);
    assert_eq!(receipts(&folder, "w", 2), json!([[1, "created", true], [3, "created", true]]));
}

#[test]
fn with_create_new_equal_elements_keep_their_own_entities_when_the_list_shifts() {
    let folder = Folder::new();
    let make = json!({"type": "capability", "name": "make", "call": "create_entity", "type_name": "issue",
        "args": {"severity": "high"}, "on_duplicate": "create_new"});
    let tell = json!({"type": "capability", "name": "tell", "call": "send_notification", "args": {"body": "{item}"}});
    folder.define(json!([
        {"type": "map", "over": "{inputs.rows}", "concurrency": 1, "do": [make, tell]},
        {"type": "gate", "title": "Right?"},
    ]));
    for rows in [json!(["pump"]), json!(["valve", "pump"])] {
        folder.write("uploads/input.json", json!({"rows": rows}).to_string());
        folder.exits(3, &["run", "w"]);
    }
    assert_eq!(receipts(&folder, "w", 2), json!([[2, "created", true], [1, "unchanged", false]]));
}

#[test]
fn an_item_that_changes_only_where_no_effect_looks_keeps_its_entity() {
    let folder = Folder::new();
    let make = json!({"type": "capability", "name": "make", "call": "create_entity", "type_name": "issue",
        "args": {"about": "{item.about}"}, "on_duplicate": "create_new"});
    folder.define(json!([{"type": "map", "over": "{inputs.rows}", "do": [make]}, {"type": "gate", "title": "Right?"}]));
    for seen in [1, 2] {
        folder.write("uploads/input.json", json!({"rows": [{"about": "pump", "seen": seen}]}).to_string());
        folder.exits(3, &["run", "w"]);
        assert_holds(&folder.read(".workflow/w/step_make/0.json"), &[r#""number": 1"#]);
    }
}

#[test]
fn a_python_map_over_a_list_that_shifts_at_a_gate_overwrites_nothing() {
    let source = r#"
from cairn import human_gate

class Row:
    def __init__(self, fields):
        self.fields = fields

    def __getitem__(self, name):
        return self.fields[name]

async def run(wf, inputs):
    async def one(row):
        await wf.create_entity(type_name="issue", args={"about": row["about"]}, name="make")
        await wf.send_notification(args={"body": row["about"]}, name="tell")

    await wf.map(one, map(KIND, inputs["rows"]), concurrency=1)
    await human_gate(wf, phase="review", title="Right?")
"#;
    for kind in ["dict", "Row"] {
        let folder = Folder::new();
        folder.write("flow.py", source.replace("KIND", kind));
        for rows in [json!([{"about": "pump"}]), json!([{"about": "valve"}, {"about": "pump"}])] {
            folder.write("uploads/input.json", json!({"rows": rows}).to_string());
            folder.exits(3, &["run", "flow.py"]);
        }
        assert_eq!(receipts(&folder, "flow", 2), json!([[2, "created", true], [1, "unchanged", false]]), "{kind}");
    }
}
