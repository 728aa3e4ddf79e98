//! Lists that come a page at a time, newest first.

use cairn_runtime::Page;
use serde::Deserialize;
use utoipa::IntoParams;

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub(super) struct Paging {
    /// The `next` of the previous page.
    before: Option<String>,
    /// How many at most: 100 if left out, and never more than 1,000.
    limit: Option<u32>,
}

impl Paging {
    pub(super) fn page(&self) -> Page {
        Page { before: self.before.clone(), limit: self.limit }
    }

    /// Where the page after `records` begins, if there may be one.
    pub(super) fn next<T, Id: ToString>(&self, records: &[T], id: impl Fn(&T) -> &Id) -> Option<String> {
        records.last().filter(|_| records.len() >= self.page().size() as usize).map(|last| id(last).to_string())
    }
}
