//! The choice of the next token among those that the grammar allows.

/// How freely a second attempt departs from the likeliest token.
const TEMPERATURE: f32 = 0.7;

/// A token less likely than this share of the likeliest is never drawn.
const LEAST_SHARE: f32 = 0.05;

/// How many tokens must echo those just before them to count as a loop.
const ECHO: usize = 24;

pub enum Sampler {
    /// The same prompt always gives the same reply.
    Greedy,
    Random(fastrand::Rng),
}

impl Sampler {
    /// Chooses among `allowed`, avoiding a token that would continue a loop in `written`.
    pub fn choose(&mut self, logits: &[f32], mut allowed: Vec<u32>, written: &[u32]) -> Option<u32> {
        if let Some(looping) = next_in_loop(written).filter(|_| allowed.len() > 1) {
            allowed.retain(|token| *token != looping);
        }
        let logit = |token: u32| logits[token as usize];
        let best = allowed.iter().copied().max_by(|left, right| logit(*left).total_cmp(&logit(*right)))?;
        let Self::Random(random) = self else { return Some(best) };

        allowed.retain(|token| logit(*token) - logit(best) >= LEAST_SHARE.ln());
        let weight = |token: u32| ((logit(token) - logit(best)) / TEMPERATURE).exp();
        let mut remaining = random.f32() * allowed.iter().copied().map(weight).sum::<f32>();
        let drawn = allowed.into_iter().find(|token| {
            remaining -= weight(*token);
            remaining < 0.0
        });
        drawn.or(Some(best))
    }
}

/// If `written` ends by repeating a stretch of itself back to back, the token that would go on so.
fn next_in_loop(written: &[u32]) -> Option<u32> {
    let repeats = |period: &usize| {
        let length = ECHO.max(*period);
        let before = &written[..written.len() - period];
        before.len() >= length && before.ends_with(&written[written.len() - length..])
    };
    (1..=written.len() / 2).find(repeats).map(|period| written[written.len() - period])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_loop_is_left_unless_the_grammar_insists() {
        let logits = [3.0, 2.0, 1.0];
        assert_eq!(Sampler::Greedy.choose(&logits, vec![0, 1, 2], &[0, 2].repeat(4)), Some(0));
        assert_eq!(Sampler::Greedy.choose(&logits, vec![0, 1, 2], &[0, 2].repeat(14)), Some(1));
        assert_eq!(Sampler::Greedy.choose(&logits, vec![0], &[0, 2].repeat(14)), Some(0));
    }

    #[test]
    fn only_allowed_and_likely_tokens_are_drawn() {
        let mut sampler = Sampler::Random(fastrand::Rng::with_seed(4));
        let drawn = (0..100).filter_map(|_| sampler.choose(&[9.0, 5.0, 4.8, -5.0], vec![1, 2, 3], &[]));
        assert_eq!(drawn.collect::<std::collections::BTreeSet<_>>(), [1, 2].into());
    }
}
