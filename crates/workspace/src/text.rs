//! Text from bytes.

use std::borrow::Cow;
use std::fmt;

use serde::Deserializer;
use serde::de::{Error, Visitor};

/// The bytes are not text in an encoding that can be known for certain.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("it is not text in the UTF-8 or UTF-16 encoding; save it as UTF-8")]
pub struct DecodeError;

/// Decodes UTF-8, or the Unicode encoding that a byte-order mark names. The mark is dropped.
pub fn decode_text(bytes: &[u8]) -> Result<Cow<'_, str>, DecodeError> {
    let (text, _, malformed) = encoding_rs::UTF_8.decode(bytes);
    // UTF-16 without a mark is valid UTF-8 when it holds only ASCII, and would come out with a NUL after each letter.
    if malformed || text.contains('\0') { Err(DecodeError) } else { Ok(text) }
}

/// Deserialises a value that is stored as text, without copying the text first.
pub(crate) fn deserialize_with<'de, D: Deserializer<'de>, T, E: fmt::Display>(
    deserializer: D,
    parse: fn(&str) -> Result<T, E>,
) -> Result<T, D::Error> {
    struct Parser<T, E>(fn(&str) -> Result<T, E>);

    impl<T, E: fmt::Display> Visitor<'_> for Parser<T, E> {
        type Value = T;

        fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
            formatter.write_str("a string")
        }

        fn visit_str<F: Error>(self, text: &str) -> Result<T, F> {
            self.0(text).map_err(F::custom)
        }
    }

    deserializer.deserialize_str(Parser(parse))
}
