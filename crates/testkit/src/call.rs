//! A request as the server received it.

use std::collections::BTreeMap;

use serde_json::Value;

/// One recorded request.
#[derive(Clone, Debug)]
pub struct Call {
    /// The path and query.
    pub path: String,
    /// The headers, by lower-case name.
    pub headers: BTreeMap<String, String>,
    /// The JSON body.
    pub body: Value,
    /// The marker or path of the rule that answered; empty if none did.
    pub marker: String,
    pub(crate) turn_start: usize,
}

impl Call {
    /// Every message sent.
    pub fn messages(&self) -> &[Value] {
        list(&self.body["messages"])
    }

    /// The messages from the one that holds the marker onward.
    pub fn turn(&self) -> &[Value] {
        &self.messages()[self.turn_start..]
    }

    /// The text of every message, a line apart.
    pub fn text(&self) -> String {
        let texts: Vec<_> = self.messages().iter().map(text_of).collect();
        texts.join("\n")
    }

    /// The text of the last message.
    pub fn last_text(&self) -> String {
        self.messages().last().map(text_of).unwrap_or_default()
    }

    /// What stands between `<<` and `>>` after the marker.
    pub fn argument(&self) -> String {
        let text = self.turn().first().map(text_of).unwrap_or_default();
        text.rsplit_once(&format!("{} <<", self.marker))
            .and_then(|(_, rest)| rest.split_once(">>"))
            .map(|(argument, _)| argument.to_owned())
            .unwrap_or_default()
    }

    /// What the tools have answered in this turn.
    pub fn results(&self) -> Vec<String> {
        let results = self.turn().iter().filter(|message| message["role"] == "tool");
        results.map(text_of).collect()
    }

    /// The names of the tools offered, sorted.
    pub fn tools(&self) -> Vec<&str> {
        let tools = list(&self.body["tools"]).iter();
        let mut names: Vec<_> = tools.filter_map(|tool| tool["function"]["name"].as_str()).collect();
        names.sort_unstable();
        names
    }

    /// The `data:` addresses of the images sent.
    pub fn images(&self) -> Vec<&str> {
        let parts = self.messages().iter().flat_map(|message| list(&message["content"]));
        parts.filter_map(|part| part["image_url"]["url"].as_str()).collect()
    }
}

/// The text of a message, whether its content is a string or a list of parts.
pub fn text_of(message: &Value) -> String {
    match &message["content"] {
        Value::String(text) => text.clone(),
        parts => {
            let texts: Vec<_> = list(parts).iter().filter_map(|part| part["text"].as_str()).collect();
            texts.join("\n")
        }
    }
}

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}
