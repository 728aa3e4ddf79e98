use serde_json::json;

use crate::support::Fixture;

#[tokio::test]
async fn files_are_written_moved_listed_and_deleted() {
    let fixture = Fixture::new();
    fixture.write(".env", "secret");
    fixture.tool("write_file", json!({"path": "in/a.md", "content": "第一版\n"})).await;
    fixture.tool("move_file", json!({"path": "in/a.md", "to": "done/b.md"})).await;
    assert_eq!(fixture.tool("read_file", json!({"path": "done/b.md"})).await, "第一版\n");
    for root in [json!({}), json!({"path": "."}), json!({"path": ""}), json!({"path": "/"})] {
        assert_eq!(fixture.tool("list_files", root).await, "done/\nin/\n");
    }
    assert_eq!(fixture.tool("list_files", json!({"path": "done/"})).await, "done/b.md\n");
    fixture.tool("delete_file", json!({"path": "done/b.md"})).await;
    assert_eq!(fixture.tool("read_file", json!({"path": "done/b.md"})).await, "Error: `done/b.md` does not exist");
}

#[cfg(unix)]
#[tokio::test]
async fn no_tool_leaves_the_workspace_or_changes_what_is_protected() {
    let fixture = Fixture::new();
    fixture.write("../outside.txt", "not yours");
    fixture.write("mine.txt", "mine");
    std::os::unix::fs::symlink("../outside.txt", fixture.root.join("link.txt")).unwrap();
    let absolute = fixture.root.with_file_name("outside.txt");
    for path in ["../outside.txt", "link.txt", absolute.to_str().unwrap()] {
        for (tool, arguments) in [
            ("read_file", json!({"path": path})),
            ("search_files", json!({"path": path, "query": "yours"})),
            ("write_file", json!({"path": path, "content": "x"})),
            ("edit_file", json!({"path": path, "old": "not", "new": "now"})),
        ] {
            let result = fixture.tool(tool, arguments).await;
            assert!(result.starts_with("Error: "), "{tool} {path}: {result}");
        }
    }
    assert_eq!(fixture.tool("search_files", json!({"query": "yours"})).await, "[No line matches.]\n");
    assert_eq!(fixture.read("../outside.txt").unwrap(), "not yours");
    for path in [".workflow/w/step_a/decision.json", ".workflows/x.json", ".git/config"] {
        assert!(fixture.tool("write_file", json!({"path": path, "content": "x"})).await.contains("protected"));
        assert!(fixture.tool("move_file", json!({"path": "mine.txt", "to": path})).await.contains("protected"));
        assert_eq!(fixture.read(path), None);
    }
}

#[tokio::test]
async fn the_pages_of_a_long_file_add_up_to_it() {
    let (fixture, mut random) = (Fixture::new(), fastrand::Rng::with_seed(7));
    for letters in [&['a', '字', '🙂', '\n'][..], &['字']] {
        let text: String = (0..60_000).map(|_| *random.choice(letters).unwrap()).collect();
        fixture.write("long.txt", &text);
        let (mut whole, mut offset) = (String::new(), 0);
        loop {
            let page = fixture.tool("read_file", json!({"path": "long.txt", "offset": offset})).await;
            let Some((shown, notice)) = page.split_once("\n[This page") else {
                whole += &page;
                break;
            };
            whole += shown;
            offset = notice.rsplit(' ').next().unwrap().trim_end_matches(".]").parse().unwrap();
        }
        assert!(offset > 0 && whole == text);
    }
    assert!(fixture.tool("read_file", json!({"path": "long.txt", "offset": u32::MAX})).await.contains("past the end"));
}

#[tokio::test]
async fn an_edit_replaces_one_passage_and_keeps_how_the_file_was_saved() {
    let fixture = Fixture::new();
    fixture.write("a.csv", "\u{feff}a,1\r\nb,2\r\naaa\r\n");
    let edit = |old, new| fixture.tool("edit_file", json!({"path": "a.csv", "old": old, "new": new}));
    assert!(edit("c,3", "").await.contains("is not in the file"));
    for ambiguous in [",", "aa", ""] {
        assert!(edit(ambiguous, "").await.contains("more than once"));
    }
    edit("1\nb", "9\nc").await;
    assert_eq!(fixture.read("a.csv").unwrap(), "\u{feff}a,9\r\nc,2\r\naaa\r\n");
}

#[tokio::test]
async fn a_search_finds_text_in_any_case_and_says_what_it_passed_over() {
    let fixture = Fixture::new();
    fixture.write("notes/a.md", "one\nThe PUMP (a.*) leaks\n");
    fixture.write("notes/deep/b.md", format!("{}pump (a.*){}", "字".repeat(5000), "字".repeat(5000)));
    fixture.write("notes/c.bin", [0, 159, 146, 150]);
    fixture.write(".env", "pump (a.*)");
    let found = fixture.tool("search_files", json!({"query": "Pump (a.*)"})).await;
    assert!(found.starts_with("notes/a.md:2: The PUMP (a.*) leaks\nnotes/deep/b.md:1: 字"), "{found}");
    assert!(found.len() < 600 && found.ends_with("readable text: 1.]\n") && !found.contains(".env"), "{found}");
    let in_one_file = fixture.tool("search_files", json!({"query": "one", "path": "notes/a.md"})).await;
    assert_eq!(in_one_file, "notes/a.md:1: one\n");

    fixture.write("many.txt", "again\n".repeat(20_000));
    assert!(
        fixture.tool("search_files", json!({"query": "again"})).await.ends_with("Narrow the query or the folder.]")
    );
}
