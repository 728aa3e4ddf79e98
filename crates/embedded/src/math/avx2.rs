//! The matrix kernel for x86 processors since 2013, chosen at run time.
//!
//! `vpmaddwd` multiplies sixteen pairs of 16-bit integers and adds neighbours, which is twice the
//! work of a floating-point multiply-add. A [`WeightBlock`] is laid out so that those neighbours
//! belong to the same output, and no sum across a register is ever needed.
#![expect(unsafe_code, reason = "instructions that are detected at run time cannot be called without it")]

use std::arch::x86_64::*;

use bytemuck::cast;

use super::LANES;
use super::matrix::{BLOCK, InputBlock, WeightBlock};

/// Rows of input that share one pass over the weights; their sums fill half of the registers.
const ROWS: usize = 4;

/// How many blocks ahead to ask for weights. The processor's own prefetch stops at each page's end.
const PREFETCH: usize = 4;

/// Proof that the processor has AVX2, FMA and F16C.
#[derive(Clone, Copy)]
pub struct Avx2(());

impl Avx2 {
    #[inline]
    pub fn detect() -> Option<Self> {
        (is_x86_feature_detected!("avx2") && is_x86_feature_detected!("fma") && is_x86_feature_detected!("f16c"))
            .then_some(Self(()))
    }

    #[inline]
    pub fn run<T>(self, work: impl FnOnce() -> T) -> T {
        #[target_feature(enable = "avx2,fma")]
        fn run<T>(work: impl FnOnce() -> T) -> T {
            work()
        }
        // SAFETY: `self` exists only where the features were detected.
        unsafe { run(work) }
    }

    /// Gives the same bits as the portable `multiply_panel`.
    pub fn multiply_panel(self, panel: &[WeightBlock], input: &[InputBlock], output: &mut [[f32; LANES]]) {
        for (input, output) in input.chunks(ROWS * panel.len()).zip(output.chunks_mut(ROWS)) {
            // SAFETY: `self` exists only where the features were detected.
            unsafe {
                match output.len() {
                    1 => multiply_rows::<1>(panel, input, output),
                    2 => multiply_rows::<2>(panel, input, output),
                    3 => multiply_rows::<3>(panel, input, output),
                    _ => multiply_rows::<ROWS>(panel, input, output),
                }
            }
        }
    }
}

/// Asks for the same `pair` of a later block.
#[inline]
#[target_feature(enable = "sse")]
pub(super) fn prefetch(block: &WeightBlock, pair: usize) {
    let ahead = std::ptr::from_ref(block).wrapping_add(PREFETCH).cast::<i8>();
    _mm_prefetch::<_MM_HINT_T0>(ahead.wrapping_add(pair * size_of::<WeightBlock>() / (BLOCK / 2)));
}

#[target_feature(enable = "avx2,fma,f16c")]
fn multiply_rows<const N: usize>(panel: &[WeightBlock], input: &[InputBlock], output: &mut [[f32; LANES]]) {
    let rows: [&[InputBlock]; N] = std::array::from_fn(|row| &input[row * panel.len()..][..panel.len()]);
    let mut totals = [[_mm256_setzero_ps(); 2]; N];
    for (index, block) in panel.iter().enumerate() {
        let mut sums = [[_mm256_setzero_si256(); 2]; N];
        for pair in 0..BLOCK / 2 {
            prefetch(block, pair);
            let [low, high]: [__m128i; 2] = cast(block.pairs[pair]);
            let weights = [_mm256_cvtepi8_epi16(low), _mm256_cvtepi8_epi16(high)];
            for row in 0..N {
                let values = _mm256_set1_epi32(cast(rows[row][index].pairs[pair]));
                for half in 0..2 {
                    sums[row][half] = _mm256_add_epi32(sums[row][half], _mm256_madd_epi16(weights[half], values));
                }
            }
        }
        let scales: [__m128i; 2] = cast(block.scales);
        for row in 0..N {
            for half in 0..2 {
                let scale = _mm256_mul_ps(_mm256_cvtph_ps(scales[half]), _mm256_set1_ps(rows[row][index].scale));
                totals[row][half] = _mm256_fmadd_ps(_mm256_cvtepi32_ps(sums[row][half]), scale, totals[row][half]);
            }
        }
    }
    for (output, total) in output.iter_mut().zip(totals) {
        *output = cast(total);
    }
}
