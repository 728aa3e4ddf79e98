//! `cairn status`.

use cairn_runtime::{Page, Status};
use console::style;

use crate::context::Context;
use crate::error::{Exit, Result};
use crate::follow::describe;
use crate::terminal::text;

pub async fn execute(context: &Context) -> Result<Exit> {
    let item = context.item().await?;
    let latest = item.runs(Page { limit: Some(1), ..Page::default() }).await?.pop();
    let was_killed = latest.as_ref().is_some_and(|run| run.status == Status::Running) && !item.is_busy().await?;
    context.answer(&latest, || {
        let Some(run) = &latest else { return "Nothing has run in this folder.".to_owned() };
        let heading =
            format!("{}, run {}, started {}", text::line(&run.workflow_id), run.id, text::moment(run.started));
        let error = run.error.iter().map(|error| format!("\n{}", text::plain(error))).collect::<String>();
        let killed = if was_killed { "\nIts process is gone. Run the workflow again to continue it." } else { "" };
        format!("{}\n{}{error}{killed}", style(heading).bold(), describe(context, run, None))
    })
}
