//! What the interpreter prints, line by line.

use std::collections::VecDeque;
use std::convert::Infallible;

use tokio::io::AsyncReadExt;
use tokio::net::unix::pipe;

/// A longer line is broken.
const LINE_BYTES: usize = 64 << 10;
/// How much of one pass's output is logged.
const LOGGED_BYTES: usize = 16 << 20;
/// How many lines the report of a crash quotes.
const QUOTED_LINES: usize = 30;

pub(crate) struct Output<Log: Fn(String)> {
    pipe: pipe::Receiver,
    log: Log,
    partial: Vec<u8>,
    room: Option<usize>,
    last_lines: VecDeque<String>,
}

impl<Log: Fn(String)> Output<Log> {
    pub fn new(pipe: pipe::Receiver, log: Log) -> Self {
        Self { pipe, log, partial: Vec::new(), room: Some(LOGGED_BYTES), last_lines: VecDeque::new() }
    }

    /// Logs lines as they come.
    pub async fn follow(&mut self) -> Infallible {
        let mut buffer = vec![0; LINE_BYTES];
        while let Ok(length @ 1..) = self.pipe.read(&mut buffer).await {
            self.take(&buffer[..length]);
            // An interpreter that prints without end must not keep its own requests, or a timeout, from their turn.
            tokio::task::yield_now().await;
        }
        std::future::pending().await
    }

    /// `headline`, and then the end of what was printed.
    pub fn quote(&mut self, headline: String) -> String {
        self.drain();
        self.last_lines.iter().fold(headline, |report, line| report + "\n" + line)
    }

    /// Logs what the pipe holds now, which by default is no more than one buffer.
    fn drain(&mut self) {
        let mut buffer = vec![0; LINE_BYTES];
        let length = rustix::io::read(&self.pipe, &mut buffer[..]).unwrap_or_default();
        self.take(&buffer[..length]);
        if !self.partial.is_empty() {
            self.end_line();
        }
    }

    fn take(&mut self, bytes: &[u8]) {
        for piece in bytes.split_inclusive(|byte| *byte == b'\n') {
            self.partial.extend_from_slice(piece);
            if piece.ends_with(b"\n") || self.partial.len() >= LINE_BYTES {
                self.end_line();
            }
        }
    }

    fn end_line(&mut self) {
        let line = String::from_utf8_lossy(&self.partial).trim_end_matches(['\n', '\r']).to_owned();
        if let Some(room) = self.room {
            // Each event costs more than its text.
            self.room = room.checked_sub(self.partial.len().max(128));
            (self.log)(
                self.room.map_or_else(|| "(the log is full; the rest is left out)".to_owned(), |_| line.clone()),
            );
        }
        self.partial.clear();
        if self.last_lines.len() == QUOTED_LINES {
            self.last_lines.pop_front();
        }
        self.last_lines.push_back(line);
    }
}

/// A pause drops the walk, and what was printed just before it still belongs in the log.
impl<Log: Fn(String)> Drop for Output<Log> {
    fn drop(&mut self) {
        self.drain();
    }
}
