//! How a call to a model fails, and how far the failure reaches.

/// How far a failure reaches.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Severity {
    /// The same call may succeed later. Providers have already retried it.
    Passing,
    /// This request cannot succeed, but others can.
    Step,
    /// No call to this model can succeed until a person acts, so the run should end.
    Run,
}

/// Why a model gave no usable reply. `model` is the full name, and no field ever holds a key.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[expect(missing_docs, reason = "each message shows what its fields mean")]
pub enum ModelError {
    /// An overloaded server, a broken stream or a rate limit.
    #[error("the model {model} kept failing: {detail}; run again to continue from here")]
    Transient { model: String, detail: String },

    /// The key is missing or wrong, or lacks the right.
    #[error("the server of {model} did not accept the key: {detail}; set CAIRN_MODEL_KEY to a valid API key")]
    Unauthorized { model: String, detail: String },
    /// The account has no credit left.
    #[error("the quota for {model} is used up: {detail}; add credit or raise the limit, then run again")]
    Quota { model: String, detail: String },
    /// Nothing answers at the address.
    #[error("cannot reach the model {model} at {url}: {detail}; start the server, or correct CAIRN_MODEL_URL")]
    Unreachable { model: String, url: String, detail: String },
    /// The provider has no such model, or the operator did not list it.
    #[error("unknown model {model}: {detail}")]
    UnknownModel { model: String, detail: String },
    /// The model cannot be set up, downloaded or loaded. `detail` includes the remedy.
    #[error("cannot use the model {model}: {detail}")]
    Unavailable { model: String, detail: String },

    /// The prompt does not fit the context window.
    #[error(
        "the prompt is too long for {model}{}; shorten it, attach files with `\"fit\": true`, or name a model with a larger context",
        sizes(*.tokens, *.window)
    )]
    TooLong { model: String, tokens: Option<usize>, window: Option<usize> },
    /// The request holds images and the model cannot see.
    #[error("the model {model} cannot see images; name a model with vision")]
    NoVision { model: String },
    /// The model or its content filter declined.
    #[error("the model {model} refused to answer: {detail}")]
    Refused { model: String, detail: String },
    /// The reply reached a length limit before its end.
    #[error("the reply of {model} was cut off at its length limit; ask for less, or name a model that can write more")]
    CutOff { model: String, usage: Option<crate::Usage> },
    /// The model cannot take this request for another reason.
    #[error("the model {model} rejected the request: {detail}")]
    Rejected { model: String, detail: String },
}

impl ModelError {
    /// How far the failure reaches.
    pub fn severity(&self) -> Severity {
        match self {
            Self::Transient { .. } => Severity::Passing,
            Self::Unauthorized { .. }
            | Self::Quota { .. }
            | Self::Unreachable { .. }
            | Self::UnknownModel { .. }
            | Self::Unavailable { .. } => Severity::Run,
            Self::TooLong { .. }
            | Self::NoVision { .. }
            | Self::Refused { .. }
            | Self::CutOff { .. }
            | Self::Rejected { .. } => Severity::Step,
        }
    }
}

fn sizes(tokens: Option<usize>, window: Option<usize>) -> String {
    match (tokens, window) {
        (Some(tokens), Some(window)) => format!(" ({tokens} tokens; its context holds {window})"),
        (Some(tokens), None) => format!(" ({tokens} tokens)"),
        (None, Some(window)) => format!(" (its context holds {window} tokens)"),
        (None, None) => String::new(),
    }
}
