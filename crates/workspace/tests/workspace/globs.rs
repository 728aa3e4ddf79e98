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

#[test]
fn wildcards_match_characters_and_stay_within_a_name() {
    let cases = [
        ("報告?.md", "報告一.md", "報告一二.md"),
        ("報告???.md", "報告一二三.md", "報告一.md"),
        ("[à-ï].md", "é.md", "ü.md"),
        ("[!一].md", "二.md", "一.md"),
        ("[]a-]", "-", "b"),
        ("a?b", "a-b", "a/b"),
        ("*a*a", "banana", "ba/na"),
        ("a**b", "axb", "a/b"),
        ("in/**", "in/a/b", "in"),
        ("in/**/b", "in/b", "in/ab"),
        ("*.{md,t{xt,ex}}", "a.tex", "a.t"),
    ];
    for (pattern, hit, miss) in cases {
        let glob = Glob::new(pattern).unwrap();
        assert!(glob.matches(&path(hit)) && !glob.matches(&path(miss)), "{pattern}");
    }
    for broken in ["[a", "[z-a]", "{a,b", "*}", "{".repeat(8000).as_str()] {
        assert!(Glob::new(broken).is_err(), "{broken}");
    }
}
