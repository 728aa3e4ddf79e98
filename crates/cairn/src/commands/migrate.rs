//! `cairn migrate`.

use serde_json::json;

use crate::cluster;
use crate::context::Context;
use crate::error::{Exit, Result};
use crate::terminal::table::table;
use crate::terminal::tell_note;

pub async fn execute(context: &Context) -> Result<Exit> {
    let copied = cluster::migrate(&context.settings()?).await?;
    context.answer(&json!({"rows": copied}), || {
        tell_note("the records are copied; from now on give every server, worker and command this CAIRN_DATABASE");
        table(&["table", "rows"], copied.iter().map(|(name, rows)| vec![name.clone(), rows.to_string()]))
    })
}
