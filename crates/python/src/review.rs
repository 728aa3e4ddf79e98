//! Checking a script without running it.

use std::time::Duration;

use cairn_engine::authoring::Manifest;
use cairn_language::{Diagnostic, Severity, suggestion};
use serde::Deserialize;
use tokio::io::{AsyncBufReadExt, BufReader};

use crate::interpreter::{Channels, Interpreter};
use crate::output::Output;
use crate::{Script, package};

const IMPORT_TIMEOUT: Duration = Duration::from_mins(1);

/// A text, its line and its column.
type Found = (String, usize, usize);

#[derive(Default, Deserialize)]
struct Findings {
    problems: Vec<Found>,
    phases: Vec<Found>,
}

pub(crate) fn check(script: &Script, manifest: &Manifest) -> Vec<Diagnostic> {
    let unloadable = |problem| Findings { problems: vec![(problem, 1, 1)], phases: Vec::new() };
    let Findings { problems, phases } = import(script, manifest).unwrap_or_else(unloadable);
    let declared = || manifest.phases.iter().map(|phase| phase.id.as_str());
    // As in a definition, a workflow that declares no phase has those that its steps name.
    let undeclared =
        phases.into_iter().filter(|(id, ..)| declared().count() > 0 && declared().all(|known| known != id));
    let undeclared = undeclared.map(|(id, line, column)| {
        (
            format!("the phase `{id}` is not declared in the manifest's `phases`; {}", suggestion(&id, declared())),
            line,
            column,
        )
    });
    let diagnostic = |(message, line, column)| Diagnostic::at(Severity::Error, script.source(), line, column, message);
    problems.into_iter().chain(undeclared).map(diagnostic).collect()
}

/// On a thread of its own, because the caller's may belong to a runtime, or to none.
fn import(script: &Script, manifest: &Manifest) -> Result<Findings, String> {
    let import = || {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
        runtime.map_err(|error| error.to_string())?.block_on(findings(script, manifest))
    };
    std::thread::scope(|scope| scope.spawn(import).join()).unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}

async fn findings(script: &Script, manifest: &Manifest) -> Result<Findings, String> {
    let orders = package::orders(script, None, &manifest.config);
    let (mut interpreter, Channels { socket, output }) = Interpreter::start(&script.interpreter, &orders).await?;
    let (mut lines, mut output) = (BufReader::new(socket).lines(), Output::new(output, drop));
    let answer = tokio::select! {
        never = output.follow() => match never {},
        answer = tokio::time::timeout(IMPORT_TIMEOUT, lines.next_line()) => answer,
    };
    match answer {
        Ok(Ok(Some(line))) => serde_json::from_str(&line).map_err(|error| error.to_string()),
        Ok(_) => {
            let status = interpreter.finish().await;
            Err(output.quote(format!("the interpreter ended while importing it ({status})")))
        }
        Err(_) => Err("importing it took over a minute; move the work into `run`".to_owned()),
    }
}
