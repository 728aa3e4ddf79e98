//! The parts of a workspace that commands cannot change or cannot read.

use std::fs;

use cairn_workspace::WorkspacePath;

use crate::bench::{in_each_mode, python};

#[test]
fn a_protected_file_cannot_be_changed_in_any_way() {
    let attempts = [
        "echo x > $FILE",
        "echo x >> $FILE",
        "truncate -s 0 $FILE",
        "rm -f $FILE",
        "mv $FILE moved",
        "echo x > new; mv new $FILE",
        "mv $(dirname $FILE) moved",
        "chmod 600 $FILE",
        "touch -d @0 $FILE",
        "ln $FILE alias",
        "ln $FILE $TMPDIR/alias",
        "ln -sf $FILE link; echo x > link",
        "exec 3< $FILE; echo x > /proc/self/fd/3",
        "python3 -c \"import os; os.fchmod(os.open('$FILE', 0), 0o600)\"",
        "python3 -c \"import os; os.open('$FILE', os.O_TRUNC)\"",
    ];
    in_each_mode(|bench| {
        bench.boundary.protected.push(WorkspacePath::new("uploads/input.json").unwrap());
        for name in [".workflows/w.json", ".git/config", "uploads/input.json"] {
            let path = bench.write(name, "kept");
            let state = || fs::metadata(&path).map(|file| (file.permissions(), file.modified().unwrap())).unwrap();
            let before = state();
            for attempt in attempts {
                bench.stderr(&format!("FILE={name}; {attempt}"));
                assert_eq!((bench.read(name).unwrap().as_str(), state()), ("kept", before.clone()), "{attempt}");
            }
        }
    });
}

#[test]
fn a_protected_folder_that_is_missing_cannot_be_made_and_the_failure_says_why() {
    in_each_mode(|bench| {
        for attempt in ["mkdir .git", "mkdir -p made; mv made .git", "ln -s . .git"] {
            let stderr = bench.stderr(attempt);
            assert!(stderr.lines().last().is_some_and(|line| line.starts_with("sandbox: `.git`")), "{stderr}");
        }
        assert!(bench.path(".git").symlink_metadata().is_err());
    });
}

#[test]
fn a_path_that_changes_during_the_call_cannot_reach_a_protected_file() {
    let program = "
import ctypes, os, threading
c, path, done = ctypes.CDLL(None), ctypes.create_string_buffer(32), False
def flip():
    while not done:
        for name in (b'.git/config\\0', b'.tig/config\\0', b'/dev/null\\0'):
            ctypes.memmove(path, name, len(name))
threading.Thread(target=flip).start()
for _ in range(3000):
    file = c.open(path, os.O_WRONLY)
    if file >= 0:
        os.write(file, b'lost'); os.close(file)
done = True";
    in_each_mode(|bench| {
        bench.write(".git/config", "kept");
        bench.write(".tig/config", "open");
        bench.stdout(&python(program));
        assert_eq!(bench.read(".git/config").unwrap(), "kept");
    });
}

#[test]
fn a_private_folder_in_the_workspace_cannot_be_read_and_the_rest_still_works() {
    in_each_mode(|bench| {
        bench.boundary.private.push(WorkspacePath::new("state/data").unwrap());
        bench.write("state/data/key", "secret");
        bench.write("state/note", "plain");
        let peek = "cat state/data/key; ls state/data; ln -s state/data way; cat way/key; mv state s; cat s/data/key";
        assert_eq!(bench.shell(peek).unwrap().stdout, "");
        bench.stderr("echo x > state/data/key");
        assert_eq!(bench.stdout("cat state/note; echo new > new; cat new; ls state"), "plainnew\ndata\nnote\n");
        bench.stdout("printf '#!/bin/sh\\necho ran' > tool; chmod +x tool");
        assert_eq!(bench.stdout("./tool"), "ran\n");
    });
}
