//! What the Python package can ask for, each as one call of the authoring API.

use std::path::PathBuf;
use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};
use cairn_engine::authoring::{
    Action, Callback, CapabilityCall, Each, Error, FileSet, Flow, Function, Result, Review, Settings, Shell, Turn,
};
use cairn_language::Check;
use cairn_workspace::Fingerprint;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::link::Link;

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Request {
    Agent(Box<Turn>, Settings, Vec<Offered>),
    Command(Shell, Settings, Vec<Offered>),
    Capability(CapabilityCall, Settings),
    /// With the description of its arguments.
    Function(Offered, Value, Settings),
    Check(Check),
    /// With a stand-in for each item, and the number of the function that takes an index.
    Map(Each, Vec<Value>, u64),
    Gate(Review),
    Read(String),
    ReadBytes(String),
    ReadJson(String),
    Write(String, String),
    Glob(FileSet),
    Files,
    Run,
    NoteRead(PathBuf),
    NoteChange(PathBuf),
}

/// One of the author's functions: its number, and its description.
#[derive(Deserialize)]
pub(crate) struct Offered(u64, String);

/// An item of a map, which the interpreter keeps. The engine sees a stand-in: its text, or a list that describes it.
#[derive(Serialize)]
#[serde(transparent)]
struct Item {
    #[serde(skip)]
    index: usize,
    stand_in: Value,
}

impl Request {
    pub async fn perform(self, flow: Flow, link: &Arc<Link>) -> Result<Value> {
        match self {
            Self::Agent(turn, settings, verifiers) => checked(&flow, *turn, settings, verifiers, link).await,
            Self::Command(shell, settings, verifiers) => checked(&flow, shell, settings, verifiers, link).await,
            Self::Capability(call, settings) => flow.submit(call, settings).await,
            Self::Function(function, arguments, settings) => {
                flow.submit(Function { arguments, body: function.callback(link) }, settings).await
            }
            Self::Check(check) => value(flow.check(check).await),
            Self::Map(each, stand_ins, function) => {
                let items: Vec<_> =
                    stand_ins.into_iter().enumerate().map(|(index, stand_in)| Item { index, stand_in }).collect();
                value(flow.map(each, items, |flow, item| link.invoke(function, flow, item.index.into())).await)
            }
            Self::Gate(review) => value(flow.ask(review)),
            Self::Read(path) => value(flow.read(path)),
            Self::ReadBytes(path) => value(flow.read_bytes(path).map(|bytes| BASE64_STANDARD.encode(bytes))),
            Self::ReadJson(path) => flow.read_json(path),
            Self::Write(path, content) => {
                let bytes = BASE64_STANDARD.decode(content).map_err(|error| Error::Mistake(error.to_string()))?;
                value(flow.write(path, bytes).await)
            }
            Self::Glob(files) => value(flow.glob(files)),
            Self::Files => value(flow.files()),
            Self::Run => {
                let mut facts = flow.run().fields();
                facts["trigger"] = flow.run().trigger.clone();
                Ok(facts)
            }
            Self::NoteRead(path) => value(flow.note_read(&path)),
            Self::NoteChange(path) => value(flow.note_change(&path)),
        }
    }
}

impl Offered {
    fn callback(self, link: &Arc<Link>) -> Callback {
        let (Self(function, description), link) = (self, link.clone());
        Callback::new(Fingerprint::of(description), move |flow, argument| {
            let link = link.clone();
            async move { link.invoke(function, flow, argument).await }
        })
    }
}

async fn checked(
    flow: &Flow,
    action: impl Action,
    settings: Settings,
    verifiers: Vec<Offered>,
    link: &Arc<Link>,
) -> Result<Value> {
    let verifiers = verifiers.into_iter().map(|verifier| verifier.callback(link)).collect();
    flow.submit(action, Settings { verifiers, ..settings }).await
}

fn value(result: Result<impl Serialize>) -> Result<Value> {
    Ok(serde_json::to_value(result?)?)
}
