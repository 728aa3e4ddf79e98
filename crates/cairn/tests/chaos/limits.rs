//! Each stated limit is refused by name, within caps on memory and on processor time that the kernel enforces.

use std::fs::File;

use cairn_testkit::Answer;
use serde_json::{Value, json};

use crate::support::assert_holds;
use crate::support::killer::{Kill, Life};
use crate::support::server::Server;
use crate::support::site::Site;

/// 512 MiB of data, in KiB, and seconds.
const CAPS: &str = "ulimit -d 524288 && ulimit -t 20";

fn capped(site: &Site, arguments: &[&str]) -> Life {
    Life::begin(site.command_after(CAPS, arguments), &Kill::Never)
}

#[track_caller]
fn assert_refused(site: &Site, flags: &[&str], code: i32, words: &[&str]) {
    let ended = capped(site, &[&["run", "w"], flags].concat()).end().expect("it stays within the caps");
    assert_eq!(ended.code, code, "{ended:#?}");
    assert_holds(&ended.said, words);
    site.assert_nothing_runs();
}

fn site_with(step: Value) -> Site {
    let site = Site::new();
    site.define(json!([step]));
    site
}

fn command(run: &str) -> Value {
    json!({"type": "sandbox", "run": run})
}

fn map(over: Value) -> Value {
    json!({"type": "map", "over": over, "do": [command("true")]})
}

#[test]
fn the_size_of_a_definition() {
    let site = site_with(command(&"x".repeat(1 << 20)));
    assert_refused(&site, &[], 2, &["1 MiB"]);
    File::create(site.path(".workflows/w.json")).unwrap().set_len(8 << 30).unwrap();
    assert_refused(&site, &[], 2, &["1 MiB"]);
}

#[test]
fn nested_switches() {
    for depth in [33, 10_000] {
        let site = Site::new();
        let (opening, closing) = (r#"{"type": "switch", "on": "{inputs.x}", "cases": {"a": ["#, "]}}");
        let steps = [opening.repeat(depth), command("true").to_string(), closing.repeat(depth)].concat();
        site.write(".workflows/w.json", format!(r#"{{"steps": [{steps}]}}"#));
        assert_refused(&site, &[], 2, &["32", "switches"]);
    }
}

#[test]
fn the_elements_of_a_map() {
    let site = site_with(map(json!({"range": "{inputs.count}"})));
    site.write("uploads/input.json", r#"{"count": 1000000000000}"#);
    assert_refused(&site, &[], 1, &["limit of 1000000 elements"]);
    site.define(json!([map(json!("{inputs.rows}"))]));
    site.write("uploads/input.json", format!(r#"{{"rows": [{}0]}}"#, "0,".repeat(1_000_000)));
    assert_refused(&site, &[], 1, &["limit of 1000000 elements"]);
}

#[test]
fn the_size_of_an_upload() {
    let site = site_with(command("true"));
    let server = Server::of(capped(&site, &["serve"]));
    let item = server.new_item().unwrap();
    let headers = "Content-Type: multipart/form-data; boundary=cut\r\nContent-Length: 1099511627776\r\n";
    for request in [format!("PUT {item}/files/large"), format!("POST {item}/run")] {
        let (status, problem) = server.exchange(&request, headers, b"--cut").unwrap();
        assert_eq!(status, 413, "{problem}");
        assert_holds(&problem, &["limit", "upload"]);
    }
}

#[test]
fn the_output_of_a_step() {
    for run in ["yes", "yes >&2", "truncate -s 8G \"$CAIRN_OUTPUT\""] {
        let site = site_with(json!({"type": "sandbox", "run": run, "outputs": {"a": "str"}}));
        assert_refused(&site, &[], 1, &["16 MiB"]);
    }
}

#[test]
fn the_tool_rounds_of_a_turn() {
    let site = site_with(json!({"type": "agent", "prompt": "FOREVER", "out": "out.md", "retries": 0}));
    site.model.on("FOREVER", [Answer::tool("list_files", json!({}))]);
    assert_refused(&site, &[], 1, &["50 tool rounds"]);
    assert_eq!(site.model.calls().len(), 51);
}

#[test]
fn the_time_of_a_step_and_of_a_run() {
    let site = site_with(command("sleep 600 & sleep 600"));
    assert_refused(&site, &["--step-timeout", "200ms"], 1, &["timeout", "200ms"]);
    assert_refused(&site, &["--run-timeout", "200ms"], 1, &["CAIRN_RUN_TIMEOUT", "200ms"]);
}

#[test]
fn the_steps_of_a_run() {
    let site = site_with(map(json!({"range": 100_000})));
    assert_refused(&site, &["--max-steps", "3"], 1, &["3 steps", "CAIRN_MAX_STEPS"]);
}
