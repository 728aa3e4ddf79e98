//! The identity of a map's element, and the file name that it takes in the journal.

use std::fmt;
use std::sync::Arc;

use rustc_hash::FxHashMap;
use unicode_normalization::is_nfc;

use crate::Fingerprint;

/// The longest component that leaves room for `.json` within the 255 bytes that file systems allow.
const LONGEST_NAME: usize = 240;
const LONGEST_PATH: usize = 600;
const SLOT: &str = "~/";
const CHILD: &str = "+/";

/// A key: any text, with a relative file name that no other key has.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ElementKey {
    text: Arc<str>,
    stem: Arc<str>,
}

impl ElementKey {
    /// The key of a step outside any map.
    pub fn main() -> Self {
        Self::new("main")
    }

    /// A key on its own. A plain relative path or number is its own file name; any other text is escaped.
    pub fn new(text: &str) -> Self {
        let text: Arc<str> = text.into();
        match text.rsplit_once(SLOT) {
            _ if is_plain(&text) => Self { stem: text.clone(), text },
            Some((key, name)) if is_plain_name(name) && !name.contains('/') => {
                Self { stem: [Self::escaped(key.into()).stem(), SLOT, name].concat().into(), text }
            }
            _ => Self::escaped(text),
        }
    }

    /// The key of something within this element, such as an element of an inner map.
    pub fn child(&self, text: &str) -> Self {
        Self::new(&[&self.text, CHILD, text].concat())
    }

    /// The key of one of several calls that want this one. The slots of a key share a folder.
    pub fn slot(&self, name: &str) -> Self {
        Self::new(&[&self.text, SLOT, name].concat())
    }

    /// `text`, and each key of which it may be a [`child`](Self::child) or a [`slot`](Self::slot).
    pub fn lineage(text: &str) -> impl Iterator<Item = &str> {
        let ends = text.match_indices(SLOT).chain(text.match_indices(CHILD)).map(|(end, _)| &text[..end]);
        std::iter::once(text).chain(ends)
    }

    /// Keys for the elements of one map. Those that a case-insensitive disk would confuse are escaped too.
    pub fn distinct<'a>(texts: impl IntoIterator<Item = &'a str>) -> Vec<Self> {
        let mut keys: Vec<Self> = texts.into_iter().map(Self::new).collect();
        if keys.iter().all(|key| folded(&key.stem).is_none()) {
            return keys;
        }
        let mut alike: FxHashMap<String, usize> = FxHashMap::default();
        for key in &keys {
            *alike.entry(folded(&key.stem).unwrap_or_else(|| key.stem.to_string())).or_default() += 1;
        }
        for key in &mut keys {
            if folded(&key.stem).is_some_and(|folded| alike[&folded] > 1) {
                *key = Self::escaped(key.text.clone());
            }
        }
        keys
    }

    /// The key in its escaped form, which no plain key has because none begins with `%`.
    pub fn escaped(text: Arc<str>) -> Self {
        let hint: String = text.chars().filter(char::is_ascii_alphanumeric).take(32).collect();
        let stem = format!("%{}-{}", hint.to_ascii_lowercase(), Fingerprint::of(&*text).short(32));
        Self { text, stem: stem.into() }
    }

    /// The key as people see it.
    pub fn text(&self) -> &Arc<str> {
        &self.text
    }

    /// The relative file name, without `.json`.
    pub fn stem(&self) -> &str {
        &self.stem
    }
}

impl fmt::Display for ElementKey {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.text)
    }
}

/// The text as a case-insensitive disk sees it, if that differs.
fn folded(text: &str) -> Option<String> {
    if text.is_ascii() {
        return text.bytes().any(|byte| byte.is_ascii_uppercase()).then(|| text.to_ascii_lowercase());
    }
    Some(text.to_uppercase().to_lowercase()).filter(|folded| folded != text)
}

fn is_plain(text: &str) -> bool {
    // A folder named `a.json` would stand where the entry of the key `a` does.
    let shadows_an_entry = text.contains('/') && text.to_ascii_lowercase().contains(".json/");
    text.len() <= LONGEST_PATH && !shadows_an_entry && is_nfc(text) && text.split('/').all(is_plain_name)
}

fn is_plain_name(name: &str) -> bool {
    !name.is_empty()
        && name.len() <= LONGEST_NAME
        && !name.starts_with(['.', '%', ' '])
        && !name.ends_with(['.', ' '])
        && !name.contains(|letter: char| letter.is_control() || "<>:\"\\|?*".contains(letter))
        && !is_device(name.split('.').next().unwrap_or(name))
}

/// Whether Windows takes this name for a device, whatever its extension.
fn is_device(stem: &str) -> bool {
    let is = |names: &[&str], text: &[u8]| names.iter().any(|name| name.as_bytes().eq_ignore_ascii_case(text));
    match stem.as_bytes() {
        [start @ .., b'0'..=b'9'] => is(&["com", "lpt"], start),
        whole => is(&["con", "prn", "aux", "nul"], whole),
    }
}
