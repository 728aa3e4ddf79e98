//! Text from files, models and commands, made safe to show.

use std::borrow::Cow;
use std::time::Duration;

use indicatif::HumanCount;

/// Whether a terminal would obey the character, or reorder a line around it, instead of showing it.
fn is_command(character: char) -> bool {
    (character.is_control() && !matches!(character, '\n' | '\t'))
        || matches!(character, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

fn escape(text: &str, spell: impl Fn(char) -> String) -> Cow<'_, str> {
    if !text.contains(is_command) {
        return text.into();
    }
    let mut shown = String::with_capacity(text.len());
    for character in text.replace("\r\n", "\n").chars() {
        if is_command(character) { shown.push_str(&spell(character)) } else { shown.push(character) }
    }
    shown.into()
}

/// `text` with each control character spelled out, so that it can hide nothing from a reviewer.
pub fn plain(text: &str) -> Cow<'_, str> {
    escape(text, |character| character.escape_default().collect())
}

/// The same JSON value, without the control characters that JSON allows in strings.
pub fn plain_json(json: &str) -> Cow<'_, str> {
    escape(json, |character| format!("\\u{:04x}", u32::from(character)))
}

/// `text` with question marks for control characters, and every other character at the same offset.
pub fn plain_in_place(text: &str) -> String {
    let shown = |piece: &str| match piece.chars().next_back() {
        Some('\r') => piece.replace('\r', " "),
        Some(last) if is_command(last) => piece.replace(last, &"?".repeat(last.len_utf8())),
        _ => piece.to_owned(),
    };
    text.split_inclusive(is_command).map(shown).collect()
}

/// [`plain`] text on one line.
pub fn line(text: &str) -> String {
    plain(text).trim_matches('\n').replace(['\n', '\t'], " ")
}

/// A step, with its key if it belongs to an element.
pub fn step_label(step: &str, key: &str) -> String {
    line(&if key == "main" { step.to_owned() } else { format!("{step} {key}") })
}

/// "1 step", "2,000 steps".
pub fn count(number: impl TryInto<u64>, noun: &str) -> String {
    let number = number.try_into().unwrap_or(u64::MAX);
    format!("{} {noun}{}", HumanCount(number), if number == 1 { "" } else { "s" })
}

/// A span of time, as precisely as a person cares.
pub fn duration(time: Duration) -> String {
    match time.as_secs() {
        0 => format!("{} ms", time.as_millis()),
        1..60 => format!("{:.1} s", time.as_secs_f64()),
        seconds => humantime::format_duration(Duration::from_secs(seconds)).to_string(),
    }
}

/// One word of a command that a person may paste into a shell.
pub fn shell_word(word: &str) -> String {
    if !word.is_empty() && word.chars().all(|character| character.is_alphanumeric() || "_-./:@+,".contains(character)) {
        return word.to_owned();
    }
    format!("'{}'", line(word).replace('\'', r"'\''"))
}

/// A point in time, on the local clock.
pub fn moment(time: jiff::Timestamp) -> String {
    jiff::ZonedDateTime::new(time, jiff::tz::TimeZone::system()).strftime("%F %R").to_string()
}

/// A variant, by the name that it has in JSON.
pub fn word(variant: impl serde::Serialize) -> String {
    cairn_language::text_of(&serde_json::json!(variant)).into_owned()
}
