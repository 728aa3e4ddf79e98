//! Telling references from the other braces in a text.

use super::problems::Span;
use crate::grammar::ROOTS;

#[derive(Debug, PartialEq, Eq)]
pub(super) enum Token<'a> {
    Text(&'a str),
    /// A dotted path, and where it stands with its braces.
    Reference(&'a str, Span),
}

pub(super) fn is_name_character(character: char) -> bool {
    character.is_alphanumeric() || matches!(character, '_' | '-')
}

/// Whether `name` can start a reference. `{0}` and `{a-z}` are thereby text.
pub(super) fn is_root(name: &str) -> bool {
    name.starts_with(|first: char| !first.is_numeric()) && name.chars().all(|c| c != '-' && is_name_character(c))
}

/// Splits `text`. `variable` is that of the enclosing map.
pub(super) fn scan<'a>(text: &'a str, variable: Option<&str>) -> Vec<Token<'a>> {
    let mut tokens = Vec::new();
    let mut taken = 0;
    for (open, _) in text.match_indices('{') {
        let Some(path) = braced_path(&text[open + 1..]) else { continue };
        let end = open + path.len() + 2;
        let before = &text[taken..open];
        if let Some(before) = before.strip_suffix('{')
            && text[end..].starts_with('}')
        {
            tokens.extend([Token::Text(before), Token::Text(&text[open..end])]);
            taken = end + 1;
        } else if !before.ends_with('$') || is_ours_after_dollar(path, variable) {
            tokens.extend([Token::Text(before), Token::Reference(path, open..end)]);
            taken = end;
        }
    }
    tokens.push(Token::Text(&text[taken..]));
    tokens.retain(|token| *token != Token::Text(""));
    tokens
}

/// Where `text` has braces that start like a reference but are not one, as `{ inputs.a }` and `{inputs.a[0]}` do.
pub(super) fn near_misses<'a>(text: &'a str, variable: Option<&'a str>) -> impl Iterator<Item = Span> + 'a {
    text.match_indices('{').filter_map(move |(open, _)| {
        let inside = &text[open + 1..];
        let trimmed = inside.trim_start_matches(' ');
        let rest = ROOTS.into_iter().chain(variable).find_map(|root| trimmed.strip_prefix(root)?.strip_prefix('.'))?;
        braced_path(inside).is_none().then(|| open..text.len() - rest.len())
    })
}

/// `${HOME}` is the shell's and `${user.name}` is JavaScript's, but `${item.price}` can only be a sum in dollars.
fn is_ours_after_dollar(path: &str, variable: Option<&str>) -> bool {
    path.split_once('.').is_some_and(|(root, _)| ROOTS.contains(&root) || variable == Some(root))
}

/// The dotted path that `text` starts with, if a closing brace follows it.
fn braced_path(text: &str) -> Option<&str> {
    let (path, rest) = text.split_at(text.find(|character| character != '.' && !is_name_character(character))?);
    let mut segments = path.split('.');
    (rest.starts_with('}') && segments.next().is_some_and(is_root) && segments.all(|segment| !segment.is_empty()))
        .then_some(path)
}
