//! What commands are given beyond the system's programs.

use std::fs::{self, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::process::Command;

use cairn_engine::StepError;

use crate::bench::{Bench, in_each_mode};

fn put_on_path(bench: &mut Bench, folder: &str) {
    bench.settings.variables = vec![("PATH".into(), format!("{}:/usr/bin:/bin", bench.path(folder).display()))];
}

fn write_program(bench: &Bench, name: &str, script: &str) {
    fs::set_permissions(bench.write(name, &format!("#!/bin/sh\n{script}")), Permissions::from_mode(0o755)).unwrap();
}

#[test]
fn the_operator_grants_paths_and_variables() {
    in_each_mode(|bench| {
        write_program(bench, "../tools-1.0/greet", "echo $GREETING");
        bench.write("../tools-1.0/data/key", "secret");
        symlink("tools-1.0", bench.path("../tools")).unwrap();
        put_on_path(bench, "../tools");
        bench.settings.variables.push(("GREETING".into(), "hello".into()));
        bench.settings.read_only.push(bench.path("../tools"));
        bench.settings.hidden.push(bench.path("../tools/data"));
        assert_eq!(bench.stdout("greet"), "hello\n");
        bench.stderr("echo x > ../tools/greet || touch ../tools/new || cat ../tools/data/key");
    });
}

#[test]
fn a_granted_path_that_is_missing_ends_the_run_with_its_name() {
    in_each_mode(|bench| {
        bench.settings.read_only.push(bench.path("../mistyped"));
        assert!(matches!(bench.shell("true"), Err(StepError::Fatal(message)) if message.contains("mistyped")));
    });
}

#[test]
fn a_virtual_environment_on_the_path_works_and_its_surroundings_stay_closed() {
    in_each_mode(|bench| {
        let secret = bench.write("../home/secret", "hidden");
        let mut create = Command::new("/usr/bin/python3");
        assert!(create.args(["-m", "venv", "--without-pip"]).arg(bench.path("../home")).status().unwrap().success());
        let library = fs::read_dir(bench.path("../home/lib")).unwrap().next().unwrap().unwrap().path();
        fs::write(library.join("site-packages/installed.py"), "print('imported')").unwrap();
        put_on_path(bench, "../home/bin");
        assert_eq!(bench.stdout("python -c 'import installed'"), "imported\n");
        bench.stderr(&format!("cat {}", secret.display()));
    });
}

#[test]
fn the_layouts_of_pyenv_and_conda_are_recognised() {
    for (folder, inner) in [("pyenv/shims", "versions/3/note"), ("conda/bin", "share/note")] {
        in_each_mode(|bench| {
            for name in
                ["pyenv/versions/3/note", "conda/share/note", "conda/conda-meta/history", "conda/lib/python3/os.py"]
            {
                bench.write(&format!("../home/{name}"), "found");
            }
            bench.write("../home/secret", "hidden");
            write_program(bench, &format!("../home/{folder}/python3"), &format!("cat $(dirname $0)/../{inner}"));
            put_on_path(bench, &format!("../home/{folder}"));
            assert_eq!(bench.stdout("python3"), "found");
            bench.stderr("cat ../home/secret");
        });
    }
}

#[test]
fn an_environment_planted_in_the_workspace_opens_nothing() {
    in_each_mode(|bench| {
        bench.write("../home/bin/secret", "hidden");
        write_program(bench, "venv/bin/python3", "");
        bench.write("venv/pyvenv.cfg", &format!("home = {}", bench.path("../home/bin").display()));
        symlink(bench.path("../home"), bench.path("venv/lib")).unwrap();
        put_on_path(bench, "venv/bin");
        bench.stderr("cat ../home/bin/secret");
    });
}
