//! Scaled dot-product attention over remembered keys and values.

use half::bf16;

use super::functions::softmax;
use super::{LANES, vectorised};

/// Queries that share one pass over the keys and values.
const ROWS: usize = 4;

/// The bits of [`LANES`] `bf16` values: the precision in which these models are trained, at half
/// the memory of `f32`.
type Lanes = [u16; LANES];

/// What one head asks for one token.
pub struct Query<'a> {
    pub vector: &'a [f32],
    /// How many positions, from the first, it may attend to.
    pub visible: usize,
}

/// The keys and values of one head.
pub struct Memory {
    /// In tiles of [`LANES`] positions, each holding one entry for each dimension.
    keys: Vec<Lanes>,
    /// Position by position.
    values: Vec<Lanes>,
    width: usize,
}

impl Memory {
    /// `width`, the length of each vector, is a multiple of [`LANES`].
    pub fn new(width: usize) -> Self {
        Self { keys: Vec::new(), values: Vec::new(), width }
    }

    /// A copy of the first `positions`.
    pub fn prefix(&self, positions: usize) -> Self {
        Self {
            keys: self.keys[..positions.div_ceil(LANES) * self.width].to_vec(),
            values: self.values[..positions * self.width / LANES].to_vec(),
            width: self.width,
        }
    }

    /// Remembers the next position.
    pub fn push(&mut self, key: &[f32], value: &[f32]) {
        let narrow = |value: f32| bf16::from_f32(value).to_bits();
        let position = self.values.len() * LANES / self.width;
        let tile = position / LANES * self.width;
        self.keys.resize(tile + self.width, [0; LANES]);
        for (entry, key) in self.keys[tile..].iter_mut().zip(key) {
            entry[position % LANES] = narrow(*key);
        }
        self.values.extend(value.as_chunks::<LANES>().0.iter().map(|chunk| chunk.map(narrow)));
    }

    /// One vector for each query, end to end.
    pub fn attend(&self, queries: &[Query]) -> Vec<f32> {
        let mut output = vec![0.0; queries.len() * self.width];
        let mut scores = Vec::new();
        vectorised(
            #[inline(always)]
            || {
                let (groups, rest) = queries.as_chunks::<ROWS>();
                let (grouped, single) = output.split_at_mut(groups.len() * ROWS * self.width);
                for (group, output) in groups.iter().zip(grouped.chunks_mut(ROWS * self.width)) {
                    self.attend_together(group, &mut scores, output);
                }
                for (query, output) in rest.iter().zip(single.chunks_mut(self.width)) {
                    self.attend_together(std::array::from_ref(query), &mut scores, output);
                }
            },
        );
        output
    }

    #[inline(always)]
    fn attend_together<const N: usize>(&self, queries: &[Query; N], scores: &mut Vec<f32>, output: &mut [f32]) {
        let visible = queries.iter().map(|query| query.visible).max().unwrap_or(0);
        let padded = visible.next_multiple_of(LANES);
        let scale = (self.width as f32).sqrt().recip();
        scores.resize(N * padded, 0.0);

        let vectors = queries.each_ref().map(|query| query.vector);
        for (tile, keys) in self.keys.chunks(self.width).take(padded / LANES).enumerate() {
            for (row, products) in combine(vectors, keys, 1).iter().enumerate() {
                for (score, product) in scores[row * padded + tile * LANES..][..LANES].iter_mut().zip(products) {
                    *score = product * scale;
                }
            }
        }
        for (scores, query) in scores.chunks_mut(padded).zip(queries) {
            scores[query.visible..].fill(f32::NEG_INFINITY);
            softmax(scores);
        }

        let weights: [&[f32]; N] = std::array::from_fn(|row| &scores[row * padded..][..visible]);
        let parts = self.width / LANES;
        for part in 0..parts {
            for (row, sums) in combine(weights, &self.values[part..], parts).iter().enumerate() {
                output[row * self.width + part * LANES..][..LANES].copy_from_slice(sums);
            }
        }
    }
}

/// For each row of `factors`, the sum of every `stride`th entry times its factor.
#[inline(always)]
fn combine<const N: usize>(mut factors: [&[f32]; N], entries: &[Lanes], stride: usize) -> [[f32; LANES]; N] {
    // Rows known to be of one length need no bounds checks in the loop.
    let count = factors[0].len();
    for row in &mut factors {
        *row = &row[..count];
    }
    let mut sums = [[0.0; LANES]; N];
    for index in 0..count {
        let entry = &entries[index * stride];
        for row in 0..N {
            for lane in 0..LANES {
                let value = f32::from_bits(u32::from(entry[lane]) << 16);
                sums[row][lane] = value.mul_add(factors[row][index], sums[row][lane]);
            }
        }
    }
    sums
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::math::random_values;

    #[test]
    fn attention_matches_plain_arithmetic_however_queries_are_grouped() {
        let mut random = fastrand::Rng::with_seed(3);
        let (width, positions) = (32, 39);
        let mut vectors = || (0..positions).map(|_| random_values(&mut random, width)).collect::<Vec<_>>();
        let (queries, keys, values) = (vectors(), vectors(), vectors());
        let mut memory = Memory::new(width);
        keys.iter().zip(&values).for_each(|(key, value)| memory.push(key, value));
        let queries: Vec<_> = queries.iter().zip(1..).map(|(vector, visible)| Query { vector, visible }).collect();

        for (query, output) in queries.iter().zip(memory.attend(&queries).chunks(width)) {
            assert_eq!(memory.prefix(query.visible).attend(std::slice::from_ref(query)), output);
            let dot = |key: &Vec<f32>| key.iter().zip(query.vector).map(|(left, right)| left * right).sum::<f32>();
            let weights: Vec<_> =
                keys[..query.visible].iter().map(|key| (dot(key) / (width as f32).sqrt()).exp()).collect();
            for (dimension, output) in output.iter().enumerate() {
                let sum: f32 = weights.iter().zip(&values).map(|(weight, value)| weight * value[dimension]).sum();
                assert!((output - sum / weights.iter().sum::<f32>()).abs() < 0.01);
            }
        }
    }
}
