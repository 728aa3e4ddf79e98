use std::io::Write as _;

use cairn_workspace::{History, State, Status, Write, Writer};

use crate::{path, workspace};

fn rewrite(history: &mut History, version: u8) {
    history.record(Write {
        id: history.next_id(),
        path: path("log.md"),
        by: Writer { workflow: "w".into(), step: "note".into(), key: "main".into() },
        run: "run".into(),
        occasion: "occasion".into(),
        before: State::of(&[version]),
        after: Some(State::of(&[version + 1])),
        status: Status::Kept,
    });
}

#[test]
fn a_torn_line_loses_only_itself() {
    let (_outside, workspace) = workspace(&[]);
    for version in 0..2 {
        let mut history = History::load(&workspace).unwrap();
        rewrite(&mut history, version);
        history.flush(&workspace).unwrap();
        workspace.append(&path(".workflow/.history.jsonl")).unwrap().write_all(b"{\"id\":9").unwrap();
    }
    assert_eq!(History::load(&workspace).unwrap().of(&path("log.md")).len(), 2);
}

#[test]
fn a_file_rewritten_for_ever_keeps_a_short_history_that_reaches_its_origin() {
    let (_outside, workspace) = workspace(&[]);
    for version in 0..200 {
        let mut history = History::load(&workspace).unwrap();
        rewrite(&mut history, version);
        history.close(&workspace).unwrap();
    }
    let history = History::load(&workspace).unwrap();
    let writes = history.of(&path("log.md"));
    assert!(writes.len() < 8);
    assert_eq!(writes[0].before, State::of(&[0]));
    assert!(writes.windows(2).all(|pair| pair[0].after == Some(pair[1].before)));
    assert!(workspace.read(&path(".workflow/.history.jsonl")).unwrap().len() < 40_000);
}
