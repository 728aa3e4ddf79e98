//! A command runs again when something that it used has changed, and only then.

use std::fs;
use std::os::unix::fs::symlink;

use serde_json::json;

use crate::bench::in_each_mode;

#[test]
fn a_file_is_a_dependency_however_it_is_reached() {
    in_each_mode(|bench| {
        bench.write("data/inner/other", "");
        symlink("data/inner", bench.path("link")).unwrap();
        let scripts = [
            "cat data/a",
            "cd data/inner && cat ../a",
            "cat \"$PWD/data/a\"",
            "cat /usr/../$PWD/data/a",
            "cat link/../a",
            "cat /proc/self/cwd/data/a",
            "exec 3< data; cat /dev/fd/3/a",
            "ln -s \"$PWD/data\" $TMPDIR/way; cat $TMPDIR/way/a",
            "setsid sh -c 'cat data/a'",
            "stat -c %s data/a",
            "python3 -I -c \"import os; os.open('a', 0, dir_fd=os.open('data', 0))\"",
        ];
        for script in scripts {
            bench.write("data/a", "1");
            assert!(bench.executes(script));
            bench.write("data/unrelated", script);
            assert!(!bench.executes(script), "{script}");
            bench.write("data/a", "22");
            assert!(bench.executes(script), "{script}");
        }
    });
}

#[test]
fn what_was_listed_or_found_missing_is_a_dependency() {
    in_each_mode(|bench| {
        bench.write("data/a", "1");
        for (script, created) in [("cat data/*", "data/b"), ("cat no/such || true", "no/such"), ("rm -f old", "old")] {
            assert!(bench.executes(script));
            assert!(!bench.executes(script), "{script}");
            bench.write(created, "2");
            assert!(bench.executes(script), "{script}");
        }
    });
}

#[test]
fn a_link_that_is_turned_elsewhere_is_a_change() {
    in_each_mode(|bench| {
        for month in ["may", "june"] {
            bench.write(&format!("{month}/total"), month);
        }
        symlink("may", bench.path("latest")).unwrap();
        assert!(bench.executes("cp latest/total out"));
        fs::remove_file(bench.path("latest")).unwrap();
        symlink("june", bench.path("latest")).unwrap();
        assert!(bench.executes("cp latest/total out"));
        assert_eq!(bench.read("out").unwrap(), "june");
    });
}

#[test]
fn python_depends_on_its_script_modules_and_data_but_not_on_bytecode() {
    in_each_mode(|bench| {
        bench.write("code/analyze.py", "import helper\nprint(helper.N, open('a.csv').read())");
        bench.write("code/helper.py", "N = 1");
        bench.write("a.csv", "1");
        let script = "python3 code/analyze.py";
        assert!(bench.executes(script));
        bench.stdout("python3 -m compileall code");
        assert!(bench.path("code/__pycache__").is_dir());
        assert!(!bench.executes(script));
        bench.write("a.csv", "2");
        assert!(bench.executes(script));
        // That run took the module from its bytecode, and never opened the source.
        bench.write("code/helper.py", "N = 2");
        assert!(bench.executes(script));
        fs::remove_dir_all(bench.path("code/__pycache__")).unwrap();
        assert!(!bench.executes(script));
    });
}

#[test]
fn a_new_file_beside_a_python_script_counts_only_if_the_script_would_find_it() {
    in_each_mode(|bench| {
        bench.write("analyze.py", "import colorsys");
        assert!(bench.executes("python3 analyze.py"));
        bench.write("notes.txt", "");
        assert!(!bench.executes("python3 analyze.py"));
        bench.write("colorsys.py", "");
        assert!(bench.executes("python3 analyze.py"));
        bench.write("analyze.py", "import os; os.listdir(os.getcwd())");
        assert!(bench.executes("python3 analyze.py"));
        bench.write("more.txt", "");
        assert!(bench.executes("python3 analyze.py"));
    });
}

#[test]
fn a_search_of_the_whole_workspace_does_not_meet_the_journal() {
    in_each_mode(|bench| {
        bench.write(".workflow/other/entry.json", "needle");
        bench.write("a", "needle");
        assert_eq!(bench.stdout("grep -rl needle ."), "./a\n");
        assert!(bench.executes("grep -rl needle ."));
        assert!(!bench.executes("grep -rl needle ."));
    });
}

#[test]
fn a_product_that_was_deleted_is_made_again() {
    in_each_mode(|bench| {
        let script = "mkdir -p draft && echo hi > draft/made && mv draft final";
        assert!(bench.executes(script));
        assert!(!bench.executes(script));
        fs::remove_dir_all(bench.path("final")).unwrap();
        assert!(bench.executes(script));
        assert_eq!(bench.read("final/made").unwrap(), "hi\n");
    });
}

#[test]
fn parallel_commands_are_traced_apart() {
    in_each_mode(|bench| {
        for name in ["a", "b", "c", "d", "e", "f"] {
            bench.write(&format!("in/{name}"), name);
        }
        let step = json!({"type": "sandbox", "name": "s", "run": "mkdir -p out/in; cp {item} out/{item}"});
        let definition = json!({"steps": [{"type": "map", "over": "in/*", "do": [step]}]});
        assert_eq!(bench.run(definition.clone()).1.len(), 6);
        bench.write("in/c", "changed");
        assert_eq!(bench.run(definition).1, ["in/c"]);
    });
}

#[test]
fn node_scripts_are_read_only_dependencies() {
    in_each_mode(|bench| {
        bench.write("../profile/nodes/job.sh", "echo 1");
        bench.write("../profile/_prompt.md", "not for commands");
        bench.settings.nodes = Some(bench.path("../profile/nodes"));
        let script = "sh \"$CAIRN_NODES/job.sh\"";
        assert!(bench.executes(script));
        bench.write("../profile/nodes/other.sh", "");
        assert!(!bench.executes(script));
        bench.write("../profile/nodes/job.sh", "echo 2");
        assert!(bench.executes(script));
        bench.stderr("echo x > $CAIRN_NODES/job.sh || chmod 777 $CAIRN_NODES/job.sh || cat $CAIRN_NODES/../_prompt.md");
    });
}
