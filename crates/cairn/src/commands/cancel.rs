//! `cairn cancel`.

use crate::context::Context;
use crate::error::{Exit, Result};
use crate::follow::active_run;
use crate::terminal::text;

pub async fn execute(context: &Context) -> Result<Exit> {
    let item = context.item().await?;
    let id = active_run(&item, "there is nothing to cancel").await?.id;
    item.cancel(&id).await?;
    // Another process may be executing it, and the folder is free only once that one has stopped.
    let run = item.wait(&id, None).await?;
    context.answer(&run, || {
        format!("The run of `{}` has ended. Its finished steps are kept.", text::line(&run.workflow_id))
    })
}
