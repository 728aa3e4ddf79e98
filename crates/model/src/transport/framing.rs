//! From the bytes of a response, split anywhere, to whole JSON events.

/// How a protocol separates its events.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Framing {
    /// Server-sent events, or one JSON document from a server that does not stream.
    Events,
    /// One JSON value on each line.
    Lines,
    /// One JSON document.
    Document,
}

pub(super) enum Frame<'a> {
    /// One or more JSON values.
    Json(&'a [u8]),
    /// An `error:` line, which is no part of the standard but which llama.cpp has sent.
    Error(&'a [u8]),
    /// `[DONE]`.
    Done,
}

pub(super) struct Framer {
    framing: Framing,
    line: Vec<u8>,
    data: Vec<u8>,
}

impl Framer {
    pub fn new(framing: Framing) -> Self {
        Self { framing, line: Vec::new(), data: Vec::new() }
    }

    pub fn push<E>(&mut self, bytes: &[u8], emit: &mut impl FnMut(Frame<'_>) -> Result<(), E>) -> Result<(), E> {
        for piece in bytes.split_inclusive(|byte| *byte == b'\n') {
            self.line.extend_from_slice(piece);
            if piece.ends_with(b"\n") {
                self.end_line(emit)?;
            }
        }
        Ok(())
    }

    pub fn finish<E>(&mut self, emit: &mut impl FnMut(Frame<'_>) -> Result<(), E>) -> Result<(), E> {
        self.end_line(emit)?;
        flush(&mut self.data, emit)
    }

    fn end_line<E>(&mut self, emit: &mut impl FnMut(Frame<'_>) -> Result<(), E>) -> Result<(), E> {
        let line = self.line.trim_ascii();
        if self.framing == Framing::Events && matches!(line.first(), Some(b'{' | b'[')) {
            self.framing = Framing::Document;
        }
        match self.framing {
            Framing::Document => self.data.extend_from_slice(line),
            Framing::Lines => emit(Frame::Json(line))?,
            Framing::Events => {
                if let Some(data) = line.strip_prefix(b"data:") {
                    if data.trim_ascii() == b"[DONE]" {
                        flush(&mut self.data, emit)?;
                        emit(Frame::Done)?;
                    } else {
                        self.data.extend_from_slice(data);
                    }
                } else if let Some(error) = line.strip_prefix(b"error:") {
                    emit(Frame::Error(error))?;
                } else if line.is_empty() {
                    flush(&mut self.data, emit)?;
                }
            }
        }
        self.line.clear();
        Ok(())
    }
}

fn flush<E>(data: &mut Vec<u8>, emit: &mut impl FnMut(Frame<'_>) -> Result<(), E>) -> Result<(), E> {
    emit(Frame::Json(data))?;
    data.clear();
    Ok(())
}
