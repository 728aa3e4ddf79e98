//! The types that a setting's text can become.

use std::num::{NonZeroU64, NonZeroUsize};
use std::path::{Path, PathBuf};
use std::time::Duration;

/// Far above real use, and far below what would overflow a clock or a semaphore.
const LARGEST_COUNT: u64 = 1 << 40;
const LONGEST: Duration = Duration::from_hours(24 * 365 * 100);

/// A sum of money.
pub type Amount = f64;

pub(super) trait FromSetting: Sized {
    /// A relative path starts from `base`.
    fn from_setting(text: &str, base: &Path) -> Result<Self, String>;
}

impl FromSetting for String {
    fn from_setting(text: &str, _: &Path) -> Result<Self, String> {
        if text.is_empty() { Err("it needs a value".into()) } else { Ok(text.to_owned()) }
    }
}

impl FromSetting for PathBuf {
    fn from_setting(text: &str, base: &Path) -> Result<Self, String> {
        let path = match text.strip_prefix("~/").zip(std::env::home_dir()) {
            Some((rest, home)) => home.join(rest),
            None => base.join(String::from_setting(text, base)?),
        };
        std::path::absolute(path).map_err(|error| error.to_string())
    }
}

impl FromSetting for NonZeroU64 {
    fn from_setting(text: &str, _: &Path) -> Result<Self, String> {
        let count = text.parse().ok().filter(|count: &Self| count.get() <= LARGEST_COUNT);
        count.ok_or_else(|| format!("`{text}` is not a whole number from 1 to {LARGEST_COUNT}"))
    }
}

impl FromSetting for NonZeroUsize {
    fn from_setting(text: &str, base: &Path) -> Result<Self, String> {
        NonZeroU64::from_setting(text, base)?.try_into().map_err(|_| format!("`{text}` is too large"))
    }
}

impl FromSetting for Amount {
    fn from_setting(text: &str, _: &Path) -> Result<Self, String> {
        let amount = text.parse().ok().filter(|amount: &Self| amount.is_finite() && *amount > 0.0);
        amount.ok_or_else(|| format!("`{text}` is not an amount above zero, such as `2.50`"))
    }
}

impl FromSetting for Duration {
    fn from_setting(text: &str, _: &Path) -> Result<Self, String> {
        let duration = humantime::parse_duration(text).ok().filter(|duration| !duration.is_zero());
        let duration = duration.ok_or_else(|| format!("`{text}` is not a duration such as `90s`, `2h` or `30d`"))?;
        Ok(duration.min(LONGEST))
    }
}

macro_rules! by_parsing {
    ($($type:ty),*) => {$(
        impl FromSetting for $type {
            fn from_setting(text: &str, _: &Path) -> Result<Self, String> {
                text.parse::<Self>().map_err(|error| error.to_string())
            }
        }
    )*};
}

by_parsing!(cairn_sandbox::Mode, crate::WebhookAddress, crate::WebhookSecret);

impl<T: FromSetting> FromSetting for Option<T> {
    fn from_setting(text: &str, base: &Path) -> Result<Self, String> {
        (!text.is_empty()).then(|| T::from_setting(text, base)).transpose()
    }
}

impl<T: FromSetting> FromSetting for Vec<T> {
    fn from_setting(text: &str, base: &Path) -> Result<Self, String> {
        text.split(',').map(str::trim).filter(|item| !item.is_empty()).map(|item| T::from_setting(item, base)).collect()
    }
}
