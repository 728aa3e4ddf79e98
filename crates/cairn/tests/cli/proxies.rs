//! A model that is reached through the system's proxy. The scripted server stands for the proxy.

use serde_json::json;

use crate::support::{Folder, echo};

/// Whether a run with its model at `url` succeeds.
fn run_through_proxy(folder: &Folder, url: &str) -> bool {
    folder.write("w.json", json!({"steps": [echo("a", "hello")]}).to_string());
    let proxy = folder.model.url().replace("://", "://ann:secret@");
    let mut command = folder.command(&["run", "w.json"]);
    command.env("ALL_PROXY", proxy.trim_end_matches("/v1")).env("CAIRN_MODEL_URL", url);
    command.output().unwrap().status.success()
}

#[test]
fn a_plain_request_is_handed_to_the_proxy() {
    let folder = Folder::new();
    assert!(run_through_proxy(&folder, "http://model.invalid/v1"));
    let call = folder.model.calls().remove(0);
    assert_eq!(call.path, "http://model.invalid/v1/chat/completions");
    assert_eq!(call.headers["proxy-authorization"], "Basic YW5uOnNlY3JldA==");
}

#[test]
fn for_https_the_proxy_is_asked_for_a_tunnel_and_sees_no_request() {
    let folder = Folder::new();
    assert!(!run_through_proxy(&folder, "https://model.invalid/v1"));
    let call = folder.model.calls().remove(0);
    assert_eq!((&*call.path, &call.body), ("model.invalid:443", &json!(null)));
    assert_eq!(call.headers["proxy-authorization"], "Basic YW5uOnNlY3JldA==");
}

#[test]
fn a_server_on_loopback_is_reached_directly() {
    let folder = Folder::new();
    assert!(run_through_proxy(&folder, &folder.model.url()));
    assert_eq!(folder.model.calls().remove(0).path, "/v1/chat/completions");
}
