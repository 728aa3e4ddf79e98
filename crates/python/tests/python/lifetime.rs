use std::io::Read;
use std::os::unix::net::UnixListener;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Duration;

use cairn_engine::Outcome;
use cairn_testkit::Hold;
use serde_json::json;

use crate::support::{Bench, Expect, assert_says};

/// Connects to the test, hands the connection to a child as well, and then holds the interpreter's lock for ever.
const STUBBORN: &str = "
    import socket, subprocess
    async def run(wf, inputs):
        line = socket.socket(socket.AF_UNIX)
        line.connect(wf.config['socket'])
        subprocess.Popen(['sleep', '600'], stdout=line)
        line.send(b'x')
        re.match('(a+)+$', 'a' * 99 + 'b')";

fn stubborn(socket: &Path) -> Bench {
    let mut bench = Bench::new(STUBBORN);
    bench.manifest.config = json!({"socket": socket});
    bench
}

/// Returns once the interpreter and its child have both ended.
fn end_it(listener: &UnixListener, end: impl FnOnce()) {
    let (mut line, _) = listener.accept().unwrap();
    line.set_read_timeout(Some(Duration::from_mins(1))).unwrap();
    line.read_exact(&mut [0]).unwrap();
    end();
    assert_eq!(line.read_to_end(&mut Vec::new()).unwrap(), 0);
}

#[tokio::test]
async fn nothing_outlives_a_stop_or_a_kill() {
    const SOCKET: &str = "CAIRN_TEST_VICTIM_SOCKET";
    if let Some(socket) = std::env::var_os(SOCKET) {
        panic!("the run was to be killed: {:?}", stubborn(socket.as_ref()).run().await);
    }
    let folder = tempfile::tempdir().unwrap();
    let socket = folder.path().join("socket");
    let listener = UnixListener::bind(&socket).unwrap();

    let mut victim = Command::new(std::env::current_exe().unwrap());
    victim.args(["--exact", "lifetime::nothing_outlives_a_stop_or_a_kill"]).stdout(Stdio::null());
    let mut victim = victim.env(SOCKET, &socket).env("TMPDIR", folder.path()).spawn().unwrap();
    end_it(&listener, || victim.kill().unwrap());
    victim.wait().unwrap();

    let mut bench = stubborn(&socket);
    let stop = bench.pass.stop.clone();
    let watcher = tokio::task::spawn_blocking(move || end_it(&listener, || stop.cancel()));
    assert_eq!(bench.run().await, Outcome::Stopped);
    watcher.await.unwrap();
}

#[tokio::test]
async fn printing_goes_to_the_log() {
    let mut bench = Bench::new(
        "
        import atexit
        async def run(wf, inputs):
            atexit.register(print, 'last')
            print('{\"answer\": 0}'), os.write(2, b'\\xff\\n'), os.system('echo child')
            return sys.stdin.read()",
    );
    assert_eq!(bench.run().await.done(), "");
    assert_eq!(bench.log(), [r#"{"answer": 0}"#, "\u{fffd}", "child", "last"]);
}

#[tokio::test]
async fn an_exception_has_the_authors_traceback() {
    let error = Bench::new("def half(n):\n    return n / 0\nasync def run(wf, _):\n    half(1)").run().await.failed();
    assert!(error.starts_with("run.py:4: ZeroDivisionError: "), "{error}");
    assert_says(&error, &["line 6, in run", "return n / 0"]);
}

#[tokio::test]
async fn a_crash_is_reported() {
    for (crash, report) in [("print('bye'); os._exit(7)", ["status: 7", "bye"]), ("os.abort()", ["SIGABRT", "line 3"])]
    {
        assert_says(&Bench::new(&format!("async def run(wf, _): {crash}")).run().await.failed(), &report);
    }
}

#[tokio::test]
async fn a_hang_is_ended_and_reported() {
    let mut bench = Bench::new("async def run(wf, _):\n    while True: pass");
    bench.pass.limits.step_timeout = Duration::from_secs(4);
    assert_says(&bench.run().await.failed(), &["run.py hung", "in run"]);
}

#[tokio::test]
async fn a_step_that_the_code_gives_up_on_is_undone() {
    let mut bench = Bench::new(
        "
        async def run(wf, inputs):
            task = asyncio.ensure_future(agent_step(wf, prompt='SLOW', tools=['write_file'], out='out'))
            while not os.path.exists('half'): await asyncio.sleep(0.01)
            task.cancel()
            await asyncio.wait([task])
            return (await sandbox_node(wf, run='ls'))['stdout']",
    );
    let hold = Hold::new();
    let write = cairn_testkit::Answer::tool("write_file", json!({"path": "half", "content": "x"}));
    bench.model.on("SLOW", [write, hold.then("late")]);
    assert_eq!(bench.run().await.done(), "");
    hold.release();
}

#[tokio::test]
async fn a_missing_interpreter_is_named() {
    let mut bench = Bench::new("");
    let script = bench.script().with_interpreter(Some(&bench.profile.join("python")));
    bench.program = Some(script.into_program("w", Default::default()));
    assert_says(&bench.run().await.failed(), &["python` cannot be started", "CAIRN_INTERPRETER"]);
}
