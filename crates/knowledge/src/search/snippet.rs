//! The part of a passage that shows why it was found.

use std::collections::HashSet;
use std::ops::Range;

use serde::Serialize;

use super::query::Clause;
use super::terms::read_words;

/// In bytes, so that it says about as much in Chinese as in English.
const LENGTH: usize = 240;
const LEAD_IN: usize = 48;

/// A run of a snippet's text. It is plain text, never markup.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Fragment {
    /// The text, with each run of white space as one space.
    pub text: String,
    /// Whether the query asked for it.
    pub matched: bool,
}

/// The stretch of `passage` that holds the most of the query's terms, or its beginning if it holds none.
pub(crate) fn snippet(passage: &str, clauses: &[Clause]) -> Vec<Fragment> {
    let text = passage.split_whitespace().collect::<Vec<_>>().join(" ");
    let wanted: HashSet<&str> = clauses.iter().flat_map(Clause::terms).collect();
    let mut matches: Vec<(Range<usize>, &str)> = Vec::new();
    read_words(&text, |word| matches.extend(word.found(&wanted)));
    let distinct_from = |first: &usize| {
        let end = matches[*first].0.start + LENGTH - LEAD_IN;
        let within = matches[*first..].iter().take_while(|(span, _)| span.end <= end);
        within.map(|(_, term)| term).collect::<HashSet<_>>().len()
    };
    let focus = (0..matches.len()).rev().max_by_key(distinct_from).map_or(0, |first| matches[first].0.start);
    let window = window(&text, focus);

    let mut fragments = Vec::new();
    let mut position = window.start;
    push(&mut fragments, if window.start > 0 { "…" } else { "" }, false);
    for (span, _) in &matches {
        let span = span.start.max(position)..span.end.min(window.end);
        if !span.is_empty() {
            push(&mut fragments, &text[position..span.start], false);
            position = span.end;
            push(&mut fragments, &text[span], true);
        }
    }
    push(&mut fragments, &text[position..window.end], false);
    push(&mut fragments, if window.end < text.len() { "…" } else { "" }, false);
    fragments
}

/// About `LENGTH` bytes that begin shortly before `focus`, cut at spaces where there are any nearby.
fn window(text: &str, focus: usize) -> Range<usize> {
    let mut start = text.floor_char_boundary(focus.saturating_sub(LEAD_IN).min(text.len().saturating_sub(LENGTH)));
    let mut end = text.ceil_char_boundary(start + LENGTH);
    if start > 0 {
        start += text[start..focus].find(' ').filter(|space| *space < LEAD_IN).map_or(0, |space| space + 1);
    }
    if end < text.len() {
        end = text[..end].rfind(' ').filter(|space| end - space < LEAD_IN).unwrap_or(end);
    }
    start..end
}

fn push(fragments: &mut Vec<Fragment>, text: &str, matched: bool) {
    match fragments.last_mut() {
        _ if text.is_empty() => {}
        Some(last) if last.matched == matched => last.text.push_str(text),
        _ => fragments.push(Fragment { text: text.to_owned(), matched }),
    }
}

#[cfg(test)]
mod tests {
    use super::super::query::clauses;
    use super::*;

    fn shown(passage: &str, query: &str) -> String {
        let show = |each: Fragment| if each.matched { format!("[{}]", each.text) } else { each.text };
        snippet(passage, &clauses(query)).into_iter().map(show).collect()
    }

    #[test]
    fn matches_are_marked_as_they_were_written() {
        assert_eq!(shown("Pad\n glazing on ＰＮ－４４７１.", "glazed pn4471"), "Pad [glazing] on [ＰＮ－４４７１].");
        assert_eq!(shown("本週蝕刻機台良率下降", "蝕刻機台"), "本週[蝕刻機台]良率下降");
        assert_eq!(shown("稀釋硫酸後", "酸"), "稀釋硫[酸]後");
    }

    #[test]
    fn the_stretch_with_the_most_terms_is_chosen() {
        let filler = "and so on ".repeat(40);
        let text = shown(&format!("pump {filler} the pump seal leaks {filler}"), "pump seal");
        assert!(text.starts_with('…') && text.ends_with('…') && text.contains("the [pump] [seal] leaks"), "{text}");
    }

    #[test]
    fn any_passage_gives_a_short_piece_of_itself() {
        let words = ["pump", " ", "良率", "é", "\n", "x-1", "😀", "㈱"];
        let mut random = fastrand::Rng::with_seed(2);
        for _ in 0..300 {
            let passage: String = (0..random.usize(..200)).map(|_| words[random.usize(..words.len())]).collect();
            let text = shown(&passage, "pump 率 x1").replace(['[', ']', '…'], "");
            assert!(text.len() < LENGTH + 4);
            assert!(passage.split_whitespace().collect::<Vec<_>>().join(" ").contains(&text));
        }
    }
}
