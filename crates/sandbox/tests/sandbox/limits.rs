//! Each bound names itself, and the sandbox goes on working afterwards.

use cairn_engine::StepError;

use crate::bench::{Bench, in_each_mode, python};

#[track_caller]
fn assert_ends_at(bench: &mut Bench, script: &str, limit: &str) {
    let result = bench.shell(script).map(|output| (output.exit_code, output.stderr));
    assert!(matches!(&result, Err(StepError::Failed(message)) if message.contains(limit)), "{result:?}");
    assert_eq!(bench.stdout("echo next"), "next\n");
}

#[test]
fn memory_is_counted_over_all_processes_and_shared_pages_once() {
    in_each_mode(|bench| {
        bench.settings.limits.memory = 100 << 20;
        let hold = "python3 -c \"import signal; held = b'x' * (40 << 20); signal.pause()\"";
        assert_ends_at(bench, &format!("{hold} & {hold} & {hold}"), "memory limit of 100 MiB");
        bench.stdout(&python("import os\nheld = b'x' * (40 << 20)\nos.fork(); os.fork(); sum(range(10**7))"));
    });
}

#[test]
fn processes_are_counted_while_they_live() {
    in_each_mode(|bench| {
        bench.settings.limits.processes = 20;
        bench.stdout("for i in $(seq 60); do /bin/true; done");
        assert_ends_at(bench, "for i in $(seq 60); do sleep 60 & done; wait", "limit of 20 processes");
    });
}

#[test]
fn output_is_bounded_wherever_it_goes() {
    in_each_mode(|bench| {
        assert_eq!(bench.stdout("head -c 16M /dev/zero").len(), 16 << 20);
        for script in ["yes", "yes >&2", "truncate -s 1G $CAIRN_OUTPUT"] {
            assert_ends_at(bench, script, "output limit of 16 MiB");
        }
    });
}
