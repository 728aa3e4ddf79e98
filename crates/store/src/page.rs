//! Paging through records, newest first, at a cost that does not grow with the page's number.

use sea_query::{Expr, ExprTrait, Order, SelectStatement};

/// Which part of a list to give.
#[derive(Debug, Clone, Default)]
pub struct Page {
    /// The id of the last record of the previous page.
    pub before: Option<String>,
    /// How many at most: [`Page::USUAL`] if left out, and never more than [`Page::LARGEST`].
    pub limit: Option<u32>,
}

impl Page {
    /// The size of a page unless another is asked for.
    pub const USUAL: u32 = 100;
    /// The largest page.
    pub const LARGEST: u32 = 1000;

    /// How many records a full page holds.
    pub fn size(&self) -> u32 {
        self.limit.unwrap_or(Self::USUAL).clamp(1, Self::LARGEST)
    }

    /// Narrows a query of a table with sortable ids to this page.
    pub fn of<'a>(&self, table: &'static str, query: &'a mut SelectStatement) -> &'a mut SelectStatement {
        query
            .and_where_option(self.before.as_deref().map(|id| Expr::col((table, "id")).lt(id)))
            .order_by((table, "id"), Order::Desc)
            .limit(self.size().into())
    }
}
