//! One pass of a script: an interpreter, from its start to the value of `run`.

use std::sync::Arc;

use cairn_engine::authoring::{Error, Flow, Result};
use serde_json::Value;

use crate::interpreter::{Channels, Interpreter};
use crate::link::Link;
use crate::output::Output;
use crate::{Script, package};

/// The number by which the package knows the workflow's own function.
const RUN: u64 = 0;

enum Ending {
    Returned(Result<Value>),
    Crashed,
    Hung,
}

pub(crate) async fn run(script: Arc<Script>, flow: Flow, inputs: Value) -> Result<Value> {
    let orders = package::orders(&script, Some(flow.folder()), flow.config());
    let (mut interpreter, Channels { mut socket, output }) =
        Interpreter::start(&script.interpreter, &orders).await.map_err(Error::Mistake)?;
    let mut output = Output::new(output, |line| flow.log(line));
    let (link, patience, name) = (Link::new(), flow.step_timeout(), script.name());
    let (reader, writer) = socket.split();
    let ending = tokio::select! {
        biased;
        never = output.follow() => match never {},
        returned = link.invoke(RUN, flow.clone(), inputs) => Ending::Returned(returned),
        read = link.read(reader) => match read {
            Ok(()) => Ending::Crashed,
            Err(error) => Ending::Returned(Err(Error::Mistake(format!("{name} wrote to the engine's socket: {error}")))),
        },
        never = link.write(writer) => match never {},
        () = interpreter.ends() => Ending::Crashed,
        () = link.hangs(patience) => Ending::Hung,
    };
    match ending {
        Ending::Hung => interpreter.interrogate(),
        _ => drop(socket),
    }
    let status = tokio::select! {
        never = output.follow() => match never {},
        status = interpreter.finish() => status,
    };
    let headline = match ending {
        Ending::Returned(returned) => return returned,
        Ending::Crashed => format!("the interpreter ended before {name} did ({status})"),
        Ending::Hung => format!(
            "{name} hung: for {} it made no call and waited for none, so it was ended; if it needs longer, raise \
             CAIRN_STEP_TIMEOUT",
            humantime::format_duration(patience)
        ),
    };
    Err(Error::Mistake(output.quote(headline)))
}
