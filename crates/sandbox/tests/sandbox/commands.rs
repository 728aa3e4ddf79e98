//! What goes into a command, and what comes out.

use cairn_engine::{CommandOutput, Outcome, StepError};
use cairn_language::Command;
use serde_json::json;

use crate::bench::{authored, in_each_mode, python};

#[test]
fn a_command_gives_its_exit_code_and_all_that_it_wrote() {
    in_each_mode(|bench| {
        let output = bench.shell(r#"echo out; echo err > /dev/stderr; echo 1 > "$CAIRN_OUTPUT"; exit 7"#).unwrap();
        let (stdout, stderr, output_file) = ("out\n".into(), "err\n".into(), Some("1\n".into()));
        assert_eq!(output, CommandOutput { exit_code: 7, stdout, stderr, output_file, traced: true });
        assert_eq!(bench.shell("true").unwrap().output_file, None);
        assert_eq!(bench.shell("kill -9 $$").unwrap().exit_code, 137);
    });
}

#[test]
fn only_the_end_of_stderr_is_kept_and_no_character_is_torn() {
    in_each_mode(|bench| {
        let output = bench.shell("yes 週報 | head -n 50000 | tee /dev/stderr; echo last >&2").unwrap();
        assert!(output.stdout == "週報\n".repeat(50_000));
        assert!(output.stderr.len() <= 4096 && output.stderr.ends_with("週報\nlast\n"));
    });
}

#[test]
fn a_missing_program_fails_as_in_a_shell() {
    in_each_mode(|bench| {
        let output = bench.request(authored(&Command::Argv(vec!["no-such-program".into()]))).unwrap();
        assert_eq!((output.exit_code, output.stderr.as_str()), (127, "no-such-program: not found\n"));
        assert_eq!(bench.stdout("echo next"), "next\n");
    });
}

#[test]
fn a_script_may_be_longer_than_an_argument_can_be() {
    in_each_mode(|bench| {
        let script = format!("text={}; printf %s \"$text\" | wc -c; cat", "x".repeat(3 << 20));
        assert_eq!(bench.stdout(&script).trim(), (3 << 20).to_string());
    });
}

#[test]
fn any_value_comes_through_unchanged() {
    let pieces = ["'", "\"", "\\", "$(id)", "`id`", "$HOME", "\n", " ", "*", ";", "-n", "週", "%s", "END", "{a}", "#"];
    let commands = [
        json!("printf %s {config.value} > got"),
        json!("printf %s \"{config.value}\" > got"),
        json!("printf %s '{config.value}' > got"),
        json!("head -c -1 > got <<END\n{config.value}\nEND"),
        json!(["sh", "-c", "printf %s \"$1\" > got", "sh", "{config.value}"]),
    ];
    in_each_mode(|bench| {
        let mut random = fastrand::Rng::with_seed(3);
        for command in commands.iter().cycle().take(40) {
            let value: String = (0..random.usize(1..12)).map(|_| random.choice(pieces).unwrap()).collect();
            let step = json!({"type": "sandbox", "name": "s", "run": command});
            let (outcome, _) = bench.run(json!({"config": {"value": value}, "steps": [step]}));
            assert!(matches!(outcome, Outcome::Done(_)), "{outcome:?}");
            assert_eq!(bench.read("got"), Some(value), "{command}");
        }
    });
}

#[test]
fn temporary_files_last_for_one_command() {
    in_each_mode(|bench| {
        bench.stdout(r#"cd "$TMPDIR"; mkdir -p a/b; echo 1 > a/b/c; chmod 0 a/b; echo 2 > ~/left; mkfifo pipe"#);
        assert_eq!(bench.stdout(r#"cd "$TMPDIR"; ls -d a left pipe 2> /dev/null; mktemp > /dev/null"#), "");
    });
}

#[test]
fn the_output_file_is_not_followed_out_of_the_sandbox() {
    in_each_mode(|bench| {
        let secret = bench.write("../secret", "hidden");
        let result = bench.shell(&format!(r#"ln -s {} "$CAIRN_OUTPUT""#, secret.display()));
        assert!(matches!(result, Err(StepError::Failed(message)) if message.contains("CAIRN_OUTPUT")));
    });
}

#[test]
fn ordinary_ways_of_running_things_work() {
    in_each_mode(|bench| {
        assert_eq!(bench.stdout("bash -c 'cat <(echo a) /dev/stdin <<< b'"), "a\nb\n");
        assert_eq!(bench.stdout("printf '#!/bin/sh\\necho made' > tool; chmod +x tool; ./tool"), "made\n");
        assert_eq!(bench.stdout("timeout 0.01 sleep 60; echo $?"), "124\n");
        assert_eq!(bench.stdout("sleep 60 & kill $!; wait $!; echo $?"), "143\n");
        assert_eq!(bench.stdout("grep -c ^Name: /proc/self/status /proc/$$/status -h"), "1\n1\n");
        let pool = "import multiprocessing as m\nprint(m.get_context('fork').Pool(2).map(abs, [-1, -2]))";
        assert_eq!(bench.stdout(&python(pool)), "[1, 2]\n");
    });
}

#[test]
fn jobs_that_end_in_the_background_do_not_disturb_a_shell() {
    in_each_mode(|bench| {
        bench.write("here", "");
        let script = "for i in $(seq 300); do true & for j in 1 2 3 4 5; do [ -f here ] || echo lost; done; done; wait";
        assert_eq!(bench.stdout(script), "");
    });
}
