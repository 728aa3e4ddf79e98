//! `cairn worker`.

use cairn_server::termination;
use serde_json::json;

use super::service::Arguments;
use crate::cluster;
use crate::context::Context;
use crate::error::{Error, Exit, Result};

pub async fn execute(arguments: Arguments, context: &Context) -> Result<Exit> {
    if context.settings()?.database.is_none() {
        return Err(Error::usage(
            "a worker needs CAIRN_DATABASE and CAIRN_TEMPORAL; on one machine `cairn serve` is enough",
        ));
    }
    let stop = termination().map_err(Error::failed)?;
    let runtime = arguments.start(context).await?;
    let (queue, max_runs) = (&runtime.settings().temporal_queue, runtime.settings().max_runs);
    context.answer(&json!({"queue": queue, "max_runs": max_runs}), || {
        format!("Taking runs from `{queue}`, {max_runs} at a time")
    })?;
    cluster::work(runtime.clone(), stop).await?;
    Ok(Exit::Done)
}
