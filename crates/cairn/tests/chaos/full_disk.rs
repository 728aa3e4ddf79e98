//! A disk that really fills: a small tmpfs, which holds the workspace and the records.

use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::Command;

use cairn_testkit::{Answer, Hold};
use serde_json::json;

use crate::support::intake::{self, APPEND, COLLECTION, DOCUMENTS, Witness};
use crate::support::server::Server;
use crate::support::site::{Ended, Site};
use crate::support::{assert_holds, seeded, setting};

const MOUNTED_AT: &str = "CAIRN_CHAOS_DISK";
const PAGE: u64 = 4096;

struct Disk(PathBuf);

impl Disk {
    /// Starts the calling test again, in namespaces of its own in which it can mount a disk, and runs `test` there.
    fn with(test: impl FnOnce(&Self)) {
        if let Some(folder) = std::env::var_os(MOUNTED_AT) {
            return test(&Self(folder.into()));
        }
        let folder = tempfile::tempdir().unwrap();
        let script = format!("mount -t tmpfs -o size=16m small \"${MOUNTED_AT}\" && exec \"$@\"");
        let mut again = Command::new("unshare");
        again.args(["--map-root-user", "--mount", "sh", "-c", &script, "sh"]).arg(std::env::current_exe().unwrap());
        again.args(["--exact", std::thread::current().name().unwrap(), "--nocapture"]).env(MOUNTED_AT, folder.path());
        let output = again.output().expect("`unshare`, of util-linux");
        let said = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
        assert!(
            output.status.success() && said.contains("1 passed"),
            "it needs user namespaces, or it failed:\n{said}"
        );
        print!("{said}");
    }

    fn ballast(&self) -> PathBuf {
        self.0.join("ballast")
    }

    fn fill(&self, pages_left: u64) {
        let mut ballast = File::create(self.ballast()).unwrap();
        while ballast.write_all(&[0; 1 << 16]).is_ok() {}
        ballast.set_len(ballast.metadata().unwrap().len() - pages_left * PAGE).unwrap();
    }

    fn free(&self) {
        fs::remove_file(self.ballast()).unwrap();
    }
}

#[track_caller]
fn assert_names_cause_and_remedy(message: &str) {
    assert_holds(message, &["disk", "is full", "ree some space"]);
}

#[test]
fn a_run_goes_on_wherever_the_disk_fills() {
    Disk::with(|disk| {
        let (mut random, wanted, mut stops, mut runs) = (seeded(), setting("FILLS", 12), 0, 0);
        while stops < wanted {
            let (site, mut witness) = (Site::within(&disk.0), Witness::default());
            intake::set_up(&site, APPEND, DOCUMENTS);
            let (mut next, mut pages): (&[&str], _) = (&["run", "w"], 0);
            let run = loop {
                disk.fill(pages);
                let ended = Ended::from(site.command(next).output().unwrap());
                disk.free();
                witness.look(&site, &site.path(""));
                if ended.code == 1 {
                    assert_names_cause_and_remedy(ended.answer["error"].as_str().unwrap());
                    assert_eq!(ended.said.matches("is full").count(), 1, "{}", ended.said);
                    (stops, pages) = (stops + 1, pages + random.u64(1..25));
                } else {
                    assert!(matches!(ended.code, 0 | 3), "{ended:#?}");
                    pages = random.u64(0..25);
                }
                let run = site.exits(0, &["status"]);
                match run["status"].as_str() {
                    Some("done") => break run,
                    Some("awaiting_human") => next = &["decide", "approve"],
                    _ => next = &["run", "w"],
                }
            };
            intake::assert_folder_finished(&site, &run, DOCUMENTS);
            runs += 1;
        }
        println!("{runs} jobs finished, through {stops} stops for a full disk");
    });
}

#[test]
fn a_command_that_fills_the_disk_ends_the_run_and_not_its_element() {
    Disk::with(|disk| {
        let site = Site::within(&disk.0);
        let write = json!({"type": "sandbox", "run": "head -c 4000000 /dev/zero > big-{item}"});
        site.define(json!([{"type": "map", "over": {"range": 1}, "do": [write]}]));
        disk.fill(500);
        assert_names_cause_and_remedy(site.exits(1, &["run", "w"])["error"].as_str().unwrap());
        assert!(!site.path("big-0").exists());
        disk.free();
        site.exits(0, &["run", "w"]);
        assert_eq!(site.path("big-0").metadata().unwrap().len(), 4_000_000);
    });
}

#[test]
fn a_server_that_cannot_store_a_run_ends_it_with_the_cause_and_needs_no_restart() {
    Disk::with(|disk| {
        let (site, hold) = (Site::within(&disk.0), Hold::new());
        intake::define(&site, APPEND);
        site.model.on("CLASSIFY", [hold.then(Answer::with(intake::classify))]);
        let (server, uploads) = (Server::start(&site), intake::uploads(DOCUMENTS));
        server.post("/kb/collections", json!({"name": COLLECTION})).unwrap();
        let item = server.new_item().unwrap();
        let workspace = site.workspace_of(&item);
        let run = server.trigger(&item, "first", &uploads).unwrap();
        site.model.wait_for_calls(DOCUMENTS);
        let finished = |workspace: &Path| -> Vec<_> {
            let entries =
                intake::entries(workspace).into_iter().filter(|entry| entry.iter().any(|part| part == "step_copy"));
            entries.map(|entry| entry.metadata().unwrap().modified().unwrap()).collect()
        };
        let before = finished(&workspace);

        disk.fill(0);
        hold.release();
        assert_names_cause_and_remedy(server.rests(&run, "error").unwrap()["error"].as_str().unwrap());
        let (status, problem) = server.send(&format!("PUT {item}/files/uploads/00.md"), "", b"newer").unwrap();
        assert_eq!(status, 507);
        assert_names_cause_and_remedy(&problem);

        disk.free();
        let again = server.trigger(&item, "second", &uploads).unwrap();
        server.rests(&again, "awaiting_human").unwrap();
        server.post(&format!("{again}/decisions"), json!({"choice": "approve"})).unwrap();
        server.rests(&again, "done").unwrap();
        assert_eq!((before.len(), &before), (DOCUMENTS, &finished(&workspace)));
        drop(server);
        let server = Server::start(&site);
        assert_names_cause_and_remedy(server.rests(&run, "error").unwrap()["error"].as_str().unwrap());
        intake::assert_finished(&server, &item, &workspace, &uploads).unwrap();
    });
}
