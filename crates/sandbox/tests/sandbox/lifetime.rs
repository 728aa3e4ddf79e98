//! Nothing that a command started outlives it, its future or the program.

use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{self, Stdio};
use std::sync::Arc;

use cairn_engine::{Activity, Event};
use cairn_language::Command;
use cairn_sandbox::Mode;
use tokio::sync::Notify;

use crate::bench::{Bench, authored, in_each_mode, in_mode};

/// A daemon in a session of its own holds a lock on the file `held` for as long as it lives.
const DAEMON: &str = "mkfifo $TMPDIR/ready; (setsid flock held sh -c 'echo > $TMPDIR/ready; exec sleep 600' &); \
    read line < $TMPDIR/ready; echo \"started $PWD\"";

fn in_every_mode(test: impl Fn(&mut Bench) + Sync) {
    in_each_mode(&test);
    in_mode(Mode::None, &test);
}

#[test]
fn descendants_end_with_the_command() {
    in_every_mode(|bench| {
        bench.stdout(DAEMON);
        File::open(bench.path("held")).unwrap().try_lock().unwrap();
    });
}

#[test]
fn output_is_live_and_descendants_are_gone_when_the_future_has_been_dropped() {
    in_every_mode(|bench| {
        let printed = Arc::new(Notify::new());
        let notifier = printed.clone();
        let context = bench.context(move |_| notifier.notify_one());
        let command = Command::Shell(format!("{DAEMON}; sleep 600"));
        let mut running = Box::pin(context.run_command(authored(&command)));
        bench.runtime.block_on(async {
            tokio::select! {
                output = &mut running => panic!("{output:?}"),
                () = printed.notified() => {}
            }
        });
        assert!(File::open(bench.path("held")).unwrap().try_lock().is_err());
        drop(running);
        File::open(bench.path("held")).unwrap().try_lock().unwrap();
    });
}

#[test]
fn a_command_can_be_dropped_at_any_moment_of_its_start() {
    in_every_mode(|bench| {
        let context = bench.context(|_| {});
        let command = Command::Shell("sleep 600".into());
        for polls in 0..20 {
            bench.runtime.block_on(async {
                let mut running = Box::pin(context.run_command(authored(&command)));
                for _ in 0..=polls * polls * 5 {
                    tokio::select! {
                        biased;
                        output = &mut running => panic!("{output:?}"),
                        () = tokio::task::yield_now() => {}
                    }
                }
            });
            assert_eq!(bench.stdout("echo next"), "next\n");
        }
    });
}

#[test]
fn descendants_end_when_the_program_is_killed() {
    const VICTIM: &str = "VICTIM_MODE";
    if let Ok(mode) = std::env::var(VICTIM) {
        return in_mode(mode.parse().unwrap(), |bench| {
            let context = bench.context(|event| {
                if let Event::Activity { activity: Activity::Output { text, .. }, .. } = event {
                    eprint!("{text}");
                }
            });
            let command = Command::Shell(format!("{DAEMON}; sleep 600"));
            bench.runtime.block_on(context.run_command(authored(&command))).unwrap();
        });
    }
    for mode in ["auto", "landlock", "none"] {
        let mut victim = process::Command::new(std::env::current_exe().unwrap());
        victim.args(["descendants_end_when_the_program_is_killed", "--nocapture"]).env(VICTIM, mode);
        let mut victim = victim.stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
        let line = BufReader::new(victim.stderr.take().unwrap()).lines().next().unwrap().unwrap();
        let workspace = Path::new(line.strip_prefix("started ").unwrap());
        let held = File::open(workspace.join("held")).unwrap();
        assert!(held.try_lock().is_err());
        victim.kill().unwrap();
        victim.wait().unwrap();
        held.lock().unwrap();
        std::fs::remove_dir_all(workspace.parent().unwrap()).unwrap();
    }
}

#[test]
fn one_keeper_serves_command_after_command_until_the_sandbox_is_dropped() {
    in_mode(Mode::Landlock, |bench| {
        let [first, second] = [(); 2].map(|()| bench.stdout("printf '/proc/%s %s' $PPID $TMPDIR"));
        assert_eq!(first, second);
        assert!(first.split(' ').all(|path| Path::new(path).exists()));
        bench.release();
        assert!(first.split(' ').all(|path| !Path::new(path).exists()));
    });
}
