//! One ranking from keyword and vector scores.
//!
//! Fusing by rank alone would let a passage that shares one stray word with the query push aside the answer in
//! another language. So scores are added: a passage earns up to 1 for how much of the query it spells out, and up to
//! `MEANING` for how near its vector is.

use std::collections::HashMap;

/// Below 1, so that an exact part number beats a passage that merely resembles one.
const MEANING: f32 = 0.8;

/// A chunk and how well it answers; more is better.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Scored {
    pub chunk: i64,
    pub score: f32,
}

/// Best first, and of equals the one filed first.
pub(crate) fn best_first(left: &Scored, right: &Scored) -> std::cmp::Ordering {
    right.score.total_cmp(&left.score).then(left.chunk.cmp(&right.chunk))
}

/// `by_keyword` is scaled so that 1 is the best passage, if it holds the whole query; `by_vector` holds cosines.
pub(crate) fn fuse(by_keyword: Vec<Scored>, by_vector: Vec<Scored>) -> Vec<Scored> {
    // Each model has its own range of cosines, so only a place within this query's range means anything.
    let cosines = by_vector.iter().map(|each| each.score);
    let (farthest, nearest) = (cosines.clone().fold(f32::MAX, f32::min), cosines.fold(f32::MIN, f32::max));
    let nearness = |cosine: f32| if nearest > farthest { (cosine - farthest) / (nearest - farthest) } else { 1.0 };

    let mut totals: HashMap<i64, f32> = by_keyword.into_iter().map(|each| (each.chunk, each.score)).collect();
    for each in by_vector {
        *totals.entry(each.chunk).or_default() += MEANING * nearness(each.score);
    }
    let mut fused: Vec<Scored> = totals.into_iter().map(|(chunk, score)| Scored { chunk, score }).collect();
    fused.sort_unstable_by(best_first);
    fused
}

#[cfg(test)]
mod tests {
    use super::*;

    fn order(by_keyword: &[(i64, f32)], by_vector: &[(i64, f32)]) -> Vec<i64> {
        let scored = |pairs: &[(i64, f32)]| pairs.iter().map(|&(chunk, score)| Scored { chunk, score }).collect();
        fuse(scored(by_keyword), scored(by_vector)).iter().map(|each| each.chunk).collect()
    }

    #[test]
    fn an_exact_match_beats_a_resemblance_which_beats_a_stray_word() {
        assert_eq!(order(&[(1, 1.0), (2, 0.2)], &[(3, 0.7), (4, 0.3)]), [1, 3, 2, 4]);
    }

    #[test]
    fn either_list_alone_keeps_its_order() {
        assert_eq!(order(&[(2, 0.9), (1, 0.1)], &[]), [2, 1]);
        assert_eq!(order(&[], &[(2, 0.9), (1, 0.1)]), [2, 1]);
    }
}
