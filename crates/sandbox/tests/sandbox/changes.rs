//! The tracer makes a command's changes for it, and they must come out as the kernel's own would.

use std::path::Path;
use std::process::Command;

use cairn_engine::Outcome;
use serde_json::json;

use crate::bench::in_each_mode;

fn unconfined(folder: &Path, script: &str) -> String {
    std::fs::create_dir_all(folder).unwrap();
    let output = Command::new("/bin/sh").args(["-c", script]).current_dir(folder).output().unwrap();
    String::from_utf8(output.stdout).unwrap()
}

#[test]
fn random_file_operations_give_what_they_give_outside() {
    let names = ["a", "b", "d", "e", "d/a", "d/e", "e/b", "d/../b", "./a", "d/", "l", "l/a"];
    let operations = [
        "echo N > X",
        "echo N >> X",
        "(set -C; echo N > X)",
        "mkdir X",
        "mkdir -p X",
        "rmdir X",
        "rm X",
        "rm -r X",
        "mv -T X Y",
        "mv X Y",
        "cp -a X copyN && mv -T copyN Y",
        "ln X Y",
        "ln -s d Y",
        "truncate -s 1 X",
        "chmod 750 X",
        "(umask 077; touch X)",
        "sed -i s/1/one/ X",
        "test -w X",
        "cat X",
    ];
    in_each_mode(|bench| {
        for seed in 0..4 {
            let mut random = fastrand::Rng::with_seed(seed);
            let mut script = format!("mkdir {seed}; cd {seed}\n");
            for number in 0..80 {
                let operation = random.choice(operations).unwrap().replace('N', &number.to_string());
                let (x, y) = (random.choice(names).unwrap(), random.choice(names).unwrap());
                let operation = operation.replace('X', x).replace('Y', y);
                script += &format!("{operation}; echo \"{operation}: $?\"\n");
            }
            script += "export LC_ALL=C; find . -printf '%p %y %m %n %l\\n' | sort; grep -r '' . | sort";
            let (inside, outside) = (bench.stdout(&script), unconfined(&bench.path("../outside"), &script));
            assert_eq!(inside.lines().zip(outside.lines()).find(|(inside, outside)| inside != outside), None);
            assert_eq!(inside, outside);
        }
    });
}

#[test]
fn an_archive_unpacks_with_its_modes_and_times() {
    in_each_mode(|bench| {
        let pack =
            "cd $TMPDIR; mkdir -p p/d; echo 1 > p/d/f; chmod 750 p/d/f; touch -d @86400 p/d/f; tar cf p.tar -C p .";
        let script = format!("({pack}); tar xpf $TMPDIR/p.tar && mv $TMPDIR/p.tar . && stat -c '%a %Y' d/f");
        assert_eq!(bench.stdout(&script), "750 86400\n");
    });
}

#[test]
fn a_command_that_fails_has_every_kind_of_change_undone() {
    in_each_mode(|bench| {
        let names = ["overwritten", "appended", "removed", "cut", "folder/moved"];
        for name in names {
            bench.write(name, name);
        }
        let script = "echo x > overwritten; echo x >> appended; rm removed; truncate -s 0 cut; mv folder elsewhere; \
            mkdir new; echo x > new/file; ln -s cut link; exit 1";
        let (outcome, _) = bench.run(json!({"steps": [{"type": "sandbox", "name": "s", "run": script}]}));
        assert!(matches!(outcome, Outcome::Failed(_)));
        assert_eq!(names.map(|name| bench.read(name)), names.map(|name| Some(name.to_owned())));
        assert!(["elsewhere", "new", "link"].iter().all(|name| bench.path(name).symlink_metadata().is_err()));
    });
}
