//! Identifiers and secrets.

use std::fmt;

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{Cell, FromCell, Result};

/// Crockford's base 32, whose characters sort as their values do.
const ALPHABET: &[u8; 32] = b"0123456789abcdefghjkmnpqrstvwxyz";
const RANDOM_BITS: u32 = 80;

/// A new identifier of 26 characters, laid out as a ULID. Those made later sort later.
pub fn new_id() -> String {
    static LAST: Mutex<u128> = Mutex::new(0);
    let millisecond = u128::from(jiff::Timestamp::now().as_millisecond().unsigned_abs());
    let mut last = LAST.lock();
    *last = if millisecond > *last >> RANDOM_BITS {
        (millisecond << RANDOM_BITS) | (random() >> (u128::BITS - RANDOM_BITS))
    } else {
        *last + 1
    };
    encode(*last)
}

/// 256 random bits as text that is safe in a URL or a header.
pub fn new_secret() -> String {
    encode(random()) + &encode(random())
}

fn random() -> u128 {
    let mut bytes = [0; 16];
    getrandom::fill(&mut bytes).expect("the operating system supplies random bytes");
    u128::from_be_bytes(bytes)
}

fn encode(value: u128) -> String {
    (0..26).rev().map(|digit| char::from(ALPHABET[(value >> (digit * 5)) as usize & 31])).collect()
}

macro_rules! identifier {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        #[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, ToSchema)]
        #[serde(transparent)]
        pub struct $name(String);

        impl $name {
            /// The identifier as text.
            pub fn as_str(&self) -> &str {
                &self.0
            }
        }

        impl From<String> for $name {
            fn from(text: String) -> Self {
                Self(text)
            }
        }

        impl From<&str> for $name {
            fn from(text: &str) -> Self {
                Self(text.to_owned())
            }
        }

        impl From<&$name> for sea_query::Value {
            fn from(id: &$name) -> Self {
                id.as_str().into()
            }
        }

        impl FromCell for $name {
            fn from_cell(cell: Cell<'_>) -> Result<Self> {
                String::from_cell(cell).map(Self)
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
                self.0.fmt(formatter)
            }
        }
    };
}

identifier! {
    /// A user's name, which never changes and is never given to anyone else.
    UserId
}
identifier! {
    /// Names an item.
    ItemId
}
identifier! {
    /// Names a run.
    RunId
}
