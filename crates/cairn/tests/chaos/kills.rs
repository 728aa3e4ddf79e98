//! SIGKILL, at random moments and at every fault point.

use std::path::PathBuf;

use serde_json::{Value, json};

use crate::support::intake::{self, APPEND, COLLECTION, DOCUMENTS, Witness};
use crate::support::killer::{Kill, Killer, Life, Point, RANDOM};
use crate::support::server::Server;
use crate::support::site::Site;
use crate::support::{eventually, setting};

/// A server gives a run up after five kills in a row.
const KILLS_IN_A_STAGE: usize = 4;

const UPLOADING: &[Point] = &[("before-upload", 1), ("within-upload", 4), ("after-upload", 1)];
const CLASSIFYING: &[Point] = &[("before-entry", 8), ("after-entry", 8), ("before-rest", 1)];
const STEERING: &[Point] = &[("before-steer", 1), ("after-steer", 1), ("within-steer", 1), ("after-entry", 3)];
const FILING: &[Point] = &[
    ("before-decision", 1),
    ("after-decision", 1),
    ("before-effect", 12),
    ("after-effect", 12),
    ("before-entry", 13),
    ("after-entry", 13),
    ("before-rest", 1),
];

/// Plays rounds until there have been enough kills, at random and at each of these points.
fn until_enough(name: &str, stages: &[&[Point]], round: fn(&mut Killer)) {
    let (mut killer, wanted, mut rounds) = (Killer::new(), setting("KILLS", 30), 0);
    let places: Vec<_> = stages.concat().iter().map(|(point, _)| *point).chain([RANDOM]).collect();
    while killer.total() < wanted || !places.iter().all(|place| killer.kills.contains_key(place)) {
        assert!(rounds < wanted + 10, "some points are never reached: {:?}", killer.kills);
        round(&mut killer);
        rounds += 1;
    }
    println!("{name}: {rounds} runs finished, through {} kills: {:?}", killer.total(), killer.kills);
}

/// One run, from its uploads to its end.
struct Round<'a> {
    site: &'a Site,
    killer: &'a mut Killer,
    workspace: PathBuf,
    witness: Witness,
}

impl Round<'_> {
    /// Begins `attempt` again after each kill. It gives nothing if its process was killed.
    fn stage<T>(&mut self, name: &'static str, points: &[Point], mut attempt: impl FnMut(&Kill) -> Option<T>) -> T {
        for kills in 0.. {
            let kill = if kills < KILLS_IN_A_STAGE { self.killer.plan(name, points) } else { Kill::Never };
            let began = std::time::Instant::now();
            let outcome = attempt(&kill);
            let span = began.elapsed();
            self.witness.look(self.site, &self.workspace);
            match outcome {
                None => self.killer.note_kill(&kill),
                Some(outcome) => {
                    self.killer.note_span(name, span);
                    return outcome;
                }
            }
        }
        unreachable!("the last attempt is left alone")
    }

    /// A stage in which a client makes its calls of one server after another.
    fn serve<T>(&mut self, name: &'static str, points: &[Point], client: impl Fn(&Server) -> Option<T>) -> T {
        let site = self.site;
        self.stage(name, points, |kill| {
            let server = Server::of(Life::begin(site.command(&["serve"]), kill));
            client(&server).or_else(|| server.life.end().map(|ended| panic!("the server ended: {ended:?}")))
        })
    }
}

fn in_a_terminal(killer: &mut Killer) {
    let site = &Site::new();
    intake::set_up(site, APPEND, DOCUMENTS);
    let mut random = killer.random.fork();
    let mut round = Round { site, killer, workspace: site.path(""), witness: Witness::default() };
    let command = |arguments: &[&str], kill: &Kill| Life::begin(site.command(arguments), kill).end();

    let paused = round.stage("run", CLASSIFYING, |kill| command(&["run", "w"], kill));
    assert_eq!(paused.code, 3, "{paused:#?}");
    let mut run = paused.answer;
    let (item, id) = (intake::item_of(&run), run["id"].clone());
    intake::assert_no_effect(&Server::start(site), &item, &site.path("")).unwrap();

    round.stage("decide", FILING, |kill| {
        let next: &[&str] = if run["status"] == "awaiting_human" { &["decide", "approve"] } else { &["run", "w"] };
        let ended = if run["status"] == "done" { Some(()) } else { command(next, kill).map(drop) };
        run = site.exits(0, &["status"]);
        if run["decisions"] == json!([]) && random.bool() {
            // A decision that was cut short has left its file in the journal, which must approve nothing.
            site.exits(3, &["run", "w"]);
            intake::assert_no_effect(&Server::start(site), &item, &site.path("")).unwrap();
        }
        ended
    });
    assert_eq!((&run["id"], run["decisions"].as_array().unwrap().len()), (&id, 1), "{run:#}");
    intake::assert_folder_finished(site, &run, DOCUMENTS);
}

fn on_a_server(killer: &mut Killer) {
    let site = &Site::new();
    intake::define(site, APPEND);
    let mut uploads = intake::uploads(DOCUMENTS);
    let first = uploads[0].0.clone();
    let item = &{
        let server = Server::start(site);
        server.post("/kb/collections", json!({"name": COLLECTION})).unwrap();
        let item = server.new_item().unwrap();
        server.call(&format!("PUT {item}/files/{first}"), "", b"older").unwrap();
        item
    };
    let workspace = &site.workspace_of(item);
    let mut round = Round { site, killer, workspace: workspace.clone(), witness: Witness::default() };

    let run = &round.serve("upload", &[UPLOADING, CLASSIFYING].concat(), |server| {
        if server.get(&format!("{item}/runs"))?["runs"] == json!([]) {
            // Even a change that finds nothing to do first takes back an upload that was cut short.
            server.send(&format!("DELETE {item}/files/nothing"), "", b"")?;
            let files = intake::visible_files(workspace).into_values().collect::<Vec<_>>();
            let is_whole = files.iter().eq(uploads.iter().map(|(_, text)| text));
            assert!(is_whole || files == ["older"], "half an upload: {files:?}");
        }
        let run = server.trigger(item, "once", &uploads)?;
        server.rests(&run, "awaiting_human").map(|_| run)
    });

    uploads[0].1 = "Subject: steered\n".to_owned();
    let redone = format!("classify/{}", uploads[1].0);
    let edits = json!([{"path": first, "content": uploads[0].1}]);
    site.model.on("STEER", [json!({"rationale": "As asked.", "input_edits": edits, "invalidate": [redone]})]);
    Server::start(site).post(&format!("{run}/steer"), json!({"instruction": "STEER"})).unwrap();
    let invalidated = workspace.join(format!(".workflow/w/step_{redone}.json"));
    let written = || invalidated.metadata().unwrap().modified().unwrap();
    let before = written();
    round.witness.excused = vec![format!("{first}.json"), format!("step_{redone}.json")];
    round.serve("steer", STEERING, |server| {
        if server.get(run)?["pending_steer"] != Value::Null {
            assert!(
                !intake::visible_files(workspace)[&PathBuf::from(&first)].contains("steered"),
                "an unapproved edit"
            );
            server.post(&format!("{run}/steer/confirm"), json!({"approve": true}))?;
        }
        server.rests(run, "awaiting_human")
    });
    assert_ne!(written(), before, "half of the plan was carried out");
    round.witness.excused.clear();

    let finished = round.serve("approve", FILING, |server| {
        if server.get(run)?["decisions"] == json!([]) {
            intake::assert_no_effect(server, item, workspace)?;
            server.post(&format!("{run}/decisions"), json!({"choice": "approve"}))?;
        }
        server.rests(run, "done")
    });
    assert_eq!(finished["decisions"].as_array().unwrap().len(), 1);
    let server = Server::start(site);
    assert_eq!(server.get(&format!("{item}/runs")).unwrap()["runs"].as_array().unwrap().len(), 1);
    intake::assert_finished(&server, item, workspace, &uploads).unwrap();
}

#[test]
fn the_command_line_keeps_its_promises() {
    until_enough("command line", &[CLASSIFYING, FILING], in_a_terminal);
}

#[test]
fn the_server_keeps_its_promises() {
    until_enough("server", &[UPLOADING, CLASSIFYING, STEERING, FILING], on_a_server);
}

#[test]
fn cancelling_a_killed_run_undoes_its_unfinished_step() {
    let site = Site::new();
    let script = "cat draft > report; if [ -f stall ]; then echo more >> notes; echo half > new; sleep 600; fi";
    site.define(json!([{"type": "sandbox", "run": script}]));
    site.write("notes", "mine\n");
    site.write("draft", "good\n");
    site.exits(0, &["run", "w"]);
    site.write("draft", "bad\n");
    site.write("stall", "");
    let life = Life::begin(site.command(&["run", "w"]), &Kill::Never);
    eventually("the command has written", || site.path("new").exists());
    drop(life);
    site.assert_nothing_runs();

    assert_eq!(site.exits(0, &["cancel"])["status"], "cancelled");
    assert_eq!([site.read("notes"), site.read("report")], ["mine\n", "good\n"]);
    assert!(!site.path("new").exists());
}
