//! The phrases that messages are built from.

use serde_json::Value;

const EXCERPT_CHARACTERS: usize = 80;
const LISTED_NAMES: usize = 20;
const COMPARED_NAMES: usize = 1000;

/// The start of `text` on one line, so that a message stays readable whatever it quotes.
pub(crate) fn excerpt(text: &str) -> String {
    let mut characters = text.chars().map(|character| if character.is_control() { ' ' } else { character });
    let mut start: String = characters.by_ref().take(EXCERPT_CHARACTERS).collect();
    if characters.next().is_some() {
        start.push('…');
    }
    start
}

/// `text` in backticks.
pub(crate) fn quoted(text: &str) -> String {
    format!("`{}`", excerpt(text))
}

/// The start of `value` as JSON.
pub(crate) fn shown(value: &Value) -> String {
    excerpt(&value.to_string())
}

/// "`a`, `b`, `c`".
pub(crate) fn listed(names: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    let mut names = names.into_iter();
    let mut start: Vec<String> = names.by_ref().take(LISTED_NAMES).map(|name| quoted(name.as_ref())).collect();
    if names.next().is_some() {
        start.push("…".to_owned());
    }
    start.join(", ")
}

/// The candidate that `word` is most likely a slip for, if any is close.
pub(crate) fn closest<'a>(word: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let comparable = |text: &str| excerpt(text).to_lowercase();
    let word = comparable(word);
    let tolerance = (word.chars().count() + 1).div_ceil(4).max(1);
    let scored = candidates.into_iter().take(COMPARED_NAMES).filter_map(|candidate| {
        let other = comparable(candidate);
        let distance = strsim::osa_distance(&word, &other);
        let abbreviates = word.len().min(other.len()) >= 3 && (word.starts_with(&other) || other.starts_with(&word));
        (distance <= tolerance && distance < word.chars().count() || abbreviates).then_some((distance, candidate))
    });
    scored.min_by_key(|&(distance, _)| distance).map(|(_, candidate)| candidate)
}

/// What to write in place of the unknown `word`: the likely slip, or else every choice.
pub fn suggestion<'a>(word: &str, candidates: impl IntoIterator<Item = &'a str>) -> String {
    let candidates: Vec<&str> = candidates.into_iter().take(COMPARED_NAMES).collect();
    match (closest(word, candidates.iter().copied()), candidates.as_slice()) {
        (Some(candidate), _) => format!("did you mean {}?", quoted(candidate)),
        (None, []) => "there are none to choose from".to_owned(),
        (None, [only]) => format!("the only choice is {}", quoted(only)),
        (None, _) => format!("choose from {}", listed(&candidates)),
    }
}
