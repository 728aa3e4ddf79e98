//! Statements that every filing makes. Building one takes longer than the database takes to run it, so it is built once.

use std::sync::OnceLock;

use cairn_store::{Dialect, Sql, Statement, insert};
use sea_query::Value;

/// The text of one statement, kept in a `static` beside its only use.
pub(crate) struct Prepared {
    sqlite: OnceLock<Form>,
    postgres: OnceLock<Form>,
}

struct Form {
    text: String,
    /// For each placeholder, which of the values goes there.
    places: Vec<usize>,
}

struct Bound<'a, Build, const N: usize> {
    prepared: &'a Prepared,
    values: [Value; N],
    build: Build,
}

impl Prepared {
    pub const fn new() -> Self {
        Self { sqlite: OnceLock::new(), postgres: OnceLock::new() }
    }

    /// The statement that `build` makes of `values`. It is called once, with stand-ins, and may hold no other value.
    pub fn bind<Built: Statement, const N: usize>(
        &self,
        values: [Value; N],
        build: impl Fn([Value; N]) -> Built,
    ) -> impl Statement {
        Bound { prepared: self, values, build }
    }

    /// As [`insert`].
    pub fn insert<const N: usize>(&self, table: &'static str, row: [(&'static str, Value); N]) -> impl Statement {
        let columns = row.each_ref().map(|(column, _)| *column);
        self.bind(row.map(|(_, value)| value), move |values| {
            insert::<N>(table, std::array::from_fn(|index| (columns[index], values[index].clone())))
        })
    }
}

impl<Built: Statement, Build: Fn([Value; N]) -> Built, const N: usize> Statement for Bound<'_, Build, N> {
    fn to_sql(&self, dialect: Dialect) -> Sql {
        let form = match dialect {
            Dialect::Sqlite => &self.prepared.sqlite,
            Dialect::Postgres => &self.prepared.postgres,
        };
        let Form { text, places } = form.get_or_init(|| {
            // No column has this type, so a value that is no stand-in is noticed.
            let stand_ins = std::array::from_fn(|index| Value::SmallUnsigned(u16::try_from(index).ok()));
            let Sql { text, values } = (self.build)(stand_ins).to_sql(dialect);
            let place = |value: &Value| match value {
                Value::SmallUnsigned(Some(index)) => usize::from(*index),
                other => unreachable!("`{text}` holds {other:?}, which was not given to `bind`"),
            };
            Form { places: values.iter().map(place).collect(), text }
        });
        Sql::new(text, places.iter().map(|place| self.values[*place].clone()))
    }
}

#[cfg(test)]
mod tests {
    use sea_query::{Expr, ExprTrait, Query};

    use super::*;

    #[test]
    fn it_gives_what_building_anew_gives() {
        let prepared = Prepared::new();
        let build = |[first, second]: [Value; 2]| {
            let which = Expr::col("a").eq(second.clone()).and(Expr::col("b").between(first, second));
            Query::select().column("a").from("t").and_where(which).take()
        };
        for dialect in [Dialect::Sqlite, Dialect::Postgres] {
            for values in [[1_i64.into(), "x".into()], [2_i64.into(), "y".into()]] {
                let (kept, built) =
                    (prepared.bind(values.clone(), build).to_sql(dialect), build(values).to_sql(dialect));
                assert_eq!((kept.text, kept.values), (built.text, built.values));
            }
        }
    }
}
