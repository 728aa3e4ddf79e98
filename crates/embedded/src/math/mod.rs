//! The arithmetic of a transformer, on row-major slices of `f32` with one row for each token.
//!
//! No row's result depends on the rows computed beside it or on the number of threads, so neither
//! batching nor a reused prefix can change an answer.

pub mod attention;
#[cfg(target_arch = "x86_64")]
mod avx2;
pub mod functions;
pub mod matrix;
#[cfg(target_arch = "x86_64")]
mod vnni;

/// The `f32` values that inner loops treat as one: one AVX-512 register, two of AVX2 or four of NEON.
pub const LANES: usize = 16;

/// Runs `work` compiled for the widest vectors that this processor has.
///
/// Only code inlined into `work` benefits, so it and all that it calls are `#[inline(always)]`.
#[inline(always)]
fn vectorised<T>(work: impl FnOnce() -> T) -> T {
    #[cfg(target_arch = "x86_64")]
    if let Some(vnni) = vnni::Vnni::detect() {
        return vnni.run(work);
    } else if let Some(avx2) = avx2::Avx2::detect() {
        return avx2.run(work);
    }
    work()
}

#[cfg(test)]
fn random_values(random: &mut fastrand::Rng, count: usize) -> Vec<f32> {
    (0..count).map(|_| random.f32() * 2.0 - 1.0).collect()
}
