//! Weights in eight bits, and their product with rows of input.
//!
//! The numbers are those of Q8_0: each run of 32 weights is 32 signed bytes and one 16-bit scale.
//! Input is rounded in the same runs, but to 16 bits, since a transformer's activations hold
//! outliers that 8 bits would let drown their neighbours.

use bytemuck::{Pod, Zeroable};
use bytes::Bytes;
use half::f16;
use rayon::prelude::*;

use super::functions::{maximum_by, round};
use super::{LANES, vectorised};

/// How many neighbouring values share a scale.
pub const BLOCK: usize = 32;

/// The fewest multiplications worth handing to another thread.
const TASK: usize = 1 << 17;

/// The weights that join [`BLOCK`] inputs to [`LANES`] outputs. A *panel* is the run of blocks
/// that joins all the inputs to those outputs.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct WeightBlock {
    /// For each pair of inputs, for each output, the two weights.
    pub(super) pairs: [[[i8; 2]; LANES]; BLOCK / 2],
    /// For each output, the bytes of its `f16` scale. As bytes, a block may lie at any address.
    pub(super) scales: [[u8; 2]; LANES],
}

/// [`BLOCK`] inputs, rounded.
#[derive(Clone, Copy, Zeroable)]
pub(super) struct InputBlock {
    pub pairs: [[i16; 2]; BLOCK / 2],
    pub scale: f32,
}

/// Rounds up to [`LANES`] rows of `weights` into their panel.
pub fn quantise_panel(weights: &[f32], panel: &mut [WeightBlock]) {
    vectorised(
        #[inline(always)]
        || {
            for (lane, row) in weights.chunks(panel.len() * BLOCK).enumerate() {
                for (block, values) in panel.iter_mut().zip(row.as_chunks().0) {
                    let rounded = round_block(values, i8::MAX.into());
                    block.scales[lane] = f16::from_f32(rounded.scale).to_le_bytes();
                    for (pair, values) in block.pairs.iter_mut().zip(rounded.pairs) {
                        pair[lane] = [values[0] as i8, values[1] as i8];
                    }
                }
            }
        },
    );
}

/// Scales `values` so that the largest becomes `limit`, and rounds them.
#[inline(always)]
fn round_block(values: &[f32; BLOCK], limit: f32) -> InputBlock {
    let scale = maximum_by(values, f32::abs) / limit;
    let inverse = if scale.is_normal() { scale.recip() } else { 0.0 };
    let mut rounded = [0_i16; BLOCK];
    for (rounded, value) in rounded.iter_mut().zip(values) {
        *rounded = round(value * inverse) as i16;
    }
    InputBlock { pairs: bytemuck::cast(rounded), scale }
}

/// Rows of input, rounded once for all the matrices that read them.
pub struct Input(Vec<InputBlock>);

impl Input {
    pub fn new(rows: &[f32]) -> Self {
        let mut blocks = vec![InputBlock::zeroed(); rows.len() / BLOCK];
        vectorised(
            #[inline(always)]
            || {
                for (block, values) in blocks.iter_mut().zip(rows.as_chunks().0) {
                    *block = round_block(values, i16::MAX.into());
                }
            },
        );
        Self(blocks)
    }
}

/// A linear layer, or a table of embeddings with one row for each output.
#[derive(Clone)]
pub struct Matrix {
    panels: Bytes,
    outputs: usize,
    panel_length: usize,
}

impl Matrix {
    /// `None` unless `panels` holds a matrix of this shape.
    pub fn new(panels: Bytes, outputs: usize, inputs: usize) -> Option<Self> {
        let panel_length = inputs / BLOCK;
        let blocks = bytemuck::try_cast_slice::<u8, WeightBlock>(&panels).ok()?.len();
        let fits = inputs.is_multiple_of(BLOCK) && Some(blocks) == outputs.div_ceil(LANES).checked_mul(panel_length);
        (fits && blocks > 0).then_some(Self { panels, outputs, panel_length })
    }

    fn blocks(&self) -> &[WeightBlock] {
        bytemuck::cast_slice(&self.panels)
    }

    /// The weights of one output.
    pub fn row(&self, output: usize) -> impl Iterator<Item = f32> {
        let lane = output % LANES;
        self.blocks()[output / LANES * self.panel_length..][..self.panel_length].iter().flat_map(move |block| {
            let scale = f16::from_le_bytes(block.scales[lane]).to_f32();
            block.pairs.iter().flat_map(move |pair| pair[lane]).map(move |weight| f32::from(weight) * scale)
        })
    }

    /// One row of outputs for each row of `input`.
    pub fn multiply(&self, input: &Input) -> Vec<f32> {
        let rows = input.0.len() / self.panel_length;
        if rows == 0 {
            return Vec::new();
        }
        // Threads divide the weights among them, so that each is fetched from memory once.
        let mut by_panel = vec![[0.0; LANES]; self.outputs.div_ceil(LANES) * rows];
        by_panel
            .par_chunks_mut(rows)
            .zip(self.blocks().par_chunks(self.panel_length))
            .with_min_len(TASK.div_ceil(input.0.len() * BLOCK * LANES))
            .for_each(|(output, panel)| {
                #[cfg(target_arch = "x86_64")]
                if let Some(vnni) = super::vnni::Vnni::detect() {
                    return vnni.multiply_panel(panel, &input.0, output);
                } else if let Some(avx2) = super::avx2::Avx2::detect() {
                    return avx2.multiply_panel(panel, &input.0, output);
                }
                multiply_panel(panel, &input.0, output);
            });

        let mut by_row = vec![0.0; rows * self.outputs];
        by_row.par_chunks_mut(self.outputs).enumerate().with_min_len(LANES).for_each(|(row, output)| {
            let (whole, rest) = output.as_chunks_mut::<LANES>();
            let mut panels = by_panel[row..].iter().step_by(rows);
            whole.iter_mut().zip(&mut panels).for_each(|(output, values)| *output = *values);
            rest.iter_mut().zip(panels.flatten()).for_each(|(output, value)| *output = *value);
        });
        by_row
    }
}

/// The portable kernel: the outputs of one panel for each row of `input`.
fn multiply_panel(panel: &[WeightBlock], input: &[InputBlock], output: &mut [[f32; LANES]]) {
    for (row, totals) in input.chunks(panel.len()).zip(output) {
        for (weights, values) in panel.iter().zip(row) {
            // At most 32 × 127 × 32,767, far from overflow.
            let mut sums = [0_i32; LANES];
            for (pairs, [first, second]) in weights.pairs.iter().zip(values.pairs) {
                for (sum, pair) in sums.iter_mut().zip(pairs) {
                    *sum += i32::from(pair[0]) * i32::from(first) + i32::from(pair[1]) * i32::from(second);
                }
            }
            for ((total, sum), scale) in totals.iter_mut().zip(sums).zip(weights.scales) {
                *total = (sum as f32).mul_add(f16::from_le_bytes(scale).to_f32() * values.scale, *total);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::math::random_values;

    fn quantise(weights: &[f32], inputs: usize) -> Matrix {
        let outputs = weights.len() / inputs;
        let mut blocks = vec![WeightBlock::zeroed(); outputs.div_ceil(LANES) * inputs / BLOCK];
        for (rows, panel) in weights.chunks(LANES * inputs).zip(blocks.chunks_mut(inputs / BLOCK)) {
            quantise_panel(rows, panel);
        }
        Matrix::new(Bytes::copy_from_slice(bytemuck::cast_slice(&blocks)), outputs, inputs).unwrap()
    }

    #[test]
    fn products_of_any_shape_match_plain_arithmetic() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..50 {
            let (rows, outputs, inputs) = (random.usize(1..11), random.usize(1..70), BLOCK * random.usize(1..5));
            let weights = random_values(&mut random, outputs * inputs);
            let mut input = random_values(&mut random, rows * inputs);
            input[..BLOCK].fill(0.0);
            let matrix = quantise(&weights, inputs);

            let kept: Vec<f32> = (0..outputs).flat_map(|output| matrix.row(output)).collect();
            assert!(kept.iter().zip(&weights).all(|(kept, weight)| (kept - weight).abs() < 0.005));
            let product = matrix.multiply(&Input::new(&input));
            assert_eq!(product.len(), rows * outputs);
            for (index, value) in product.iter().enumerate() {
                let row = &input[index / outputs * inputs..];
                let expected: f32 = matrix.row(index % outputs).zip(row).map(|(weight, value)| weight * value).sum();
                assert!((value - expected).abs() < 1e-3, "{value} is not {expected}");
            }
        }
    }

    #[test]
    fn every_kernel_gives_the_same_bits() {
        let mut random = fastrand::Rng::with_seed(2);
        let matrix = quantise(&random_values(&mut random, LANES * 96), 96);
        for rows in 1..26 {
            let input = Input::new(&random_values(&mut random, rows * 96));
            let mut portable = vec![[0.0; LANES]; rows];
            multiply_panel(matrix.blocks(), &input.0, &mut portable);
            assert_eq!(matrix.multiply(&input), portable.as_flattened());
            // Where there is a wider kernel, that was the one just tried.
            #[cfg(target_arch = "x86_64")]
            if let Some(avx2) = crate::math::avx2::Avx2::detect() {
                let mut output = vec![[0.0; LANES]; rows];
                avx2.multiply_panel(matrix.blocks(), &input.0, &mut output);
                assert_eq!(output, portable);
            }
        }
    }
}
