//! `cairn run --watch`.

use cairn_runtime::{ItemHandle, Page, Run, RuntimeError, StartRequest, Watch};
use jiff::Timestamp;
use tokio::sync::mpsc;

use super::triggers::{fired, when};
use crate::context::Context;
use crate::error::{Exit, Result};
use crate::follow::{self, follow};
use crate::terminal;

/// Makes the run that `request` asks for, and then each that the workflow's triggers start, until Ctrl-C.
pub async fn execute(context: &Context, item: &ItemHandle, request: StartRequest) -> Result<Exit> {
    // Before the first run, so that a file that arrives during it is noticed.
    let mut watch = item.watch(request.workflow.clone(), Timestamp::now()).await?;
    let watched = keep_watching(context, item, request, &mut watch).await;
    watch.end().await?;
    watched?;
    if context.json() {
        terminal::print_json(&item.runs(Page { before: None, limit: Some(1) }).await?.pop())?;
    }
    Ok(Exit::Stopped)
}

async fn keep_watching(context: &Context, item: &ItemHandle, request: StartRequest, watch: &mut Watch) -> Result<()> {
    let triggers: String = watch.triggers().iter().map(|trigger| format!("\n  {}", when(trigger))).collect();
    let (sender, mut started) = mpsc::unbounded_channel();
    let (first_is_stored, may_fire) = tokio::sync::oneshot::channel();
    // It goes on during a run or a review, so that a tick which falls then is skipped as it is on a server.
    let firing = async {
        _ = may_fire.await;
        loop {
            for firing in watch.next().await? {
                terminal::tell(format!("\n{}", fired(&firing)));
                _ = firing.run_id.map(|run| sender.send(run));
            }
        }
    };
    let following = async {
        let first = async { item.start(request).await.inspect(|_| _ = first_is_stored.send(())) };
        attend(context, item, first).await?;
        if !context.interrupt().is_cancelled() {
            terminal::tell(format!("\nWatching until Ctrl-C. The workflow runs again:{triggers}"));
        }
        while let Some(Some(run)) = context.interrupt().run_until_cancelled(started.recv()).await {
            // Such as a gate that was answered elsewhere first.
            if let Err(error) = attend(context, item, item.run(&run)).await {
                error.report(false);
            }
        }
        Ok(())
    };
    tokio::select! { failed = firing => failed, stopped = following => stopped }
}

/// Follows one run. A script is given only the last, at the end, since its output is one value.
async fn attend(
    context: &Context,
    item: &ItemHandle,
    begin: impl Future<Output = Result<Run, RuntimeError>>,
) -> Result<()> {
    if context.json() {
        follow::watch(context, item, begin, &mut Default::default()).await?;
        context.finish_vectors().await
    } else {
        follow(context, item, begin).await.map(drop)
    }
}
