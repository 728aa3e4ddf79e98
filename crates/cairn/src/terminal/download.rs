//! The first use of an embedded model.

use std::collections::HashMap;

use cairn_embedded::Progress;
use indicatif::{ProgressBar, ProgressStyle};
use parking_lot::Mutex;

use super::{FOOTER, tell, text};

const BAR: &str = "{prefix:<11} {wide_bar} {decimal_bytes}/{decimal_total_bytes}, {eta} left";

/// A bar for each model that is being fetched.
#[derive(Default)]
pub struct Downloads(Mutex<HashMap<String, ProgressBar>>);

impl Downloads {
    /// Shows how far `model` has come.
    pub fn show(&self, model: &str, progress: Progress) {
        match progress {
            Progress::Waiting => tell(format!("Waiting for another download of {}.", text::line(model))),
            Progress::Notice(notice) => tell(text::plain(&notice.to_string())),
            Progress::Downloading { done, total } => self.advance(model, "Downloading", done, total),
            Progress::Preparing { done, total } => self.advance(model, "Preparing", done, total),
            Progress::Ended => self.0.lock().remove(model).iter().for_each(ProgressBar::finish_and_clear),
        }
    }

    fn advance(&self, model: &str, stage: &'static str, done: u64, total: u64) {
        let mut bars = self.0.lock();
        let bar = bars.entry(model.to_owned()).or_insert_with(|| {
            let style = ProgressStyle::with_template(BAR).unwrap_or_else(|_| ProgressStyle::default_bar());
            FOOTER.add(ProgressBar::new(total).with_style(style))
        });
        let tenths = |bytes: u64| bytes * 10 / total.max(1);
        if bar.prefix() != stage {
            bar.reset();
            bar.set_length(total);
            bar.set_prefix(stage);
        } else if bar.is_hidden() && tenths(done) > tenths(bar.position()) {
            tell(format!("{stage} {}: {}%", text::line(model), tenths(done) * 10));
        }
        bar.set_position(done);
    }
}
