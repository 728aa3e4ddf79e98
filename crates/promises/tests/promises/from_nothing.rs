//! The central promise: an incremental run leaves what a run from nothing would, and a further run executes nothing.

use std::collections::BTreeMap;

use cairn_testkit::Answer;
use fastrand::Rng;
use serde_json::{Value, json};

use crate::folder::Folder;
use crate::steps::*;

const RANKS: usize = 6;
const SOURCES: usize = 4;

/// A step that makes `made<rank>` or files under `each<rank>/`, from the sources and from what lower ranks made.
fn random_step(random: &mut Rng, rank: usize) -> Value {
    let (name, own, word) = (format!("s{rank}"), format!("made{rank}"), random.u8(..3));
    let (source, lower) = (format!("src/{}", random.usize(..SOURCES)), random.usize(..rank.max(1)));
    let (made, folder) = if rank == 0 {
        ("none".to_owned(), "none".to_owned())
    } else {
        (format!("made{lower}"), format!("each{lower}"))
    };
    let inner = format!("e{rank}");
    match random.u8(..12) {
        0 => say(&name, &format!("word {word}"), &own),
        1 => json!({"type": "agent", "name": name, "prompt": format!("{word} COPY <<{made}>>"), "out": own}),
        2 => json!({"type": "agent", "name": name, "prompt": format!("{word} COPY <<{source}>>"), "out": own}),
        3 => shell(&name, &format!("cat {source} {made} >> {own}; echo {word} >> {own}")),
        4 => shell(&name, &format!("if test -e {made}; then echo {rank}.{word} >> {made}; fi")),
        5 => shell(&name, &format!("mv {made} {own}; true")),
        6 => shell(&name, &format!("rm -f {made}; : {word}")),
        7 => shell(&name, &format!("ls src > {own}; ls {folder}/src >> {own} || : {word}")),
        8 => each(&name, "src/*", [say(&inner, &format!("{{item}} {word}"), &format!("each{rank}/{{item}}"))]),
        9 => each(
            &name,
            "src/*",
            [shell(
                &inner,
                &format!("mkdir -p each{rank}/src; cat {{item}} > each{rank}/{{item}}; grep -qv {word} {{item}}"),
            )],
        ),
        10 => each(&name, format!("{folder}/src/*"), [shell(&inner, &format!("echo {rank}.{word} >> {{item}}"))]),
        _ => shell(&name, &format!("cat {folder}/src/* > {own}; true")),
    }
}

fn folder() -> Folder {
    let folder = Folder::new();
    folder.model.on_call("COPY", |call| match call.results().pop() {
        Some(text) => format!("copy of {text}").into(),
        None => Answer::tool("read_file", json!({"path": call.argument()})),
    });
    folder
}

fn edit(random: &mut Rng, folder: &Folder, steps: &mut BTreeMap<usize, Value>) -> String {
    let (kind, source) = (random.u8(..6), format!("src/{}", random.usize(..SOURCES)));
    let mut delete_one = |journals: bool, wanted: fn(&str) -> bool| {
        let victim = random.choice(folder.files(journals).into_keys().filter(|name| wanted(name)).collect::<Vec<_>>());
        victim.iter().for_each(|name| folder.delete(name));
        format!("deleted {victim:?}")
    };
    match kind {
        0 => delete_one(false, |_| true),
        1 => delete_one(true, |name| name.contains("/step_")),
        2 => {
            folder.write(&source, random.u8(..3));
            format!("wrote {source}")
        }
        3 if steps.len() > 1 => format!("removed {:?}", steps.remove(&random.usize(..RANKS))),
        _ => {
            let rank = random.usize(..RANKS);
            let step = steps.entry(rank).insert_entry(random_step(random, rank));
            format!("defined {}", step.get())
        }
    }
}

#[test]
fn random_edits_leave_what_a_run_from_nothing_would() {
    // `CAIRN_TEST_SEEDS=100..900` tries others.
    let seeds = std::env::var("CAIRN_TEST_SEEDS").unwrap_or_else(|_| "0..12".to_owned());
    let (first, end) = seeds.split_once("..").unwrap();
    for seed in first.parse().unwrap()..end.parse().unwrap() {
        let mut random = Rng::with_seed(seed);
        let (mut incremental, mut fresh) = (folder(), folder());
        let mut steps: BTreeMap<usize, Value> = (0..RANKS).map(|rank| (rank, random_step(&mut random, rank))).collect();
        (0..SOURCES).for_each(|source| incremental.write(&format!("src/{source}"), source));
        let mut story = vec![format!("seed {seed}: {}", json!(steps))];
        for _ in 0..8 {
            story.push(format!("ran {:?}", incremental.define(steps.values().cloned()).finish()));
            let files = incremental.files(false);

            std::fs::read_dir(fresh.path("")).unwrap().flatten().for_each(|entry| {
                std::fs::remove_dir_all(entry.path()).or_else(|_| std::fs::remove_file(entry.path())).unwrap();
            });
            std::fs::create_dir(fresh.path("src")).unwrap();
            files.iter().filter(|(name, _)| name.starts_with("src/")).for_each(|(name, text)| fresh.write(name, text));
            fresh.define(steps.values().cloned()).finish();
            assert_eq!(files, fresh.files(false), "{}", story.join("\n"));

            let failed: Vec<_> = incremental
                .progress()
                .failures
                .iter()
                .map(|failure| format!("{}/{}", failure.step, failure.key))
                .collect();
            incremental.finish();
            let mut again = incremental.reasons();
            again.retain(|step, _| !failed.contains(step));
            assert_eq!((again, incremental.files(false)), (BTreeMap::new(), files), "{}", story.join("\n"));
            (0..random.u8(1..3)).for_each(|_| story.push(edit(&mut random, &incremental, &mut steps)));
        }
    }
}
