//! PostgreSQL and Temporal on loopback, for as long as this process lives.

use std::net::TcpListener;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::LazyLock;
use std::time::{Duration, Instant};

use cairn_store::new_id;
use serde_json::Value;

use super::{PATIENCE, variable};

pub static TEMPORAL: LazyLock<TemporalServer> = LazyLock::new(TemporalServer::start);

/// PostgreSQL refuses to run as root.
const NOBODY: u32 = 65_534;

fn program(name: &str) -> PathBuf {
    Path::new(&variable("CAIRN_TEST_SERVERS")).join(name)
}

fn unprivileged(program: impl AsRef<std::ffi::OsStr>) -> Command {
    let mut command = Command::new(program);
    if rustix::process::geteuid().is_root() {
        command.uid(NOBODY).gid(NOBODY);
    }
    command.current_dir("/").env_clear().env("PATH", "/usr/bin:/bin");
    command
}

#[track_caller]
fn run(command: &mut Command) -> String {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap().trim().to_owned()
}

fn free_port() -> u16 {
    TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port()
}

/// A shell that cleans up once its input closes, which it does however this process ends.
struct Janitor(Child);

impl Janitor {
    fn start(mut shell: Command, script: &str, arguments: &[&Path]) -> Self {
        shell
            .args(["-c", script, "sh"])
            .args(arguments)
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null());
        Self(shell.process_group(0).spawn().unwrap())
    }
}

impl Drop for Janitor {
    fn drop(&mut self) {
        // This closes its input first.
        self.0.wait().unwrap();
    }
}

pub struct PostgresServer {
    folder: PathBuf,
    port: u16,
    _janitor: Janitor,
}

impl PostgresServer {
    pub fn start() -> Self {
        let folder = PathBuf::from(run(unprivileged("mktemp").arg("-d")));
        let script = r#"read -r _; "$1" stop -D "$2" -m immediate; rm -rf "$2""#;
        let _janitor = Janitor::start(unprivileged("sh"), script, &[&program("pg_ctl"), &folder]);
        // A language's collation, as most servers have, shows any query that counts on the order of bytes.
        let options =
            "--username=cairn --auth=trust --encoding=UTF8 --locale=C --locale-provider=icu --icu-locale=en --no-sync";
        run(unprivileged(program("initdb")).args(options.split(' ')).arg(&folder));
        let server = Self { folder, port: free_port(), _janitor };
        server.restart();
        server
    }

    /// Starts it, after a crash if it is running.
    pub fn restart(&self) {
        let options = format!("-h 127.0.0.1 -p {} -k '' -N 300", self.port);
        let mut command = unprivileged(program("pg_ctl"));
        command.args(["restart", "-m", "immediate", "-o", &options, "-D"]).arg(&self.folder);
        run(command.arg("-l").arg(self.folder.join("log")));
    }

    /// The URL of an empty database.
    pub fn new_database(&self) -> String {
        let (name, port) = (new_id(), self.port);
        run(unprivileged(program("createdb")).args(["-h", "127.0.0.1", "-p", &port.to_string(), "-U", "cairn", &name]));
        format!("postgres://cairn@127.0.0.1:{port}/{name}")
    }
}

pub struct TemporalServer {
    port: u16,
    _janitor: Janitor,
}

impl TemporalServer {
    fn start() -> Self {
        let (port, mut shell) = (free_port(), unprivileged("sh"));
        shell.env("TEMPORAL_VERSION_CHECK_DISABLED", "1").env("HOME", "/nonexistent");
        let script =
            format!(r#""$1" server start-dev --headless --ip 127.0.0.1 --port {port} & read -r _; kill -9 $!"#);
        let server = Self { port, _janitor: Janitor::start(shell, &script, &[&program("temporal")]) };
        let began = Instant::now();
        while !server
            .command(&["operator", "namespace", "describe", "-n", "default"])
            .output()
            .unwrap()
            .status
            .success()
        {
            assert!(began.elapsed() < PATIENCE, "Temporal did not start");
            std::thread::sleep(Duration::from_millis(200));
        }
        server
    }

    pub fn url(&self) -> String {
        format!("http://127.0.0.1:{}", self.port)
    }

    fn command(&self, arguments: &[&str]) -> Command {
        let mut command = unprivileged(program("temporal"));
        command.env("HOME", "/nonexistent").args(arguments).args(["--address", &format!("127.0.0.1:{}", self.port)]);
        command
    }

    /// Does what an operator would with Temporal's own command line.
    pub fn operate(&self, arguments: &[&str]) -> String {
        run(&mut self.command(arguments))
    }

    /// The status of a workflow, such as `COMPLETED`.
    pub fn status(&self, workflow: &str) -> String {
        let described = self.operate(&["workflow", "describe", "--workflow-id", workflow, "--output", "json"]);
        let described: Value = serde_json::from_str(&described).unwrap();
        described["workflowExecutionInfo"]["status"].as_str().unwrap().replace("WORKFLOW_EXECUTION_STATUS_", "")
    }
}
