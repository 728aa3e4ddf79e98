//! The passages that a document is searched in.

use std::collections::HashMap;

use cairn_convert::{Document, Kind};
use cairn_store::{Result, Transaction, insert};
use sea_query::{Expr, ExprTrait, Order, Query};
use serde::{Deserialize, Serialize};

use super::pieces;
use super::records::Record;
use crate::prepared::Prepared;
use crate::search::Index;

/// In bytes. That is about 110 tokens of English or of Chinese, which the smallest embedders read whole.
const LENGTH: usize = 480;
/// Keeps a phrase that straddles a cut in one piece somewhere.
const OVERLAP: usize = 48;
/// A longer text is cut off the async threads.
const QUICK: usize = 64 << 10;

const DIGEST: &str = "digest";

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Chunk {
    place: Option<String>,
    text: String,
}

/// Cuts a document at paragraphs and sentences, and never across two pages, slides or sheets.
pub(super) async fn of_document(document: Document) -> Vec<Chunk> {
    if document.text.len() <= QUICK {
        return cut(&document);
    }
    let cutting = tokio::task::spawn_blocking(move || cut(&document));
    cutting.await.unwrap_or_else(|failure| std::panic::resume_unwind(failure.into_panic()))
}

pub(super) fn of_digest(digest: &str) -> impl Iterator<Item = Chunk> {
    pieces(digest, LENGTH, OVERLAP)
        .into_iter()
        .map(|(_, text)| Chunk { place: Some(DIGEST.to_owned()), text: text.to_owned() })
}

fn cut(document: &Document) -> Vec<Chunk> {
    let mut chunks = Vec::new();
    for (place, text) in document.sections() {
        let (mut line, mut counted) = (1, 0);
        for (start, piece) in pieces(text, LENGTH, OVERLAP) {
            line += text[counted..start].matches('\n').count();
            counted = start;
            let line = || (document.kind == Kind::Text).then(|| format!("line {line}"));
            chunks.push(Chunk { place: place.map(ToString::to_string).or_else(line), text: piece.to_owned() });
        }
    }
    chunks
}

/// What a document was searched by until now.
#[derive(Default)]
pub(super) struct Taken {
    pub chunks: Vec<Chunk>,
    /// By text, with the name of the embedder: a passage that stays the same is not embedded again.
    vectors: HashMap<String, (String, Vec<f32>)>,
}

/// Takes a document out of search.
pub(super) fn take(transaction: &Transaction<'_>, index: &dyn Index, document: &str) -> Result<Taken> {
    let own = Expr::col("document_id").eq(document);
    let mut query = Query::select();
    query.columns(["id", "collection_id", "embedder", "place", "text"]).from("chunks").and_where(own.clone());
    let mut taken = Taken::default();
    transaction.each(query.order_by("id", Order::Asc), |row| {
        let (id, chunk) = (row.get(0)?, Chunk { place: row.get(3)?, text: row.get(4)? });
        if let Some(vector) = index.vector(transaction, id)? {
            taken.vectors.insert(chunk.text.clone(), (row.get(2)?, vector));
        }
        taken.chunks.push(chunk);
        index.remove(transaction, row.get(1)?, id)
    })?;
    transaction.execute(Query::delete().from_table("chunks").and_where(own))?;
    Ok(taken)
}

/// Puts a document into search.
pub(super) fn put(
    transaction: &Transaction<'_>,
    index: &dyn Index,
    collection: i64,
    document: &str,
    path: &str,
    chunks: &[Chunk],
    earlier: &Taken,
) -> Result<()> {
    static INSERT: Prepared = Prepared::new();
    // People look for a file by its name too. Its first passage answers for it.
    let name = path.rsplit('/').next().unwrap_or(path);
    let mut title = name.rsplit_once('.').map_or(name, |(stem, _)| stem);
    for chunk in chunks {
        let kept = earlier.vectors.get(&chunk.text);
        let row = [
            ("document_id", document.into()),
            ("collection_id", collection.into()),
            ("embedder", kept.map_or("", |(embedder, _)| embedder).into()),
            ("place", chunk.place.clone().into()),
            ("title", std::mem::take(&mut title).into()),
            ("text", chunk.text.as_str().into()),
        ];
        match kept {
            None => _ = transaction.execute(&INSERT.insert("chunks", row))?,
            Some((embedder, vector)) => {
                let id = transaction.one(insert("chunks", row).returning_col("id"), |row| row.get(0))?;
                index.set_vector(transaction, collection, id, embedder, vector)?;
            }
        }
    }
    Ok(())
}

/// Searches a document by another reading of the same bytes, and says whether that differs. Its digest stays.
pub(super) fn reread(
    transaction: &Transaction<'_>,
    index: &dyn Index,
    document: &Record,
    new: &[Chunk],
) -> Result<bool> {
    let old = take(transaction, index, &document.id)?;
    let is_digest = |chunk: &&Chunk| chunk.place.as_deref() == Some(DIGEST);
    let chunks: Vec<_> =
        new.iter().filter(|chunk| !is_digest(chunk)).chain(old.chunks.iter().filter(is_digest)).cloned().collect();
    put(transaction, index, document.collection, &document.id, &document.path, &chunks, &old)?;
    Ok(chunks != old.chunks)
}
