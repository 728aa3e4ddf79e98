//! A command reaches nothing of the host but the system's programs.

use std::os::unix::fs::symlink;
use std::process::{Command, Stdio};

use cairn_sandbox::Mode;

use crate::bench::{Bench, in_each_mode, python};

fn assert_files_are_out_of_reach(bench: &mut Bench) {
    let secret = bench.write("../secret", "hidden");
    let mode = secret.metadata().unwrap().permissions();
    symlink(&secret, bench.path("link")).unwrap();
    for attempt in ["cat ../secret", "cat link", "echo x > link", "chmod 600 link", "ln ../secret hard", "rm ../secret"]
    {
        bench.stderr(attempt);
    }
    bench.stderr("touch ../left");
    assert!(!bench.shell("ls ..").unwrap().stdout.contains("secret"));
    assert_eq!((bench.read("../secret").unwrap().as_str(), bench.read("../left")), ("hidden", None));
    assert_eq!(secret.metadata().unwrap().permissions(), mode);
}

#[test]
fn files_outside_the_workspace_are_out_of_reach() {
    in_each_mode(assert_files_are_out_of_reach);
}

#[test]
fn that_holds_for_whoever_runs_the_tests_even_root() {
    for mode in [Mode::Auto, Mode::Landlock] {
        let mut bench = Bench::new(mode);
        assert_files_are_out_of_reach(&mut bench);
        assert_eq!(bench.stdout("grep CapEff /proc/self/status"), "CapEff:\t0000000000000000\n");
    }
}

#[test]
fn the_environment_and_descriptors_are_clean() {
    in_each_mode(|bench| {
        let names = bench.stdout("env | cut -d= -f1 | grep -vxE 'PYENV_VERSION|SHLVL|_' | sort | xargs");
        assert_eq!(
            names,
            "CAIRN_OUTPUT HOME LANG PATH PWD PYTHONDONTWRITEBYTECODE PYTHONPATH PYTHONUNBUFFERED TMPDIR\n"
        );
        // The last is the one that `ls` opens.
        assert_eq!(bench.stdout("ls /proc/self/fd | xargs"), "0 1 2 3\n");
    });
}

#[test]
fn another_process_of_the_same_user_cannot_be_seen_or_signalled() {
    in_each_mode(|bench| {
        let mut outsider = Command::new("/bin/cat").env("KEY", "secret").stdin(Stdio::piped()).spawn().unwrap();
        let id = outsider.id();
        for attempt in ["kill -9 ID", "cat /proc/ID/environ", "cat /proc/ID/cmdline", "renice -n 5 -p ID"] {
            bench.stderr(&attempt.replace("ID", &id.to_string()));
        }
        assert!(outsider.wait().unwrap().success());
    });
}

#[test]
fn calls_that_would_get_around_the_tracer_do_not_exist() {
    // `io_uring_setup`, `clone3` and `openat2` have these numbers on every machine.
    let program = "
import ctypes, errno
c = ctypes.CDLL(None, use_errno=True)
for call in (425, 435, 437):
    c.syscall(call, 0, 0, 0, 0)
    print(errno.errorcode[ctypes.get_errno()], end=' ')";
    in_each_mode(|bench| assert_eq!(bench.stdout(&python(program)), "ENOSYS ENOSYS ENOSYS "));
}
