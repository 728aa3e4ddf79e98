//! Kernels that lack something, imitated by a filter on the test's own thread.

use cairn_engine::StepError;
use cairn_sandbox::Mode;
use seccompiler::{BpfProgram, SeccompAction, SeccompFilter};

use crate::bench::in_mode;

fn take_away(call: libc::c_long) {
    let (refuse, machine) = (SeccompAction::Errno(libc::EPERM as u32), std::env::consts::ARCH.try_into().unwrap());
    let filter = SeccompFilter::new([(call, Vec::new())].into(), SeccompAction::Allow, refuse, machine).unwrap();
    seccompiler::apply_filter(&BpfProgram::try_from(filter).unwrap()).unwrap();
}

#[test]
fn namespaces_are_used_where_the_kernel_allows_them() {
    in_mode(Mode::Auto, |bench| {
        let mut probe = std::process::Command::new("/usr/bin/unshare");
        let allowed = probe.args(["--map-root-user", "--pid", "--fork", "--mount-proc", "true"]).output().unwrap();
        assert_eq!(bench.stdout("echo $PPID $TMPDIR") == "1 /tmp\n", allowed.status.success());
    });
}

/// Docker refuses `unshare`. Ubuntu allows it, and then refuses what it is for.
#[test]
fn without_namespaces_commands_are_still_confined_and_traced() {
    for call in [libc::SYS_unshare, libc::SYS_mount] {
        in_mode(Mode::Auto, |bench| {
            take_away(call);
            bench.write("../secret", "hidden");
            let output = bench.shell("cat ../secret; echo ran").unwrap();
            assert_eq!((output.stdout.as_str(), output.traced), ("ran\n", true));
        });
        in_mode(Mode::Namespaces, |bench| {
            take_away(call);
            assert!(matches!(bench.shell("true"), Err(StepError::Fatal(reason)) if reason.contains("user namespaces")));
        });
    }
}

#[test]
fn without_isolation_commands_are_refused_with_the_reason() {
    let lacks = [
        (libc::SYS_landlock_create_ruleset, "Landlock"),
        (libc::SYS_seccomp, "seccomp"),
        (libc::SYS_process_vm_readv, "ptrace_scope"),
    ];
    for (call, name) in lacks {
        in_mode(Mode::Auto, |bench| {
            take_away(call);
            let Err(StepError::Fatal(reason)) = bench.shell("touch ran") else { panic!("{name} is not needed") };
            assert!(reason.contains(name) && reason.contains("--sandbox none"), "{reason}");
            assert_eq!(bench.read("ran"), None);
        });
    }
}

#[test]
fn a_command_that_was_not_traced_is_never_skipped() {
    in_mode(Mode::None, |bench| {
        take_away(libc::SYS_landlock_create_ruleset);
        assert!(!bench.shell("true").unwrap().traced);
        assert!(bench.executes("true"));
        assert!(bench.executes("true"));
    });
}
