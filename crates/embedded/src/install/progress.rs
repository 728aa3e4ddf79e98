//! What a person is told while a model is made ready for its first use.

use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;

use super::Purpose;

pub type Observer = Arc<dyn Fn(&str, Progress) + Send + Sync>;

/// A stage of a model's first use. Stages come in this order, and all but the last may be left out.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Progress {
    /// Another process is fetching the same model, and this one waits for it.
    Waiting,
    /// A download is about to begin.
    Notice(Notice),
    /// The files are arriving.
    Downloading {
        /// Bytes at hand, including those from an earlier attempt.
        done: u64,
        /// Bytes in all.
        total: u64,
    },
    /// The weights are being quantised.
    Preparing {
        /// Bytes read.
        done: u64,
        /// Bytes in all.
        total: u64,
    },
    /// The work succeeded, failed or was cancelled; any bar can be cleared.
    Ended,
}

/// Displays as two lines: what will be downloaded and how large it is, and how to use another model.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Notice {
    pub(super) repository: String,
    pub(super) purpose: Purpose,
    pub(super) bytes: u64,
    pub(super) folder: PathBuf,
}

impl fmt::Display for Notice {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let size = match self.bytes.div_ceil(1_000_000) {
            megabytes @ ..1000 => format!("{megabytes} MB"),
            megabytes => format!("{:.1} GB", megabytes as f64 / 1000.0),
        };
        writeln!(formatter, "Downloading {} ({size}), once, to {}.", self.repository, self.folder.display())?;
        formatter.write_str(match self.purpose {
            Purpose::Chat => {
                "To use another model, pass --model or set CAIRN_MODEL, such as ollama:NAME or openai:NAME."
            }
            Purpose::Embedding => "To use another embedder, set CAIRN_EMBEDDER; `none` searches by keyword only.",
        })
    }
}
