//! The syntax of a glob, matched against a path one character at a time.

use std::iter::Peekable;
use std::ops::RangeInclusive;
use std::str::Chars;

/// How deep `{a,{b,c}}` may nest.
const DEEPEST: usize = 32;

#[derive(Debug, Clone)]
pub(crate) struct Wildcards(Vec<Piece>);

#[derive(Debug, Clone)]
enum Piece {
    Text(String),
    /// `[a-z]` or `[!a-z]`; `?` is the class that excludes nothing.
    Class {
        negated: bool,
        ranges: Vec<RangeInclusive<char>>,
    },
    /// `*`
    WithinName,
    /// `**/`
    Folders,
    /// `**` as the last component.
    Anything,
    /// `{a,b}`
    Either(Vec<Wildcards>),
}

type Letters<'a> = Peekable<Chars<'a>>;

impl Wildcards {
    /// The error says what is wrong with the pattern.
    pub fn parse(pattern: &str) -> Result<Self, &'static str> {
        Self::sequence(&mut pattern.chars().peekable(), 0)
    }

    /// Reads to the end of the pattern or, within braces, of one alternative.
    fn sequence(letters: &mut Letters<'_>, depth: usize) -> Result<Self, &'static str> {
        let ends = |letter: &char| depth > 0 && matches!(letter, ',' | '}');
        let mut pieces: Vec<Piece> = Vec::new();
        while let Some(letter) = letters.next_if(|letter| !ends(letter)) {
            let piece = match letter {
                '?' => Piece::Class { negated: true, ranges: Vec::new() },
                '[' => Piece::class(letters)?,
                '{' => Piece::either(letters, depth + 1)?,
                '}' => return Err("unopened alternatives; missing '{'"),
                '*' => {
                    let is_deep = pieces.last().is_none_or(Piece::ends_folder) && letters.next_if_eq(&'*').is_some();
                    if is_deep && letters.next_if_eq(&'/').is_some() {
                        Piece::Folders
                    } else if is_deep && letters.peek().is_none_or(ends) {
                        Piece::Anything
                    } else {
                        Piece::WithinName
                    }
                }
                '\\' => Piece::Text(letters.next().ok_or("dangling '\\'")?.to_string()),
                plain => Piece::Text(plain.to_string()),
            };
            if let (Some(Piece::Text(text)), Piece::Text(more)) = (pieces.last_mut(), &piece) {
                text.push_str(more);
            } else {
                pieces.push(piece);
            }
        }
        Ok(Self(pieces))
    }

    pub fn matches(&self, path: &str) -> bool {
        self.ends(path, vec![0]).last() == Some(&path.len())
    }

    /// Every offset, in order, at which a match from one of `starts` can end. Following them all at once needs no
    /// backtracking.
    fn ends(&self, path: &str, starts: Vec<usize>) -> Vec<usize> {
        self.0.iter().fold(starts, |starts, piece| piece.ends(path, &starts))
    }
}

impl Piece {
    fn class(letters: &mut Letters<'_>) -> Result<Self, &'static str> {
        let negated = letters.next_if(|letter| matches!(letter, '!' | '^')).is_some();
        let mut ranges = Vec::new();
        loop {
            let first = letters.next().ok_or("unclosed character class; missing ']'")?;
            if first == ']' && !ranges.is_empty() {
                return Ok(Self::Class { negated, ranges });
            }
            let mut ahead = letters.clone();
            match (ahead.next(), ahead.next()) {
                (Some('-'), Some(last)) if last != ']' => {
                    if last < first {
                        return Err("a range runs backwards; put its lower end first");
                    }
                    ranges.push(first..=last);
                    *letters = ahead;
                }
                _ => ranges.push(first..=first),
            }
        }
    }

    fn either(letters: &mut Letters<'_>, depth: usize) -> Result<Self, &'static str> {
        if depth > DEEPEST {
            return Err("its braces nest too deep; list the alternatives side by side");
        }
        let mut alternatives = Vec::new();
        loop {
            alternatives.push(Wildcards::sequence(letters, depth)?);
            if letters.next().ok_or("unclosed alternatives; missing '}'")? == '}' {
                return Ok(Self::Either(alternatives));
            }
        }
    }

    fn ends_folder(&self) -> bool {
        matches!(self, Self::Folders) || matches!(self, Self::Text(text) if text.ends_with('/'))
    }

    fn ends(&self, path: &str, starts: &[usize]) -> Vec<usize> {
        let mut ends: Vec<usize> = Vec::new();
        if let Self::Either(alternatives) = self {
            ends.extend(alternatives.iter().flat_map(|alternative| alternative.ends(path, starts.to_vec())));
        }
        for &start in starts {
            let rest = &path[start..];
            let steps = rest.char_indices().map(|(at, letter)| (start + at + letter.len_utf8(), letter));
            match self {
                Self::Text(text) if rest.starts_with(text.as_str()) => ends.push(start + text.len()),
                Self::Class { negated, ranges } => {
                    let fits = |letter: char| ranges.iter().any(|range| range.contains(&letter)) != *negated;
                    ends.extend(steps.take(1).filter(|&(_, letter)| letter != '/' && fits(letter)).map(|(end, _)| end));
                }
                // An earlier start has already run past this one.
                Self::WithinName | Self::Anything if ends.last().is_some_and(|last| *last >= start) => {}
                Self::WithinName | Self::Anything => {
                    let crosses_folders = matches!(self, Self::Anything);
                    ends.push(start);
                    ends.extend(steps.take_while(|&(_, letter)| crosses_folders || letter != '/').map(|(end, _)| end));
                }
                Self::Folders => {
                    ends.push(start);
                    ends.extend(steps.filter(|&(_, letter)| letter == '/').map(|(end, _)| end));
                }
                Self::Text(_) | Self::Either(_) => {}
            }
        }
        ends.sort_unstable();
        ends.dedup();
        ends
    }
}
