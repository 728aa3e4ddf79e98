//! Norms and activations, written without branches or library calls so that they vectorise.

use std::f32::consts::{FRAC_1_SQRT_2, LN_2, LOG2_E};

use super::{LANES, vectorised};

/// Adds `addend` to `values`, repeating it if it is one row and they are many.
pub fn add(values: &mut [f32], addend: &[f32]) {
    for row in values.chunks_mut(addend.len()) {
        row.iter_mut().zip(addend).for_each(|(value, addend)| *value += addend);
    }
}

/// Divides each row by its root mean square, and multiplies it by `weights`.
pub fn rms_norm(rows: &mut [f32], weights: &[f32], epsilon: f32) {
    for row in rows.chunks_mut(weights.len()) {
        let scale = (sum_by(row, |value| value * value) / row.len() as f32 + epsilon).sqrt().recip();
        row.iter_mut().zip(weights).for_each(|(value, weight)| *value *= scale * weight);
    }
}

/// Gives each row mean 0 and variance 1, then multiplies by `weights` and adds `biases`.
pub fn layer_norm(rows: &mut [f32], weights: &[f32], biases: &[f32], epsilon: f32) {
    for row in rows.chunks_mut(weights.len()) {
        let mean = sum_by(row, |value| value) / row.len() as f32;
        row.iter_mut().for_each(|value| *value -= mean);
        rms_norm(row, weights, epsilon);
        add(row, biases);
    }
}

/// Scales `vector` to length 1.
pub fn normalise(vector: &mut [f32]) {
    let length = sum_by(vector, |value| value * value).sqrt().max(f32::MIN_POSITIVE);
    vector.iter_mut().for_each(|value| *value /= length);
}

/// Multiplies each value by the SiLU of its gate.
pub fn gate(values: &mut [f32], gates: &[f32]) {
    vectorised(
        #[inline(always)]
        || {
            for (value, gate) in values.iter_mut().zip(gates) {
                *value *= gate / (1.0 + exp(-gate));
            }
        },
    );
}

/// The GELU of each value, with the error function of Abramowitz and Stegun, formula 7.1.26.
pub fn gelu(values: &mut [f32]) {
    vectorised(
        #[inline(always)]
        || {
            for value in values {
                let distance = value.abs() * FRAC_1_SQRT_2;
                let term = distance.mul_add(0.327_591_1, 1.0).recip();
                let series = polynomial(term, [1.061_405_4, -1.453_152_1, 1.421_413_8, -0.284_496_72, 0.254_829_6]);
                let erf = (1.0 - series * term * exp(-distance * distance)).copysign(*value);
                *value *= 0.5 * (1.0 + erf);
            }
        },
    );
}

/// Turns `scores` into weights that add up to 1. Their number is a multiple of [`LANES`], and a
/// score of minus infinity gets a weight of exactly 0.
#[inline(always)]
pub(super) fn softmax(scores: &mut [f32]) {
    let largest = maximum_by(scores, |score| score);
    for score in scores.iter_mut() {
        // Lesser weights would be subnormal once divided, and those are slow to multiply.
        *score = if *score - largest > -60.0 { exp(*score - largest) } else { 0.0 };
    }
    let scale = sum_by(scores, |weight| weight).recip();
    for weight in scores {
        *weight *= scale;
    }
}

/// The nearest integer, for magnitudes below 2²². Unlike `as`, this is two vector instructions.
#[inline(always)]
pub(super) fn round(value: f32) -> i32 {
    // Floats of this size are one apart, so the addition rounds and the low bits count.
    const SHIFT: f32 = 1.5 * (1 << 23) as f32;
    (value + SHIFT).to_bits().wrapping_sub(SHIFT.to_bits()) as i32
}

/// The largest `measure` of `values`, whose number is a multiple of [`LANES`].
#[inline(always)]
pub(super) fn maximum_by(values: &[f32], measure: impl Fn(f32) -> f32) -> f32 {
    reduce(values, f32::NEG_INFINITY, measure, |left, right| if right > left { right } else { left })
}

/// The sum of `measure` over `values`, whose number is a multiple of [`LANES`].
#[inline(always)]
fn sum_by(values: &[f32], measure: impl Fn(f32) -> f32) -> f32 {
    reduce(values, 0.0, measure, |left, right| left + right)
}

/// Folds in lanes: the compiler may not reorder floating-point arithmetic, so the code must.
#[inline(always)]
fn reduce(values: &[f32], start: f32, measure: impl Fn(f32) -> f32, combine: impl Fn(f32, f32) -> f32) -> f32 {
    let mut lanes = [start; LANES];
    for chunk in values.as_chunks::<LANES>().0 {
        for lane in 0..LANES {
            lanes[lane] = combine(lanes[lane], measure(chunk[lane]));
        }
    }
    for width in [8, 4, 2, 1] {
        for lane in 0..width {
            lanes[lane] = combine(lanes[lane], lanes[lane + width]);
        }
    }
    lanes[0]
}

/// eˣ as a power of two times a Taylor series of the remainder. It saturates at e^±80.
#[inline(always)]
fn exp(value: f32) -> f32 {
    let value = value.clamp(-80.0, 80.0);
    let power = round(value * LOG2_E);
    let remainder = (power as f32).mul_add(-LN_2, value);
    let series = polynomial(remainder, [1.0 / 720.0, 1.0 / 120.0, 1.0 / 24.0, 1.0 / 6.0, 0.5, 1.0, 1.0]);
    series * f32::from_bits((power.wrapping_add(127) << 23) as u32)
}

/// Horner's rule; the highest coefficient comes first.
#[inline(always)]
fn polynomial<const N: usize>(value: f32, coefficients: [f32; N]) -> f32 {
    let mut total = coefficients[0];
    for coefficient in &coefficients[1..] {
        total = total.mul_add(value, *coefficient);
    }
    total
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn exp_matches_the_standard_library() {
        for value in (-7900..7900).map(|step| step as f32 / 100.0) {
            assert!((exp(value) / value.exp() - 1.0).abs() < 2e-6, "at {value}");
        }
    }

    #[test]
    fn gelu_matches_the_normal_distribution() {
        let mut values = [-100.0, -2.0, -1.0, 0.0, 1.0, 2.0, 100.0];
        gelu(&mut values);
        let expected = [0.0, -0.045_500_3, -0.158_655_3, 0.0, 0.841_344_7, 1.954_499_7, 100.0];
        assert!(values.iter().zip(expected).all(|(value, expected)| (value - expected).abs() < 1e-5), "{values:?}");
    }
}
