//! Staying with a run until it rests: its progress, its questions and the words that close it.

use std::time::{Duration, Instant};

use cairn_engine::PendingDecision;
use cairn_runtime::{ItemHandle, Run, RuntimeError, Status};
use console::style;
use indicatif::HumanCount;
use serde_json::json;

use crate::context::Context;
use crate::error::{Error, Exit, Result};
use crate::terminal::gate::{self, Extent};
use crate::terminal::live::{self, Detail, FRAME, Live};
use crate::terminal::{self, prompt, steer, text};

/// Follows the run that `begin` starts or resumes, through each gate that a person answers here, and reports it.
pub async fn follow(
    context: &Context,
    item: &ItemHandle,
    begin: impl Future<Output = Result<Run, RuntimeError>>,
) -> Result<Exit> {
    let mut worked = Duration::ZERO;
    let mut run = watch(context, item, begin, &mut worked).await?;
    let mut is_reviewed = false;
    while let Some(pending) = run.pending_decision.as_ref().filter(|_| context.may_ask()) {
        terminal::print(live::phases(&run.progress.phases))?;
        let asked = context.interrupt().run_until_cancelled(prompt::decide(pending, &run.progress.failures)).await;
        let Some(request) = asked.transpose()?.flatten() else {
            is_reviewed = true;
            break;
        };
        let id = run.id.clone();
        run = watch(context, item, item.decide(&id, request), &mut worked).await?;
    }
    if run.progress.steps_run > 0 {
        context.finish_vectors().await?;
    }
    context.answer(&run, || match is_reviewed {
        true => format!("\n{}", closing(context, &run, Some(worked))),
        false => describe(context, &run, Some(worked)),
    })?;
    run.error.iter().for_each(|error| terminal::tell_error(error));
    Ok(match run.status {
        Status::Done if run.progress.failures.is_empty() => Exit::Done,
        Status::Done => Exit::DoneWithFailures,
        Status::Error => Exit::Error,
        Status::AwaitingHuman if !context.interrupt().is_cancelled() => Exit::Waiting,
        _ => Exit::Stopped,
    })
}

/// Shows a run's progress until it ends or pauses. Ctrl-C cancels it.
pub async fn watch(
    context: &Context,
    item: &ItemHandle,
    begin: impl Future<Output = Result<Run, RuntimeError>>,
    worked: &mut Duration,
) -> Result<Run> {
    let (began, interrupt) = (Instant::now(), context.interrupt());
    *context.live().lock() = Some(Live::new(context.detail()));
    let resting = async {
        let id = begin.await?.id;
        match interrupt.run_until_cancelled(item.wait(&id, None)).await {
            Some(run) => run,
            None => {
                // It is refused only if the run has just ended by itself.
                _ = item.cancel(&id).await;
                item.wait(&id, None).await
            }
        }
    };
    let drawing = async {
        loop {
            tokio::time::sleep(FRAME).await;
            context.live().lock().iter_mut().for_each(Live::draw);
        }
    };
    let run = tokio::select! { run = resting => run, never = drawing => never };
    *context.live().lock() = None;
    *worked += began.elapsed();
    Ok(run?)
}

/// The run that has yet to end.
pub async fn active_run(item: &ItemHandle, purpose: &str) -> Result<Run> {
    item.active_run().await?.ok_or_else(|| Error::failed(format!("no run is under way in this folder, so {purpose}")))
}

/// Where a run stands, what it asks, and what to do next. `worked` is the time that this command spent on it.
pub fn describe(context: &Context, run: &Run, worked: Option<Duration>) -> String {
    let show_all = context.command("status --verbose");
    let extent = if context.detail() == Detail::Verbose { Extent::Whole } else { Extent::Start(&show_all) };
    let phases = (context.detail() != Detail::Quiet).then(|| live::phases(&run.progress.phases));
    let subject = match (&run.pending_steer, &run.pending_decision) {
        (Some(plan), _) => Some(steer::plan(plan)),
        (None, Some(pending)) => Some(gate::review(pending, &run.progress.failures, extent)),
        (None, None) => gate::failures(&run.progress.failures, extent),
    };
    // A definition gives only how it ended, which the closing line says. Code may give anything.
    let result =
        gate::document(&run.result, extent).filter(|_| run.result != json!({"status": "done"}) && !is_rejected(run));
    let parts = [phases, subject, result, Some(closing(context, run, worked))];
    parts.into_iter().flatten().filter(|part| !part.is_empty()).collect::<Vec<_>>().join("\n\n")
}

fn is_rejected(run: &Run) -> bool {
    run.result["status"] == "rejected" && run.result["gate"].is_string()
}

fn closing(context: &Context, run: &Run, worked: Option<Duration>) -> String {
    let progress = &run.progress;
    let state = match run.status {
        Status::Done if is_rejected(run) => style("Rejected".to_owned()).yellow(),
        Status::Done if progress.failures.is_empty() => style("Done".to_owned()).green(),
        Status::Done => style(format!("Done, with {}", text::count(progress.failures.len(), "failure"))).yellow(),
        Status::Error => style("Failed".to_owned()).red(),
        Status::Cancelled => style("Stopped".to_owned()).yellow(),
        Status::AwaitingHuman => style("Waiting for a decision".to_owned()).yellow(),
        Status::Running => style("Running".to_owned()).cyan(),
        Status::Pending => style("Waiting to start".to_owned()).cyan(),
    };
    let steps =
        format!("{} run, {} reused", text::count(progress.steps_run, "step"), HumanCount(progress.steps_reused));
    let (sent, received) = (HumanCount(progress.usage.input_tokens), HumanCount(progress.usage.output_tokens));
    let tokens = (progress.usage.total() > 0).then(|| format!("{sent} tokens in, {received} out"));
    let facts: Vec<String> = [Some(steps), tokens, worked.map(text::duration)].into_iter().flatten().collect();
    let at_gate = run.pending_decision.iter().map(|pending| ways_on(context, pending));
    let next: String = at_gate.chain(run.pending_steer.iter().map(|plan| steer::ways_on(context, plan))).collect();
    format!("{}: {}{next}", state.bold(), facts.join(" · "))
}

fn ways_on(context: &Context, pending: &PendingDecision) -> String {
    let command = |choice: &String| {
        let note = if choice == "revise" { " --input 'what to change'" } else { "" };
        format!("\n  {}", context.command(&format!("decide {}{note}", text::shell_word(choice))))
    };
    format!("\nContinue with one of{}", pending.allow.iter().map(command).collect::<String>())
}
