//! Filing 10,000 small documents, beside inserting their text into a bare FTS5 table with the same durability.

use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use cairn_agent::{Assistant, AssistantSettings};
use cairn_engine::{Services, StepContext};
use cairn_knowledge::{Knowledge, Principal, Search};
use cairn_model::Models;
use cairn_sandbox::LocalSandbox;
use cairn_store::Actor;
use cairn_workspace::Workspace;
use futures_util::{StreamExt, TryStreamExt, stream};
use tempfile::TempDir;

use crate::corpus::Corpus;
use crate::{COLLECTION, Result, open};

const DOCUMENTS: usize = 10_000;
/// As many as a map has under way by default.
const AT_ONCE: usize = 16;
const ROUNDS: usize = 5;

pub async fn run() -> Result {
    // Bare FTS5 takes a Chinese sentence for one word, where Cairn indexes each character and pair.
    measure("English", false).await?;
    measure("a third in Chinese", true).await
}

async fn measure(language: &str, has_chinese: bool) -> Result {
    let mut corpus = Corpus::new();
    let document = |_| {
        let chinese = has_chinese && corpus.is_chinese();
        corpus.paragraph(chinese)
    };
    let texts: Vec<String> = (0..DOCUMENTS).map(document).collect();
    let files = TempDir::new()?;
    for (number, text) in texts.iter().enumerate() {
        std::fs::write(files.path().join(format!("{number}.md")), text)?;
    }
    println!("{DOCUMENTS} x 400 bytes, {language}; seconds, the median of {ROUNDS}\nat once  bare FTS5  Cairn  ratio");
    let only = std::env::args().nth(2).map(|text| text.parse()).transpose()?;
    for at_once in only.map_or(vec![1, AT_ONCE, DOCUMENTS], |only| vec![only]) {
        let mut rounds = Vec::new();
        for _ in 0..ROUNDS {
            rounds.push([bare(&texts, at_once)?, file(files.path(), at_once).await?]);
        }
        let [bare, cairn] = [0, 1].map(|side| {
            rounds.sort_by_key(|round| round[side]);
            rounds[ROUNDS / 2][side].as_secs_f64()
        });
        println!("{at_once:>7} {bare:>10.2} {cairn:>6.2} {:>6.1}", cairn / bare);
    }
    Ok(())
}

async fn file(folder: &Path, at_once: usize) -> Result<Duration> {
    let (knowledge, _data) = open(None).await?;
    let context = &context(&knowledge, folder)?;
    let ingest = async |number: usize| {
        let arguments = [("collection", COLLECTION.to_owned()), ("path", format!("{number}.md"))];
        let arguments = arguments.into_iter().map(|(name, value)| (name.to_owned(), value.into())).collect();
        context.call("ingest_to_collection", &arguments).await.map(drop)
    };
    let started = Instant::now();
    stream::iter(0..DOCUMENTS).map(ingest).buffer_unordered(at_once).try_collect::<()>().await?;
    // A search makes the index take in its last batch.
    knowledge.search(&Actor::first(), &Search::new(Some(COLLECTION), "0")).await?;
    Ok(started.elapsed())
}

/// What a step that files from `folder` has to work with.
fn context(knowledge: &Knowledge, folder: &Path) -> Result<StepContext> {
    let principal = Principal { actor: Actor::first(), editor: None, item: "bench".into(), run: None, date: None };
    let services = Services {
        agent: Arc::new(Assistant::new(AssistantSettings::new(Arc::new(Models::new(Default::default()))))),
        sandbox: Arc::new(LocalSandbox::new(Default::default())),
        capabilities: knowledge.capabilities(principal),
    };
    Ok(StepContext::detached(
        "file",
        Arc::new(Workspace::open(folder)?),
        Default::default(),
        services,
        Arc::new(|_| ()),
    ))
}

fn bare(texts: &[String], to_a_commit: usize) -> Result<Duration> {
    let folder = TempDir::new()?;
    let mut connection = rusqlite::Connection::open(folder.path().join("bare.db"))?;
    connection.execute_batch(
        "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL;
         CREATE VIRTUAL TABLE texts USING fts5(text, tokenize = 'porter unicode61')",
    )?;
    let started = Instant::now();
    for batch in texts.chunks(to_a_commit) {
        let transaction = connection.transaction()?;
        for text in batch {
            transaction.prepare_cached("INSERT INTO texts VALUES (?)")?.execute([text])?;
        }
        transaction.commit()?;
    }
    Ok(started.elapsed())
}
