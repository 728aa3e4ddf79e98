//! Cutting text into pieces of a bounded length, at the best break that each offers. Time is linear for any text.

use unicode_normalization::char::is_combining_mark;

use crate::search::is_unspaced;

/// What stands before a place where text could be cut, from the worst to the best.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Break {
    /// Half of what is shown as one character.
    Inside,
    Character,
    Word,
    Sentence,
    Line,
    Paragraph,
}

/// Each piece of at most `length` bytes, without the space around it and with its offset. Where a sentence has to be
/// cut, the next piece repeats up to `overlap` bytes, which must be less than a third of `length`.
pub(crate) fn pieces(text: &str, length: usize, overlap: usize) -> Vec<(usize, &str)> {
    let (text, mut pieces, mut start) = (text.trim_end(), Vec::new(), 0);
    loop {
        start = text.len() - text[start..].trim_start().len();
        if text.len() - start <= length {
            pieces.extend((start < text.len()).then(|| (start, &text[start..])));
            return pieces;
        }
        // A better break is worth a shorter piece, but not a heading on its own.
        let (kind, end) = best_break(text, (start + length / 3..=start + length).rev());
        let piece = text[start..end].trim_end();
        pieces.push((start, piece));
        start = match kind {
            // In a script without spaces, a line may end in the middle of a word.
            Break::Line if piece.ends_with(is_unspaced) => text.ceil_char_boundary(end - overlap),
            Break::Sentence | Break::Line | Break::Paragraph => end,
            _ => best_break(text, end - overlap..=end).1,
        };
    }
}

/// The first of the best breaks among `places`, of which one must lie between two characters.
fn best_break(text: &str, places: impl Iterator<Item = usize>) -> (Break, usize) {
    let breaks = places.filter(|place| text.is_char_boundary(*place)).map(|place| (break_at(text, place), place));
    let mut best: Option<(Break, usize)> = None;
    for found in breaks {
        best = best.filter(|best| best.0 >= found.0).or(Some(found));
        if found.0 == Break::Paragraph {
            break;
        }
    }
    best.expect("a piece is longer than a character")
}

fn break_at(text: &str, place: usize) -> Break {
    let (before, after) = text.split_at(place);
    let (last, next) = (before.chars().next_back().unwrap_or(' '), after.chars().next().unwrap_or(' '));
    let is_closing = |each: char| matches!(each, '"' | '\'' | ')' | '’' | '”' | '」' | '』' | '）');
    let ends_with = |marks: &[char]| before.strip_suffix(is_closing).unwrap_or(before).ends_with(marks);
    let joins = |each: char| matches!(each, '\u{200D}' | '\u{FE0F}' | '\u{1F3FB}'..='\u{1F3FF}');
    match next {
        '\r' | '\n' if ["\n\n", "\n\r\n", "\r\n\r\n"].iter().any(|gap| after.starts_with(gap)) => Break::Paragraph,
        '\r' | '\n' => Break::Line,
        _ if next.is_whitespace() && ends_with(&['.', '!', '?']) => Break::Sentence,
        _ if !last.is_ascii() && !is_closing(next) && ends_with(&['。', '！', '？', '।']) => Break::Sentence,
        _ if next.is_whitespace() || matches!(last, '，' | '、' | '；' | '：') => Break::Word,
        _ if !next.is_ascii() && (last == '\u{200D}' || joins(next) || is_combining_mark(next)) => Break::Inside,
        _ => Break::Character,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_is_cut_at_its_best_break() {
        for (text, expected) in [
            (
                "One two three.\r\n\r\nFour.\r\nFive. Six seven eight",
                &["One two three.", "Four.\r\nFive. Six seven eight"][..],
            ),
            ("One two three\nfour. Five six seven eight", &["One two three", "four. Five six seven eight"]),
            ("Title\n\nOne two three. Four five six seven", &["Title\n\nOne two three.", "Four five six seven"]),
            ("It is 1.5 (or so.) Two three four five", &["It is 1.5 (or so.)", "Two three four five"]),
            ("「良率下降。」研磨墊已經更換", &["「良率下降。」", "研磨墊已經更換"]),
            ("這批晶圓的良\n率下降了很多", &["這批晶圓的良", "的良\n率下降了很多"]),
            ("one two three four five six seven eight", &["one two three four five six", "six seven eight"]),
            (&"e\u{301}".repeat(12), &[&"e\u{301}".repeat(10), &"e\u{301}".repeat(4)]),
        ] {
            assert_eq!(pieces(text, 31, 6).into_iter().map(|(_, piece)| piece).collect::<Vec<_>>(), expected);
        }
    }

    #[test]
    fn pieces_are_short_in_order_and_leave_out_only_space() {
        let words =
            ["pump ", "良率下降", "。", ". ", "\u{301}", "\n", "\n\n", "\r\n", &"x".repeat(700), &" ".repeat(900)];
        let mut random = fastrand::Rng::with_seed(3);
        for _ in 0..60 {
            let (kinds, length) = (random.usize(1..=words.len()), random.usize(100..600));
            let text: String = (0..random.usize(..400)).map(|_| words[random.usize(..kinds)]).collect();
            let mut covered = 0;
            for (start, piece) in pieces(&text, length, random.usize(..length / 4)) {
                assert!(!piece.is_empty() && piece.len() <= length && text[start..].starts_with(piece));
                assert!(start <= covered || text[covered..start].trim().is_empty());
                covered = covered.max(start + piece.len());
            }
            assert_eq!(text[covered..].trim(), "");
        }
    }
}
