//! The matrix kernel for x86 processors with AVX-512 and VNNI, chosen at run time.
//!
//! One register holds a pair of weights for all [`LANES`] outputs, and `vpdpwssd` multiplies and accumulates in one step.
#![expect(unsafe_code, reason = "instructions that are detected at run time cannot be called without it")]

use std::arch::x86_64::*;

use bytemuck::cast;

use super::LANES;
use super::avx2::prefetch;
use super::matrix::{BLOCK, InputBlock, WeightBlock};

/// Proof that the processor has AVX-512 with VNNI.
#[derive(Clone, Copy)]
pub struct Vnni(());

impl Vnni {
    #[inline]
    pub fn detect() -> Option<Self> {
        (is_x86_feature_detected!("avx512bw") && is_x86_feature_detected!("avx512vnni")).then_some(Self(()))
    }

    #[inline]
    pub fn run<T>(self, work: impl FnOnce() -> T) -> T {
        #[target_feature(enable = "avx512bw")]
        fn run<T>(work: impl FnOnce() -> T) -> T {
            work()
        }
        // SAFETY: `self` exists only where the features were detected.
        unsafe { run(work) }
    }

    /// Gives the same bits as the portable `multiply_panel`.
    pub fn multiply_panel(self, panel: &[WeightBlock], mut input: &[InputBlock], mut output: &mut [[f32; LANES]]) {
        while !output.is_empty() {
            // SAFETY: `self` exists only where the features were detected.
            let rows = unsafe {
                // Twelve rows' sums and totals fill the registers.
                match output.len() {
                    1 => multiply_rows::<1>(panel, input, output),
                    2 | 3 => multiply_rows::<2>(panel, input, output),
                    4 | 5 => multiply_rows::<4>(panel, input, output),
                    6 | 7 => multiply_rows::<6>(panel, input, output),
                    8..12 => multiply_rows::<8>(panel, input, output),
                    _ => multiply_rows::<12>(panel, input, output),
                }
            };
            (input, output) = (&input[rows * panel.len()..], &mut output[rows..]);
        }
    }
}

/// Fills the first `N` rows of `output`, and gives `N`.
#[target_feature(enable = "avx512bw,avx512vnni")]
fn multiply_rows<const N: usize>(panel: &[WeightBlock], input: &[InputBlock], output: &mut [[f32; LANES]]) -> usize {
    let rows: [&[InputBlock]; N] = std::array::from_fn(|row| &input[row * panel.len()..][..panel.len()]);
    let mut totals = [_mm512_setzero_ps(); N];
    for (index, block) in panel.iter().enumerate() {
        let mut sums = [_mm512_setzero_si512(); N];
        for pair in 0..BLOCK / 2 {
            prefetch(block, pair);
            let weights = _mm512_cvtepi8_epi16(cast(block.pairs[pair]));
            for (sum, row) in sums.iter_mut().zip(rows) {
                *sum = _mm512_dpwssd_epi32(*sum, weights, _mm512_set1_epi32(cast(row[index].pairs[pair])));
            }
        }
        let scales = _mm512_cvtph_ps(cast(block.scales));
        for ((total, sum), row) in totals.iter_mut().zip(sums).zip(rows) {
            let scale = _mm512_mul_ps(scales, _mm512_set1_ps(row[index].scale));
            *total = _mm512_fmadd_ps(_mm512_cvtepi32_ps(sum), scale, *total);
        }
    }
    for (output, total) in output.iter_mut().zip(totals) {
        // SAFETY: `output` is sixteen `f32`, which is one register.
        unsafe { _mm512_storeu_ps(output.as_mut_ptr(), total) };
    }
    N
}
