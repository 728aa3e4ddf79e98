//! Reading an answer that is one JSON document.

use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::transport::{Decoder, Fault, Framing};

pub(super) struct Document<T>(Option<T>);

impl<T> Document<T> {
    pub fn new() -> Self {
        Self(None)
    }
}

impl<T: DeserializeOwned + Send> Decoder for Document<T> {
    type Event = Value;
    type Output = T;
    const FRAMING: Framing = Framing::Document;

    fn event(&mut self, document: Value) -> Result<(), Fault> {
        if !document["error"].is_null() {
            return Err(Fault::in_stream(document));
        }
        self.0 = Some(serde_json::from_value(document)?);
        Ok(())
    }

    fn finish(self, _done: bool) -> Result<T, Fault> {
        self.0.ok_or_else(Fault::ended_early)
    }
}
