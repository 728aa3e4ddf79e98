//! The server: its rules, and its record of what it was asked.

use std::collections::{BTreeMap, VecDeque};
use std::net::{Ipv4Addr, SocketAddr, TcpListener, TcpStream};
use std::sync::Arc;
use std::thread;
use std::time::Duration;

use parking_lot::{Condvar, Mutex};

use crate::{Answer, Call, Raw, connection, text_of};

/// Long enough for any machine; it only turns a hang into a failure.
const PATIENCE: Duration = Duration::from_secs(120);

/// A model that answers each request by the rule whose marker word stands last in its user
/// messages, and with `ok` if there is none. It stops listening when dropped.
pub struct ScriptedModel {
    address: SocketAddr,
    script: Arc<Script>,
}

#[derive(Default)]
struct Script {
    state: Mutex<State>,
    arrival: Condvar,
}

#[derive(Default)]
struct State {
    rules: BTreeMap<String, VecDeque<Answer>>,
    calls: Vec<Call>,
    in_flight: usize,
    peak: usize,
    connections: usize,
    stopped: bool,
}

impl ScriptedModel {
    /// Listens on a free port of the loopback interface.
    pub fn start() -> Self {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).expect("a free loopback port");
        let address = listener.local_addr().expect("a bound listener has an address");
        let script = Arc::<Script>::default();
        thread::spawn({
            let script = Arc::clone(&script);
            move || script.accept(&listener)
        });
        Self { address, script }
    }

    /// The base URL, ending in `/v1`.
    pub fn url(&self) -> String {
        format!("http://{}/v1", self.address)
    }

    /// Gives these answers in order to requests with `marker`; the last one repeats.
    ///
    /// A marker that begins with `/` matches the end of the request's path instead.
    pub fn on<A: Into<Answer>>(&self, marker: &str, answers: impl IntoIterator<Item = A>) {
        let answers: VecDeque<_> = answers.into_iter().map(Into::into).collect();
        assert!(!answers.is_empty(), "the rule {marker} needs an answer");
        self.script.state.lock().rules.insert(marker.to_owned(), answers);
    }

    /// Answers requests with `marker` by a function, which may block.
    pub fn on_call<A: Into<Answer>>(&self, marker: &str, make: impl Fn(&Call) -> A + Send + Sync + 'static) {
        self.on(marker, [Answer::with(make)]);
    }

    /// The requests so far, in order of arrival, less those that [`asked`](Self::asked) took.
    pub fn calls(&self) -> Vec<Call> {
        self.script.state.lock().calls.clone()
    }

    /// Takes the requests with `marker`, and gives the sorted [`Call::argument`] of each attempt.
    pub fn asked(&self, marker: &str) -> Vec<String> {
        let mut state = self.script.state.lock();
        let mut arguments: Vec<_> = (state.calls.extract_if(.., |call| call.marker == marker))
            .filter(|call| call.turn().last().is_some_and(|message| message["role"] != "tool"))
            .map(|call| call.argument())
            .collect();
        arguments.sort();
        arguments
    }

    /// The most requests that were being answered at once.
    pub fn peak(&self) -> usize {
        self.script.state.lock().peak
    }

    /// How many connections have been opened.
    pub fn connections(&self) -> usize {
        self.script.state.lock().connections
    }

    /// Blocks until [`calls`](Self::calls) holds `count` requests, answered or not.
    pub fn wait_for_calls(&self, count: usize) {
        self.script.wait_for_calls(count);
    }

    /// [`wait_for_calls`](Self::wait_for_calls) for async tests.
    pub async fn until_calls(&self, count: usize) {
        let script = Arc::clone(&self.script);
        let waited = tokio::task::spawn_blocking(move || script.wait_for_calls(count)).await;
        waited.expect("the requests arrive");
    }
}

impl Drop for ScriptedModel {
    fn drop(&mut self) {
        self.script.state.lock().stopped = true;
        self.script.arrival.notify_all();
        // Only a connection wakes the thread that is blocked in `accept`.
        drop(TcpStream::connect(self.address));
    }
}

impl Script {
    fn accept(self: Arc<Self>, listener: &TcpListener) {
        for stream in listener.incoming().flatten() {
            let mut state = self.state.lock();
            if state.stopped {
                return;
            }
            state.connections += 1;
            let script = Arc::clone(&self);
            // An error here is a client that hung up, which tests do on purpose.
            thread::spawn(move || connection::serve(&stream, |call| script.answer(call)));
        }
    }

    fn answer(&self, mut call: Call) -> Raw {
        let answer = {
            let mut state = self.state.lock();
            let answer = state.route(&mut call);
            state.calls.push(call.clone());
            state.in_flight += 1;
            state.peak = state.peak.max(state.in_flight);
            answer
        };
        self.arrival.notify_all();
        let raw = answer.render(&call);
        self.state.lock().in_flight -= 1;
        raw
    }

    fn wait_for_calls(&self, count: usize) {
        let mut state = self.state.lock();
        let too_few = |state: &mut State| state.calls.len() < count && !state.stopped;
        self.arrival.wait_while_for(&mut state, too_few, PATIENCE);
        let arrived = state.calls.len();
        assert!(arrived >= count, "only {arrived} of {count} requests reached the model");
    }
}

impl State {
    fn route(&mut self, call: &mut Call) -> Answer {
        let by_path = (self.rules.keys())
            .find(|marker| marker.starts_with('/') && call.path.ends_with(*marker))
            .map(|marker| (0, marker.clone()));
        (call.turn_start, call.marker) = by_path.or_else(|| self.last_marker(call)).unwrap_or_default();
        match self.rules.get_mut(&call.marker) {
            Some(answers) if answers.len() == 1 => answers[0].clone(),
            Some(answers) => answers.pop_front().expect("a rule keeps its last answer"),
            None if call.path.ends_with("/chat/completions") => "ok".into(),
            None => Raw::new(404, "{}").into(),
        }
    }

    fn last_marker(&self, call: &Call) -> Option<(usize, String)> {
        let messages = call.messages().iter().enumerate().rev();
        messages.filter(|(_, message)| message["role"] == "user").find_map(|(position, message)| {
            text_of(message)
                .rsplit(|letter: char| !letter.is_alphanumeric() && letter != '_')
                .find(|word| self.rules.contains_key(*word))
                .map(|marker| (position, marker.to_owned()))
        })
    }
}
