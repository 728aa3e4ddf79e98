//! Plain text.

use std::borrow::Cow;

use cairn_workspace::decode_text;

use crate::Problem;

pub fn decode(bytes: &[u8]) -> Result<Cow<'_, str>, Problem> {
    // Legacy encodings have no zero bytes, so those tell which remedy to name.
    decode_text(bytes)
        .map_err(|error| if bytes.contains(&0) { Problem::Binary } else { Problem::Encoding(error.to_string()) })
}
