//! One provider's server: its address, its key, and the attempts that a call takes.

use std::net::IpAddr;
use std::sync::OnceLock;
use std::time::Duration;

use bytes::Bytes;
use reqwest::header::{AUTHORIZATION, CONTENT_TYPE, HeaderMap, HeaderName, HeaderValue};
use reqwest::{Client, Url, redirect};
use serde::Serialize;

use super::fault::{Diagnosis, diagnose};
use super::limiter::Limiter;
use super::response::{cause, receive};
use super::{Decoder, Fault, Patience};
use crate::providers::{Protocol, Provider};
use crate::{Key, Listener, ModelError, ProviderSettings, Severity, http_client};

/// Ollama queues calls out of sight, where their wait would count toward timeouts.
const OLLAMA_CONCURRENCY: usize = 4;
/// The attempts at a server that has never answered, which is most likely not running.
const FIRST_CONTACT_ATTEMPTS: u32 = 3;

/// One request, which may take several attempts.
pub(crate) struct Exchange<'a, B> {
    pub model: &'a str,
    pub url: &'a Url,
    pub body: &'a B,
    pub listener: &'a dyn Listener,
}

pub(crate) struct Endpoint {
    protocol: Protocol,
    base: Url,
    key: Option<Key>,
    /// The variable to set, if the provider is certain to want a key and there is none.
    missing_key: Option<&'static str>,
    patience: Patience,
    limiter: Limiter,
    client: OnceLock<Result<Client, String>>,
}

impl Endpoint {
    pub fn new(known: Option<&Provider>, settings: ProviderSettings, patience: Patience) -> Result<Self, String> {
        let protocol = known.map_or(Protocol::OpenAi, |provider| provider.protocol);
        let own_url = settings.url.as_deref().map(str::trim).filter(|url| !url.is_empty());
        let url = own_url.or(known.map(|provider| provider.url)).unwrap_or_default();
        let base = Url::parse(url)
            .ok()
            .filter(|url| matches!(url.scheme(), "http" | "https"))
            .ok_or("its URL is not valid; write CAIRN_MODEL_URL like http://127.0.0.1:8080/v1")?;
        let usual = (protocol == Protocol::Ollama).then_some(OLLAMA_CONCURRENCY);
        Ok(Self {
            protocol,
            base,
            missing_key: known
                .and_then(|provider| provider.key_variable)
                .filter(|_| own_url.is_none() && settings.key.is_none()),
            key: settings.key,
            patience,
            limiter: Limiter::new(settings.concurrency.or(usual)),
            client: OnceLock::new(),
        })
    }

    pub fn protocol(&self) -> Protocol {
        self.protocol
    }

    /// The address of `route`. People give a base URL with and without `/v1`, or a whole route.
    pub fn url(&self, route: &str) -> Url {
        let path = self.base.path().trim_end_matches('/');
        let path = match self.protocol {
            Protocol::OpenAi if path.is_empty() => "/v1",
            Protocol::OpenAi => path.trim_end_matches("/chat/completions"),
            Protocol::Anthropic => path.trim_end_matches("/messages").trim_end_matches("/v1"),
            Protocol::Ollama => path.trim_end_matches("/api").trim_end_matches("/v1"),
        };
        let mut url = self.base.clone();
        url.set_path(&format!("{path}/{route}"));
        url
    }

    /// Posts the request until an attempt succeeds or patience ends. Each gets a new decoder.
    pub async fn exchange<D: Decoder>(
        &self,
        exchange: Exchange<'_, impl Serialize>,
        decoder: impl Fn() -> D,
    ) -> Result<D::Output, ModelError> {
        let Exchange { model, url, body, listener } = exchange;
        let unavailable = |detail| ModelError::Unavailable { model: model.to_owned(), detail };
        let client = self.client.get_or_init(|| self.build_client()).as_ref();
        let client = client.map_err(|detail| unavailable(detail.clone()))?;
        let body = Bytes::from(serde_json::to_vec(body).map_err(|error| unavailable(error.to_string()))?);
        let ticket = self.limiter.ticket();
        let mut record = Record::default();
        let mut delay = Duration::ZERO;
        loop {
            let mut permit = self.limiter.admit(ticket, model, delay, listener).await?;
            let sent = client.post(url.clone()).body(body.clone()).send().await;
            let fault = match receive(model, sent, &mut permit, decoder()).await {
                Ok(output) => return Ok(output),
                Err(fault) => fault,
            };
            // The permit outlives the verdict, so that no other call slips in before a pause.
            let (error, retry) = self.judge(model, fault, &mut record);
            let Some(wait) = retry else {
                if error.severity() == Severity::Run {
                    self.limiter.halt(model, &error);
                }
                return Err(error);
            };
            tracing::debug!(%error, ?wait, "trying the model again");
            listener.retrying(&error, wait);
            delay = wait;
        }
    }

    /// The error that a fault amounts to, and the wait before another attempt if one is due.
    fn judge(&self, name: &str, fault: Fault, record: &mut Record) -> (ModelError, Option<Duration>) {
        let model = name.to_owned();
        let mut attempts = self.patience.attempts;
        let (error, asked) = match fault {
            Fault::Final(error) => return (error, None),
            Fault::Broken(detail) => (ModelError::Transient { model, detail: self.redact(&detail) }, None),
            Fault::Unreachable { detail, timed_out } => {
                if self.limiter.accepted() == 0 {
                    attempts = if timed_out { 1 } else { FIRST_CONTACT_ATTEMPTS };
                }
                // The origin leaves out a password or a key in the query.
                let url = format!("{}{}", self.base.origin().ascii_serialization(), self.base.path());
                (ModelError::Unreachable { model, url, detail }, None)
            }
            Fault::Reported { status, body, delay } => {
                let Diagnosis { error, is_rate_limit } = diagnose(name, status, &body, |text| self.redact(text));
                match error {
                    ModelError::Transient { detail, .. } if is_rate_limit => {
                        return self.rate_limited(model, detail, delay, record);
                    }
                    ModelError::Transient { .. } => (error, delay.filter(|delay| *delay <= Patience::LONGEST_PAUSE)),
                    error => return (error, None),
                }
            }
        };
        record.faults += 1;
        let delay = self.patience.delay(record.faults).max(asked.unwrap_or_default());
        (error, (record.faults < attempts).then_some(delay))
    }

    fn rate_limited(
        &self,
        model: String,
        detail: String,
        asked: Option<Duration>,
        record: &mut Record,
    ) -> (ModelError, Option<Duration>) {
        if let Some(asked) = asked.filter(|asked| *asked > Patience::LONGEST_PAUSE) {
            let detail = format!("{detail}, for another {} minutes", asked.as_secs() / 60);
            return (ModelError::Quota { model, detail }, None);
        }
        // While other calls get through, this one is only waiting its turn. One of the count may be its own attempt.
        let accepted = self.limiter.accepted();
        if accepted > record.accepted + 1 {
            record.rate_limits = 0;
        }
        record.accepted = accepted;
        record.rate_limits += 1;
        if record.rate_limits >= 2 * self.patience.attempts {
            return (ModelError::Quota { model, detail }, None);
        }
        let delay = self.patience.delay(record.rate_limits);
        let delay = asked.filter(|asked| !asked.is_zero()).unwrap_or(delay);
        self.limiter.pause(delay);
        (ModelError::Transient { model, detail }, Some(delay))
    }

    fn redact(&self, text: &str) -> String {
        // Local servers get placeholders such as `x`, and hiding those would garble the message.
        const SHORTEST_SECRET: usize = 8;
        match self.key.as_ref().map(Key::reveal) {
            Some(key) if key.len() >= SHORTEST_SECRET => text.replace(key, "[the key]"),
            _ => text.to_owned(),
        }
    }

    fn build_client(&self) -> Result<Client, String> {
        if let Some(variable) = self.missing_key {
            return Err(format!("it needs an API key; set {variable} or CAIRN_MODEL_KEY"));
        }
        let mut builder = http_client()
            .default_headers(self.headers()?)
            // A redirect would take the key and the documents to a host that nobody named.
            .redirect(redirect::Policy::none())
            .connect_timeout(Patience::CONNECT)
            .read_timeout(self.patience.silence)
            .timeout(self.patience.deadline);
        if self.base.scheme() == "http" {
            builder = builder.tls_certs_only([]);
        }
        let host = self.base.host_str().unwrap_or_default().trim_matches(['[', ']']);
        if host == "localhost" || host.parse::<IpAddr>().is_ok_and(|address| address.is_loopback()) {
            builder = builder.no_proxy();
        }
        builder
            .build()
            .map_err(|error| format!("cannot set up HTTPS: {}; install the system's root certificates", cause(error)))
    }

    fn headers(&self) -> Result<HeaderMap, String> {
        let mut headers = HeaderMap::new();
        headers.insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
        let (name, prefix) = if self.protocol == Protocol::Anthropic {
            headers.insert("anthropic-version", HeaderValue::from_static("2023-06-01"));
            (HeaderName::from_static("x-api-key"), "")
        } else {
            (AUTHORIZATION, "Bearer ")
        };
        if let Some(key) = &self.key {
            let mut value = HeaderValue::try_from(format!("{prefix}{}", key.reveal()))
                .map_err(|_| "its API key holds a line break or another control character; copy it again")?;
            value.set_sensitive(true);
            headers.insert(name, value);
        }
        Ok(headers)
    }
}

/// What has gone wrong in one call so far.
#[derive(Default)]
struct Record {
    faults: u32,
    rate_limits: u32,
    /// The limiter's count of accepted attempts at the last rate limit.
    accepted: u64,
}
