//! Text to search terms. Documents, queries and snippets all go through this one reading, and an index stores its
//! terms as they are, so that every database finds the same things.

use std::collections::{HashMap, HashSet};
use std::ops::Range;
use std::sync::LazyLock;

use rust_stemmers::{Algorithm, Stemmer};
use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

/// Longer runs are hashes or encoded data. Their beginning identifies them well enough.
const LONGEST_TERM: usize = 96;

static STEMMER: LazyLock<Stemmer> = LazyLock::new(|| Stemmer::create(Algorithm::English));

/// A stretch of text that is read as one.
#[derive(Debug, PartialEq)]
pub(crate) struct Word<'a> {
    /// Where it stands in the text that was read.
    pub span: Range<usize>,
    pub form: Form<'a>,
}

impl Word<'_> {
    /// The widest of the `wanted` terms that this word holds, and where it stands.
    pub fn found<'a>(&self, wanted: &HashSet<&'a str>) -> Option<(Range<usize>, &'a str)> {
        let within = |span: Range<usize>, term: &str| Some((span, *wanted.get(term)?));
        match self.form {
            Form::Unspaced { single, pair: Some((pair, start)) } => {
                within(start..self.span.end, pair).or_else(|| within(self.span.clone(), single))
            }
            form => form.terms().find_map(|term| within(self.span.clone(), term)),
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Form<'a> {
    Plain(&'a str),
    /// People type `PN-4471` as `pn4471` and as `PN 4471` too, so it is found whole and by its parts.
    Compound {
        whole: &'a str,
        parts: &'a [String],
    },
    /// One character of a script without spaces, and the pair that it ends with where that begins. Pairs find words
    /// of any length without a dictionary.
    Unspaced {
        single: &'a str,
        pair: Option<(&'a str, usize)>,
    },
}

impl<'a> Form<'a> {
    pub fn terms(self) -> impl Iterator<Item = &'a str> {
        let (first, second, rest) = match self {
            Self::Plain(term) => (term, None, &[][..]),
            Self::Compound { whole, parts } => (whole, None, parts),
            Self::Unspaced { single, pair } => (single, pair.map(|(pair, _)| pair), &[][..]),
        };
        std::iter::once(first).chain(second).chain(rest.iter().map(String::as_str))
    }
}

/// The stems of the words met so far. Stemming is most of the work of reading English, and most words come again.
#[derive(Default)]
pub(crate) struct Stems(HashMap<Box<str>, Box<str>>);

impl Stems {
    /// Every term of the texts, separated by spaces. A term holds no ASCII character but letters, digits and `.`.
    pub fn index_terms(&mut self, texts: &[&str]) -> String {
        // Each character of an unspaced script gives itself and a pair.
        let mut terms = String::with_capacity(texts.iter().map(|text| text.len() * 4).sum());
        for text in texts {
            read_with(self, text, |word| word.form.terms().for_each(|term| terms.extend([term, " "])));
        }
        terms
    }

    fn with_term<T>(&mut self, word: &str, take: impl FnOnce(&str) -> T) -> T {
        let word = &word[..word.floor_char_boundary(LONGEST_TERM)];
        if !word.bytes().all(|byte| byte.is_ascii_lowercase()) {
            return take(word);
        }
        match self.0.get(word) {
            Some(stem) => take(stem),
            None => take(self.0.entry(word.into()).or_insert(STEMMER.stem(word).into())),
        }
    }
}

/// As [`Stems::index_terms`], for a few texts.
pub(crate) fn index_terms(texts: &[&str]) -> String {
    Stems::default().index_terms(texts)
}

/// Calls `found` with each word in order.
pub(crate) fn read_words(text: &str, found: impl FnMut(Word<'_>)) {
    read_with(&mut Stems::default(), text, found);
}

fn read_with(stems: &mut Stems, text: &str, found: impl FnMut(Word<'_>)) {
    let (parts, part) = Default::default();
    let mut reader = Reader { found, stems, span: 0..0, parts, part, joint: None, previous: None };
    let mut characters = text.char_indices().peekable();
    while let Some((start, character)) = characters.next() {
        let mut end = start + character.len_utf8();
        while let Some((offset, mark)) = characters.next_if(|&(_, next)| attaches(next)) {
            end = offset + mark.len_utf8();
        }
        if end == start + character.len_utf8() && is_settled(character) {
            reader.take(character.to_ascii_lowercase(), start..end);
        } else {
            fold(&text[start..end]).for_each(|folded| reader.take(folded, start..end));
        }
    }
    reader.end_word();
}

/// Whether [`fold`] has nothing to do to it but lower an ASCII letter. It is so for nearly all of English and Chinese.
fn is_settled(character: char) -> bool {
    matches!(character, '\0'..='\x7F' | '\u{3400}'..='\u{9FFF}')
}

fn attaches(character: char) -> bool {
    let half_width_voicing = matches!(character, '\u{FF9E}' | '\u{FF9F}');
    !is_settled(character) && (half_width_voicing || is_combining_mark(character))
}

/// Drops width, case, Latin accents and invisible characters.
fn fold(cluster: &str) -> impl Iterator<Item = char> {
    let ignored = |character: &char| matches!(character, '\u{AD}' | '\u{300}'..='\u{36F}' | '\u{200B}'..='\u{200D}' | '\u{FE00}'..='\u{FE0F}');
    cluster.nfkd().flat_map(char::to_lowercase).filter(move |character| !ignored(character)).nfc()
}

pub(crate) fn is_unspaced(character: char) -> bool {
    matches!(character,
        '\u{E00}'..='\u{EFF}' // Thai, Lao
        | '\u{3005}'..='\u{3007}' | '\u{3041}'..='\u{30FA}' | '\u{30FC}'..='\u{312F}' // kana, bopomofo
        | '\u{3400}'..='\u{9FFF}' | '\u{F900}'..='\u{FAFF}' | '\u{20000}'..='\u{3FFFF}' // Han
        | '\u{AC00}'..='\u{D7AF}' // Hangul, whose particles attach to the word
    )
}

/// Hyphens, dashes and the minus sign, which editors put in place of each other.
pub(crate) fn is_dash(character: char) -> bool {
    matches!(character, '-' | '\u{2010}'..='\u{2013}' | '\u{2212}')
}

struct Reader<'a, Found> {
    found: Found,
    stems: &'a mut Stems,
    span: Range<usize>,
    /// The finished parts of the present word, each with whether a decimal point follows it.
    parts: Vec<(String, bool)>,
    part: String,
    /// Punctuation that belongs to the word only if the right character follows.
    joint: Option<char>,
    /// The last unspaced character, where it began, and whether a line has ended since.
    previous: Option<(char, usize, bool)>,
}

impl<Found: FnMut(Word<'_>)> Reader<'_, Found> {
    fn take(&mut self, character: char, span: Range<usize>) {
        if is_unspaced(character) {
            self.end_word();
            let previous = self.previous.replace((character, span.start, false));
            self.part.extend(previous.map(|(first, ..)| first));
            let second = self.part.len();
            self.part.push(character);
            let pair = previous.map(|(_, start, _)| (self.part.as_str(), start));
            (self.found)(Word { span, form: Form::Unspaced { single: &self.part[second..], pair } });
            self.part.clear();
            return;
        }
        // A page wraps its lines in the middle of words, so one line break does not part a pair.
        self.previous = match (self.previous, character) {
            (previous, '\r') => previous,
            (Some((first, start, false)), '\n') => Some((first, start, true)),
            _ => None,
        };
        if character.is_alphanumeric() || attaches(character) {
            self.extend_word(character, span);
        } else if self.joint.is_none() && self.may_join(character) {
            self.joint = Some(character);
        } else {
            self.end_word();
        }
    }

    fn ends_in_digit(&self) -> bool {
        self.part.ends_with(|last: char| last.is_ascii_digit())
    }

    fn may_join(&self, character: char) -> bool {
        match character {
            '.' | ',' => self.ends_in_digit(),
            _ => !self.part.is_empty() && (is_dash(character) || matches!(character, '_' | '\'' | '’')),
        }
    }

    fn extend_word(&mut self, character: char, span: Range<usize>) {
        let digit = character.is_ascii_digit();
        match self.joint.take() {
            Some('.' | ',') if !digit => self.end_word(),
            // The stemmer takes the `s` of `pump's` off as it does that of `pumps`.
            Some('\'' | '’') if character == 's' => {}
            Some(joint) => self.parts.push((std::mem::take(&mut self.part), joint == '.')),
            None if !self.part.is_empty() && digit != self.ends_in_digit() => {
                self.parts.push((std::mem::take(&mut self.part), false));
            }
            None => {}
        }
        if self.part.is_empty() && self.parts.is_empty() {
            self.span.start = span.start;
        }
        self.span.end = span.end;
        self.part.push(character);
    }

    fn end_word(&mut self) {
        self.joint = None;
        if self.part.is_empty() {
            return;
        }
        let span = self.span.clone();
        if self.parts.is_empty() {
            self.stems.with_term(&self.part, |term| (self.found)(Word { span, form: Form::Plain(term) }));
        } else {
            self.parts.push((std::mem::take(&mut self.part), false));
            let joined = self.parts.iter().flat_map(|(part, point)| [part.as_str(), if *point { "." } else { "" }]);
            let whole = &self.stems.with_term(&joined.collect::<String>(), str::to_owned);
            let parts: Vec<_> =
                self.parts.drain(..).map(|(part, _)| self.stems.with_term(&part, str::to_owned)).collect();
            (self.found)(Word { span, form: Form::Compound { whole, parts: &parts } });
        }
        self.part.clear();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_becomes_terms() {
        for (text, terms) in [
            ("Glazed pads, glazing.", "glaze pad glaze"),
            ("the pump's seal", "the pump seal"),
            ("PN-4471", "pn4471 pn 4471"),
            ("ＰＮ－４４７１", "pn4471 pn 4471"),
            ("pn4471", "pn4471 pn 4471"),
            ("v2.10, 1,000. Next", "v2.10 v 2 10 1000 1 000 next"),
            ("Café cafe\u{301} ﬁlter", "cafe cafe filter"),
            ("良率OK", "良 率 良率 ok"),
            ("良\r\n率\n\n低。高", "良 率 良率 低 高"),
            ("ｶﾞｽ", "ガ ス ガス"),
            ("a -- b", "a b"),
        ] {
            assert_eq!(index_terms(&[text]).trim_end(), terms, "{text}");
        }
    }

    #[test]
    fn what_is_not_folded_needs_no_folding() {
        for character in ('\0'..='\u{FFFF}').filter(|character| is_settled(*character)) {
            assert!(fold(&character.to_string()).eq([character.to_ascii_lowercase()]) && !is_combining_mark(character));
        }
    }

    #[test]
    fn any_text_gives_clean_terms_and_spans_within_it() {
        let alphabet: Vec<char> = "aZ9 .,-_'\"*(\n\0é\u{301}\u{FF9E}良ｶ㈱½ﬁİ😀\u{FE0F}".chars().collect();
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..3000 {
            let text: String = (0..random.usize(..12)).map(|_| alphabet[random.usize(..alphabet.len())]).collect();
            read_words(&text, |word| {
                assert!(text.get(word.span.clone()).is_some_and(|span| !span.is_empty()), "{text:?}");
                for term in word.form.terms() {
                    let clean = term.chars().all(|each| !each.is_ascii() || each.is_alphanumeric() || each == '.');
                    assert!(clean && !term.is_empty(), "{text:?} gave {term:?}");
                }
            });
        }
    }
}
