//! Files as a power cut leaves them: empty, cut short, or full of zeros.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use fastrand::Rng;
use serde_json::{Value, json};

use crate::support::intake::{self, APPEND, DOCUMENTS, Witness};
use crate::support::killer::{Kill, Life};
use crate::support::site::{Ended, Site, files_in};
use crate::support::{seeded, setting};

fn tear(file: &Path, random: &mut Rng) {
    let mut bytes = fs::read(file).unwrap();
    let whole = random.usize(..bytes.len().max(1));
    match random.u8(..3) {
        0 => bytes.clear(),
        1 => bytes.truncate(whole),
        _ => bytes[whole..].fill(0),
    }
    fs::write(file, bytes).unwrap();
}

/// A power cut changes a file's content and not its inode's time, which no program can imitate. So the time that the
/// entry remembers is moved to match.
fn tear_output(site: &Site, output: &str, entry: &str, random: &mut Rng) {
    tear(&site.path(output), random);
    let entry = format!(".workflow/w/{entry}.json");
    if site.path(&entry).exists() {
        let (mut fields, file): (Value, _) =
            (serde_json::from_str(&site.read(&entry)).unwrap(), site.path(output).metadata().unwrap());
        *fields.get_mut("written_at").unwrap() = json!(file.ctime() * 1_000_000_000 + file.ctime_nsec());
        site.write(&entry, fields.to_string());
    }
}

/// Tears about a third of the files that Cairn or its steps wrote, and counts them.
fn cut_power(site: &Site, random: &mut Rng) -> usize {
    let mut outputs = vec![("published.txt".to_owned(), "step_publish/main".to_owned())];
    outputs.extend(
        intake::uploads(DOCUMENTS).iter().map(|(path, _)| (format!("copies/{path}"), format!("step_copy/{path}"))),
    );
    outputs.retain(|(output, _)| site.path(output).exists() && random.u8(..3) == 0);
    outputs.iter().for_each(|(output, entry)| tear_output(site, output, entry, random));
    let mut records = files_in(&site.path(".workflow"));
    records.retain(|_| random.u8(..3) == 0);
    records.iter().for_each(|record| tear(record, random));
    outputs.len() + records.len()
}

#[test]
fn a_run_ends_the_same_whichever_files_are_torn() {
    let (mut random, cuts, mut torn) = (seeded(), setting("CUTS", 4), 0);
    for cut in 0..cuts {
        let site = Site::new();
        intake::set_up(&site, ">", DOCUMENTS);
        let (last, steps): (&[&str], _) = if cut % 2 == 0 { (&["run", "w"], 8) } else { (&["decide", "approve"], 13) };
        if cut % 2 == 1 {
            site.exits(3, &["run", "w"]);
        }
        let ended = Life::begin(site.command(last), &Kill::At("after-entry", random.u32(1..=steps))).end();
        assert!(ended.is_none(), "{ended:#?}");
        site.assert_nothing_runs();
        torn += cut_power(&site, &mut random);

        let resumed = Ended::from(site.command(&["run", "w"]).output().unwrap());
        if cut % 2 == 0 {
            assert_eq!(resumed.code, 3, "{resumed:#?}");
            intake::assert_folder_waits(&site, &resumed.answer);
        }
        let run = if resumed.code == 3 { site.exits(0, &["decide", "approve"]) } else { resumed.answer };
        intake::assert_folder_finished(&site, &run, DOCUMENTS);
        site.model.asked("CLASSIFY");
        site.exits(0, &["run", "w"]);
        assert_eq!(site.model.asked("CLASSIFY"), [""; 0], "the journal is whole again");
    }
    println!("{cuts} runs finished, with {torn} torn files");
}

#[test]
fn a_torn_output_is_made_again_and_is_not_added_to_or_saved_as_a_persons() {
    let mut random = seeded();
    for history in ["whole", "open", "lost"] {
        let site = Site::new();
        site.define(json!([{"type": "sandbox", "name": "log", "run": format!("echo a line {APPEND} log.txt")}]));
        let kill = if history == "open" { Kill::At("after-entry", 1) } else { Kill::Never };
        Life::begin(site.command(&["run", "w"]), &kill).end();
        tear_output(&site, "log.txt", "step_log/main", &mut random);
        if history == "lost" {
            site.write(".workflow/.history.jsonl", "");
        }
        site.exits(0, &["run", "w"]);
        assert_eq!(site.read("log.txt"), "a line\n", "with the history {history}");
        assert!(!site.path(".workflow/.saved").exists(), "with the history {history}");
    }
}

#[test]
fn a_torn_stat_cache_costs_no_step_and_a_torn_history_changes_no_result() {
    let (site, mut random, mut witness) = (Site::new(), seeded(), Witness::default());
    intake::set_up(&site, APPEND, DOCUMENTS);
    site.exits(3, &["run", "w"]);
    for _ in 0..3 {
        witness.look(&site, &site.path(""));
        tear(&site.path(".workflow/.stat-cache"), &mut random);
        site.exits(3, &["run", "w"]);
    }
    witness.look(&site, &site.path(""));
    for _ in 0..3 {
        tear(&site.path(".workflow/.history.jsonl"), &mut random);
        site.exits(3, &["run", "w"]);
    }
    assert_eq!(site.model.asked("CLASSIFY"), [""; 0]);
    intake::assert_folder_finished(&site, &site.exits(0, &["decide", "approve"]), DOCUMENTS);
}
