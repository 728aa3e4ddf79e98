//! One collection's vectors in memory, a byte for each dimension. The scan is bound by memory, so a quarter of the
//! bytes is a quarter of the time; a cosine moves by about 0.001.

use std::collections::HashSet;

use cairn_store::{Cell, Connection, Result, StoreError};
use sea_query::{Expr, ExprTrait, Order, Query, SelectStatement};

use crate::search::fusion::{Scored, best_first};

/// The stored form: the scale as four bytes, and then one signed byte for each dimension.
pub(super) fn encode(vector: &[f32]) -> Vec<u8> {
    let scale = vector.iter().fold(f32::MIN_POSITIVE, |largest, each| largest.max(each.abs())) / 127.0;
    scale.to_le_bytes().into_iter().chain(vector.iter().map(|each| (each / scale).round() as i8 as u8)).collect()
}

pub(super) fn decode(cell: Cell<'_>) -> Result<Vec<f32>> {
    let (scale, bytes) = split(cell)?;
    Ok(bytes.iter().map(|byte| f32::from(*byte as i8) * scale).collect())
}

fn split(cell: Cell<'_>) -> Result<(f32, &[u8])> {
    match cell {
        Cell::Bytes([a, b, c, d, bytes @ ..]) => Ok((f32::from_le_bytes([*a, *b, *c, *d]), bytes)),
        _ => Err(StoreError::Malformed("a column should hold a vector".to_owned())),
    }
}

struct Entry {
    /// The id of the stored row.
    id: i64,
    chunk: i64,
    scale: f32,
    bytes: Box<[u8]>,
}

#[derive(Default)]
pub(super) struct Matrix {
    /// In the order of their ids.
    entries: Vec<Entry>,
    /// The collection's revision when deletions were last looked for.
    revision: i64,
}

impl Matrix {
    /// Takes in what any process has stored or deleted since the last call. `embedder` is always the same.
    pub fn refresh(&mut self, connection: &Connection<'_>, collection: i64, embedder: &str) -> Result<()> {
        let stored = || -> SelectStatement {
            let own = Expr::col("collection_id").eq(collection).and(Expr::col("embedder").eq(embedder));
            Query::select().from("chunk_vectors").and_where(own).take()
        };
        let last = self.entries.last().map_or(0, |entry| entry.id);
        let mut newer = stored();
        newer.columns(["id", "chunk_id", "vector"]).and_where(Expr::col("id").gt(last)).order_by("id", Order::Asc);
        connection.each(&newer, |row| {
            let (scale, bytes) = split(row.cell(2)?)?;
            self.entries.push(Entry { id: row.get(0)?, chunk: row.get(1)?, scale, bytes: bytes.into() });
            Ok(())
        })?;

        let mut query = Query::select();
        query.column("revision").from("collections").and_where(Expr::col("id").eq(collection));
        let revision = connection.one(&query, |row| row.get(0))?;
        // A reader with an older snapshot must not drop what a newer one has loaded.
        if revision > self.revision {
            let count: usize = connection.one(stored().expr(Expr::col("id").count()), |row| row.get(0))?;
            if count < self.entries.len() {
                let live: HashSet<i64> = connection.all(stored().column("id"), |row| row.get(0))?.into_iter().collect();
                self.entries.retain(|entry| live.contains(&entry.id));
            }
            self.revision = revision;
        }
        Ok(())
    }

    pub fn nearest(&self, vector: &[f32], count: usize) -> Vec<Scored> {
        let largest = vector.iter().fold(f32::MIN_POSITIVE, |largest, each| largest.max(each.abs()));
        let scale = largest / QUERY_RANGE;
        let query: Vec<i16> = vector.iter().map(|each| (each / scale).round() as i16).collect();
        let comparable = self.entries.iter().filter(|entry| entry.bytes.len() == query.len());
        let mut scored: Vec<Scored> = comparable
            .map(|entry| Scored { chunk: entry.chunk, score: dot(&entry.bytes, &query) as f32 * entry.scale * scale })
            .collect();
        if scored.len() > count {
            scored.select_nth_unstable_by(count, best_first);
            scored.truncate(count);
        }
        scored
    }
}

/// Small enough that a sum over 16,000 dimensions fits 32 bits.
const QUERY_RANGE: f32 = 1023.0;

/// Written so that the compiler multiplies eight or more pairs at once.
fn dot(bytes: &[u8], query: &[i16]) -> i32 {
    let products = bytes.iter().zip(query).map(|(byte, each)| i32::from(*byte as i8) * i32::from(*each));
    products.fold(0, i32::wrapping_add)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stored_vector_keeps_its_cosines() {
        let mut random = fastrand::Rng::with_seed(4);
        let mut unit = || {
            let vector: Vec<f32> = (0..384).map(|_| random.f32() - 0.5).collect();
            let length = vector.iter().map(|each| each * each).sum::<f32>().sqrt();
            vector.into_iter().map(|each| each / length).collect::<Vec<_>>()
        };
        for _ in 0..100 {
            let (stored, query) = (unit(), unit());
            let encoded = encode(&stored);
            assert_eq!(encode(&decode(Cell::Bytes(&encoded)).unwrap())[4..], encoded[4..]);
            let (scale, bytes) = split(Cell::Bytes(&encoded)).unwrap();
            let matrix = Matrix { entries: vec![Entry { id: 1, chunk: 1, scale, bytes: bytes.into() }], revision: 0 };
            let exact: f32 = stored.iter().zip(&query).map(|(left, right)| left * right).sum();
            assert!((matrix.nearest(&query, 1)[0].score - exact).abs() < 0.001);
        }
    }
}
