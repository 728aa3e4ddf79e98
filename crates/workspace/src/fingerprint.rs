//! Content hashes.

use std::fmt;
use std::io::{self, Read};
use std::str::FromStr;

use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::Value;

/// A BLAKE3 hash, written as 64 hexadecimal digits.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Fingerprint([u8; 32]);

impl Fingerprint {
    /// The fingerprint of these bytes.
    pub fn of(bytes: impl AsRef<[u8]>) -> Self {
        Self(blake3::hash(bytes.as_ref()).into())
    }

    /// The fingerprint of a JSON value, whatever the order of its keys.
    pub fn of_json(value: &Value) -> Self {
        Hasher::new().json(value).finish()
    }

    /// The fingerprint and length of a stream.
    pub fn of_reader(reader: impl Read) -> io::Result<(Self, u64)> {
        let mut hasher = blake3::Hasher::new();
        hasher.update_reader(reader)?;
        Ok((Self(hasher.finalize().into()), hasher.count()))
    }

    /// The first `digits` hexadecimal digits, at most 64.
    pub fn short(&self, digits: usize) -> String {
        blake3::Hash::from(self.0).to_hex()[..digits].to_owned()
    }

    /// The raw hash.
    pub fn as_bytes(&self) -> &[u8; 32] {
        &self.0
    }
}

impl From<[u8; 32]> for Fingerprint {
    fn from(bytes: [u8; 32]) -> Self {
        Self(bytes)
    }
}

/// Builds a fingerprint from parts. Each part is delimited, so different sequences never give the same input.
#[derive(Default, Clone)]
pub struct Hasher {
    /// Most inputs are short, and hashing them in one go is several times faster than part by part.
    pending: Vec<u8>,
    long: Option<Box<blake3::Hasher>>,
}

impl Hasher {
    /// A hasher that has seen nothing.
    pub fn new() -> Self {
        Self { pending: Vec::with_capacity(256), long: None }
    }

    /// Adds one part.
    pub fn part(&mut self, bytes: impl AsRef<[u8]>) -> &mut Self {
        let bytes = bytes.as_ref();
        self.pending.extend((bytes.len() as u64).to_le_bytes());
        if self.pending.len() + bytes.len() <= 16 * 1024 {
            self.pending.extend_from_slice(bytes);
        } else {
            self.long.get_or_insert_default().update(&self.pending).update(bytes);
            self.pending.clear();
        }
        self
    }

    /// Adds another fingerprint.
    pub fn fingerprint(&mut self, other: Fingerprint) -> &mut Self {
        self.part(other.0)
    }

    /// Adds a JSON value, whatever the order of its keys.
    pub fn json(&mut self, value: &Value) -> &mut Self {
        match value {
            Value::String(text) => self.part("\"").part(text),
            Value::Array(items) => items.iter().fold(self.part("["), |hasher, item| hasher.json(item)).part("]"),
            Value::Object(fields) => {
                let mut fields: Vec<_> = fields.iter().collect();
                fields.sort_unstable_by_key(|(name, _)| *name);
                fields
                    .iter()
                    .fold(self.part("{"), |hasher, (name, item)| hasher.part(":").part(name).json(item))
                    .part("}")
            }
            scalar => self.part(scalar.to_string()),
        }
    }

    /// The fingerprint of the parts so far.
    pub fn finish(&self) -> Fingerprint {
        match self.long.clone() {
            None => Fingerprint::of(&self.pending),
            Some(mut long) => Fingerprint(long.update(&self.pending).finalize().into()),
        }
    }
}

impl fmt::Display for Fingerprint {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&blake3::Hash::from(self.0).to_hex())
    }
}

impl fmt::Debug for Fingerprint {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.short(12))
    }
}

impl FromStr for Fingerprint {
    type Err = blake3::HexError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        blake3::Hash::from_hex(text).map(|hash| Self(hash.into()))
    }
}

impl Serialize for Fingerprint {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&blake3::Hash::from(self.0).to_hex())
    }
}

impl<'de> Deserialize<'de> for Fingerprint {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        crate::text::deserialize_with(deserializer, Self::from_str)
    }
}
