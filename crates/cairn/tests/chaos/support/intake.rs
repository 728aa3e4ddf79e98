//! The workflow under test, and the promises that it must keep.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use cairn_testkit::Call;
use serde_json::{Value, json};

use super::server::Server;
use super::site::{Site, files_in};

pub const DOCUMENTS: usize = 4;
pub const COLLECTION: &str = "papers";
/// Adding to a file shows a write that was repeated or not undone.
pub const APPEND: &str = ">>";

/// Each upload is copied by a command and classified by the model. After a gate it is filed, recorded as an entity and
/// announced, and a last command publishes. Commands write by `redirection`, in two parts, and leave a process behind.
pub fn define(site: &Site, redirection: &str) {
    let copy = "mkdir -p copies/uploads; sleep 600 & (cat {item}; sleep 0.02; echo end) TO copies/{item}";
    site.define(json!([
        {"type": "map", "name": "plans", "over": "uploads/*", "do": [
            {"type": "sandbox", "name": "copy", "run": copy.replace("TO", redirection)},
            {"type": "agent", "name": "classify", "prompt": "CLASSIFY <<{item}>>", "attach": ["copies/{item}"],
             "tools": [], "outputs": {"digest": "str"}, "retries": 4},
        ]},
        {"type": "gate", "name": "review", "summary_from": "{steps.plans.outputs}"},
        {"type": "map", "name": "filing", "over": "{steps.plans.outputs}", "do": [
            {"type": "capability", "name": "file", "call": "ingest_to_collection",
             "collection": COLLECTION, "path": "{key}", "digest": "{item.digest}"},
            // With `create_new`, only the engine's own care keeps a repeat from making a second entity.
            {"type": "capability", "name": "record", "call": "create_entity", "type_name": "paper",
             "args": {"path": "{key}", "digest": "{item.digest}"}, "on_duplicate": "create_new"},
            {"type": "capability", "name": "announce", "call": "send_notification",
             "args": {"topic": "filed", "title": "{key}"}},
        ]},
        {"type": "sandbox", "name": "publish", "run": format!("sleep 600 & echo published {redirection} published.txt")},
    ]));
    site.model.on_call("CLASSIFY", classify);
}

/// The same in the command line's folder, with its uploads and its collection.
pub fn set_up(site: &Site, redirection: &str, documents: usize) {
    define(site, redirection);
    uploads(documents).iter().for_each(|(path, text)| site.write(path, text));
    site.exits(0, &["kb", "create", COLLECTION]);
}

pub fn classify(call: &Call) -> Value {
    json!({"digest": digest_of(&call.text())})
}

fn digest_of(text: &str) -> &str {
    text.split_once("Subject: ").and_then(|(_, rest)| rest.lines().next()).unwrap_or("unreadable")
}

pub fn uploads(documents: usize) -> Vec<(String, String)> {
    (0..documents).map(|number| (format!("uploads/{number:02}.md"), format!("Subject: pump {number}\n"))).collect()
}

/// The path by which a server knows the folder of a run from the command line.
pub fn item_of(run: &Value) -> String {
    format!("/a/local/items/{}", run["item_id"].as_str().unwrap())
}

/// Each effect that exists, as a sorted line.
fn effects(server: &Server, item: &str) -> Option<Vec<String>> {
    let list = |path: &str, name: &str| {
        let (mut all, mut page) = (Vec::new(), server.get(path)?);
        loop {
            all.append(page[name].as_array_mut().unwrap());
            let Some(next) = page["next"].as_str() else { return Some(all) };
            page = server.get(&format!("{path}?before={next}"))?;
        }
    };
    let documents = list(&format!("/kb/collections/{COLLECTION}/documents"), "documents")?;
    let entities = list(&format!("{item}/entities/paper"), "entities")?;
    let messages = list("/notifications", "notifications")?;
    let mut effects: Vec<_> = (documents.iter())
        .map(|filed| format!("document {} {} version {}", filed["path"], filed["digest"], filed["version"]))
        .chain(
            entities.iter().map(|entity| format!("entity {} {}", entity["fields"]["path"], entity["fields"]["digest"])),
        )
        .chain(messages.iter().filter(|sent| sent["topic"] == "filed").map(|sent| format!("message {}", sent["title"])))
        .collect();
    effects.sort();
    Some(effects)
}

/// Nothing behind the gate has happened.
pub fn assert_no_effect(server: &Server, item: &str, workspace: &Path) -> Option<()> {
    assert_eq!(effects(server, item)?, [""; 0], "something passed the gate unapproved");
    assert!(!workspace.join("published.txt").exists(), "a command passed the gate unapproved");
    Some(())
}

/// [`assert_no_effect`] for the command line's folder.
pub fn assert_folder_waits(site: &Site, run: &Value) {
    assert_no_effect(&Server::start(site), &item_of(run), &site.path("")).unwrap();
}

/// Each effect has happened once, and the workspace holds what an undisturbed run leaves.
pub fn assert_finished(server: &Server, item: &str, workspace: &Path, uploads: &[(String, String)]) -> Option<()> {
    let (mut expected, mut files) = (Vec::new(), BTreeMap::from([("published.txt".into(), "published\n".to_owned())]));
    for (path, text) in uploads {
        let digest = digest_of(text);
        expected.push(format!("document {path:?} {digest:?} version 1"));
        expected.extend([format!("entity {path:?} {digest:?}"), format!("message {path:?}")]);
        files.extend([(PathBuf::from(path), text.clone()), (Path::new("copies").join(path), format!("{text}end\n"))]);
    }
    expected.sort();
    assert_eq!(effects(server, item)?, expected);
    assert_eq!(visible_files(workspace), files);
    Some(())
}

/// [`assert_finished`] for the command line's folder.
pub fn assert_folder_finished(site: &Site, run: &Value, documents: usize) {
    assert!(run["status"] == "done" && run["failures"] == json!([]), "{run:#}");
    site.assert_nothing_runs();
    assert_finished(&Server::start(site), &item_of(run), &site.path(""), &uploads(documents)).unwrap();
}

/// The text of each file that is not Cairn's own.
pub fn visible_files(workspace: &Path) -> BTreeMap<PathBuf, String> {
    let files = files_in(workspace).into_iter().map(|file| file.strip_prefix(workspace).unwrap().to_owned());
    let visible = files.filter(|file| !file.to_string_lossy().starts_with(".workflow"));
    visible.map(|file| (file.clone(), fs::read_to_string(workspace.join(file)).unwrap())).collect()
}

/// The entries of steps, without the gate's files.
pub fn entries(workspace: &Path) -> Vec<PathBuf> {
    let steps = ["copy", "classify", "file", "record", "announce", "publish"];
    steps.iter().flat_map(|step| files_in(&workspace.join(format!(".workflow/w/step_{step}")))).collect()
}

/// Remembers what was in the journal, to notice a step that executes again.
#[derive(Default)]
pub struct Witness {
    /// When each entry was written.
    journaled: BTreeMap<PathBuf, (i64, i64)>,
    /// The ends of the paths of entries that are meant to be made again.
    pub excused: Vec<String>,
}

impl Witness {
    /// Call it when no process is alive.
    pub fn look(&mut self, site: &Site, workspace: &Path) {
        site.assert_nothing_runs();
        self.journaled.retain(|entry, _| !self.excused.iter().any(|end| entry.ends_with(end)));
        for key in site.model.asked("CLASSIFY") {
            let entry = workspace.join(format!(".workflow/w/step_classify/{key}.json"));
            assert!(!self.journaled.contains_key(&entry), "the model was asked about {key} again");
        }
        let written = |entry: &PathBuf| entry.metadata().map(|file| (file.mtime(), file.mtime_nsec())).unwrap();
        let now: BTreeMap<_, _> =
            entries(workspace).into_iter().map(|entry| (entry.clone(), written(&entry))).collect();
        for (entry, written) in &self.journaled {
            assert_eq!(now.get(entry), Some(written), "the step of {} executed again", entry.display());
        }
        self.journaled = now;
    }
}
