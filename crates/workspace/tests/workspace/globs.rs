use cairn_workspace::Glob;

use crate::{path, workspace};

const FILES: &[&str] =
    &["a.md", "in/b.md", "in/a.txt", "in/deep/c.md", "in/.hidden", "in/~$b.docx", "in/Thumbs.db", "in/[1]/*.md"];

#[test]
fn patterns_find_sorted_files_and_pass_over_litter() {
    let (_outside, workspace) = workspace(FILES);
    let cases: &[(&str, &[&str])] = &[
        ("*.md", &["a.md"]),
        ("in/*", &["in/a.txt", "in/b.md"]),
        ("in/*.{md,txt}", &["in/a.txt", "in/b.md"]),
        ("**/*.md", &["a.md", "in/[1]/*.md", "in/b.md", "in/deep/c.md"]),
        ("in/.*", &["in/.hidden"]),
        ("in/b.md", &["in/b.md"]),
        ("nowhere/*", &[]),
        (&format!("{}/*", Glob::escape("in/[1]")), &["in/[1]/*.md"]),
    ];
    for (pattern, expected) in cases {
        let glob = Glob::new(pattern).unwrap();
        let expected: Vec<_> = expected.iter().map(|name| path(name)).collect();
        assert_eq!(glob.find(&workspace).unwrap(), expected, "{pattern}");
        for name in FILES {
            assert_eq!(glob.matches(&path(name)), expected.contains(&path(name)), "{pattern} on {name}");
        }
    }
}
