//! A value comes through any command unchanged. The scripts are run by the real `sh`.

use std::fs;
use std::process;

use cairn_language::{Command, StepKind};
use serde_json::{Value, json};

use crate::support::{compile_steps, from, only, pick};

/// Scripts that print their value, written `@`, between the two texts beside them.
const CONTEXTS: &[(&str, &str, &str)] = &[
    ("printf %s @", "", ""),
    ("printf %s a@b", "a", "b"),
    ("printf %s '@'", "", ""),
    (r#"printf %s "@""#, "", ""),
    (r#"printf %s "it's @" '"'"#, "it's ", "\""),
    (r#"printf %s \'@\""#, "'", "\""),
    (r"printf %s \@", "", ""),
    (r#"printf %s "C:\@""#, r"C:\", ""),
    (r"printf %s '\@\'", r"\", r"\"),
    ("printf %s $@", "$", ""),
    (r#"printf %s "$@""#, "$", ""),
    (r#"a=1; printf %s "$a@""#, "1", ""),
    ("a=@; printf %s \"$a\"", "", ""),
    ("set -f; IFS=a; printf %s @", "", ""),
    ("set -- @; printf %s \"$#$1\"", "1", ""),
    ("for a in @; do printf %s \"<$a>\"; done", "<", ">"),
    ("f() ( printf %s @ ); f", "", ""),
    ("printf %s \\\n@", "", ""),
    ("# it's \"@\nprintf %s @ # isn't @", "", ""),
    ("printf %s a#'@'", "a#", ""),
    (r#"printf %s "$(printf %s. @)""#, "", "."),
    (r#"printf %s "$(printf %s. '@')""#, "", "."),
    (r#"printf %s "$(printf %s "$(printf %s. "@")")@""#, "", ".@"),
    (r#"printf %s "$( (true); printf %s. @)""#, "", "."),
    (r#"printf %s "$(case a in b) ;; a) printf %s. @;; esac)'@'""#, "", ".'@'"),
    (r#"printf %s "$(if true; then case a in (a) printf %s. @;; esac; fi)""#, "", "."),
    (r#"printf %s "$(echo case >/dev/null)@""#, "", ""),
    ("printf %s \"$(# don't )\nprintf %s. @)\"", "", "."),
    (r#"printf %s "`printf %s. @`""#, "", "."),
    (r#"printf %s "`printf %s. \"@\"`""#, "", "."),
    (r#"a=`printf %s. '@'`; printf %s "$a""#, "", "."),
    (r#"a=`printf %s "\`printf %s. @\`"`; printf %s "$a""#, "", "."),
    ("printf %s ${none:-@}", "", ""),
    ("printf %s ${none:-'@'}", "", ""),
    (r#"printf %s "${none:-@}""#, "", ""),
    (r#"printf %s "${none:-"@"}""#, "", ""),
    (r#"printf %s "${none:-'@'}""#, "'", "'"),
    (r#"a=@@; printf %s "${a#@}""#, "", ""),
    (r#"a=@@; printf %s "${a%%'@'}""#, "", ""),
    ("printf %s $((1 << 2))@", "4", ""),
    ("printf %s $(( $(printf %s @ >/dev/null; echo 1) + 1 ))@", "2", ""),
    ("cat <<END\n@\nEND", "", "\n"),
    ("cat <<END\n'@' \"\\$\" $((1))\nEND\n", "'", "' \"$\" 1\n"),
    ("cat <<END\n\\@\nEND", "\\", "\n"),
    ("cat <<END\n${none:-@}\nEND", "", "\n"),
    ("cat <<END\n$(printf %s. @)\nEND", "", ".\n"),
    ("cat <<END\n`printf %s. @`\nEND", "", ".\n"),
    ("cat <<'END'\n$HOME `a` \\\n@\\\nEND", "$HOME `a` \\\n", "\\\n"),
    ("cat <<\"E N D\" | cat\n$@\nE N D", "$", "\n"),
    ("cat <<\\END\n@$a\nEND", "", "$a\n"),
    ("cat <<-'END'\n\t@\n\tEND\nprintf %s '@'", "", "\n@"),
    ("cat <<'A'; cat <<B; cat <<'C'\n@\nA\nit's\nB\n@\nC", "", "\nit's\n@\n"),
    ("cat <<'END' >/dev/null\ndon't\nEND\nprintf %s @", "", ""),
    ("printf %s \"$(cat <<'END'\n)'@.\nEND\n)\"", ")'", "."),
];

const FRAGMENTS: &[&str] = &[
    "'",
    "\"",
    "\\",
    "`",
    "$",
    " ",
    "\t",
    "\n",
    "\r",
    "*",
    "?",
    "[a]",
    "~",
    "#",
    ";",
    "&",
    "|",
    "(",
    ")",
    "{",
    "}",
    "<",
    ">",
    "-n",
    "%s",
    "a",
    "$HOME",
    "${_cairn_0}",
    "$(touch oops)",
    "`touch oops`",
    "\nEND\n",
    "{inputs.v}",
    "週報",
    "é",
    "ā",
    "\u{1}",
    "\u{81}",
    "\u{88}",
    "\u{7f}",
];

fn render(run: Value, value: Value) -> Result<Command, String> {
    let StepKind::Sandbox(sandbox) = only(json!({"type": "sandbox", "run": run})) else { unreachable!() };
    sandbox.run.render(from(&json!({"v": value}))).map_err(|error| error.to_string())
}

#[track_caller]
fn assert_unchanged((context, before, after): (&str, &str, &str), value: &str) {
    let Ok(Command::Shell(script)) = render(context.replace('@', "{inputs.v}").into(), value.into()) else { panic!() };
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("script"), &script).unwrap();
    let output = process::Command::new("sh").arg("script").current_dir(&folder).output().unwrap();
    let expected = [before, value, &after.replace('@', value)].concat();
    assert_eq!(String::from_utf8_lossy(&output.stderr), "", "{script}");
    assert_eq!(String::from_utf8_lossy(&output.stdout), expected, "{script}");
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 1, "{script}");
}

#[test]
fn a_random_value_comes_through_every_context() {
    let mut random = fastrand::Rng::with_seed(1);
    for &context in CONTEXTS {
        assert_unchanged(context, "");
        assert_unchanged(context, &FRAGMENTS.concat());
        for _ in 0..4 {
            let value: String = (0..random.usize(1..8)).map(|_| pick(&mut random, FRAGMENTS)).collect();
            assert_unchanged(context, &value);
        }
    }
}

#[test]
fn a_random_value_comes_through_contexts_nested_at_random() {
    const WRAPPERS: &[&str] = &[
        "(\n%\n)",
        "if true; then\n%\nfi",
        "case a in\nb) ;;\na) %\n;; esac",
        "printf %s \"$( %\n)\"",
        "a=$( %\n); printf %s \"$a\"",
        "printf %s \"${none:-$( %\n)}\"",
        "true 'a\"' \"b'\" \\' # '\n%\n",
    ];
    let mut random = fastrand::Rng::with_seed(2);
    for _ in 0..200 {
        let (context, before, after) = pick(&mut random, CONTEXTS);
        // The final dot keeps substitutions from dropping the value's last line breaks.
        let mut script = format!("{context}\nprintf .");
        for _ in 0..random.usize(1..4) {
            let (start, end) = pick(&mut random, WRAPPERS).rsplit_once("%\n").unwrap();
            script = format!("{start}{script}\n{end}");
        }
        let value: String = (0..6).map(|_| pick(&mut random, FRAGMENTS)).collect();
        assert_unchanged((&script, before, &format!("{after}.")), &value);
    }
}

#[test]
fn a_value_may_be_larger_than_an_argument_or_a_variable_of_the_environment() {
    let value = "it's 2 MB\n".repeat(200_000);
    assert_unchanged(("printf %s @ | cat", "", ""), &value);
    assert_unchanged(("set -a; cat <<'END'\n@\nEND", "", "\n"), &value);
}

#[test]
fn a_script_without_references_is_left_as_it_is() {
    let script = "echo `date` ${HOME} | awk '{print $1}' \"";
    assert_eq!(render(script.into(), Value::Null), Ok(Command::Shell(script.to_owned())));
}

#[test]
fn each_argument_of_a_list_stays_one_argument() {
    let command = render(json!(["echo", "{inputs.v}", "--n={inputs.v.1}", 3]), json!(["a b", 2]));
    assert_eq!(command, Ok(Command::Argv(["echo", r#"["a b",2]"#, "--n=2", "3"].map(String::from).into())));
}

#[test]
fn a_nul_in_a_value_is_refused_by_the_name_of_its_reference() {
    for run in [json!("echo {inputs.v}"), json!(["echo", "{inputs.v}"])] {
        assert_eq!(
            render(run, "a\0b".into()).unwrap_err(),
            "{inputs.v} holds a NUL character, which no command can be given"
        );
    }
}

#[test]
fn only_a_value_inside_code_draws_a_warning() {
    let warnings = |run: Value| compile_steps(json!([{"type": "sandbox", "run": run}])).unwrap().warnings.len();
    assert_eq!(warnings(json!("eval echo {inputs.v}")), 1);
    assert_eq!(warnings(json!("true && /bin/bash -ec 'cat {inputs.v}'")), 1);
    assert_eq!(warnings(json!(["python3", "-c", "print('{inputs.v}')"])), 1);
    assert_eq!(warnings(json!("sh -c 'cat \"$1\"' sh {inputs.v}; wc -c {inputs.v}")), 0);
    assert_eq!(warnings(json!(["sh", "-c", "cat \"$1\"", "sh", "{inputs.v}"])), 0);
}
