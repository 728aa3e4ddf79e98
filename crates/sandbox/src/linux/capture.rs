//! Collects what a command prints, and passes it on as it comes.

use std::io::{self, PipeReader, Read};

use encoding_rs::{Decoder, UTF_8};

/// One of a command's two output pipes.
pub struct Capture {
    /// `None` once every writer has closed it.
    pub pipe: Option<PipeReader>,
    pub text: String,
    /// Holds the start of a character that a read cut in two.
    decoder: Decoder,
}

impl Capture {
    pub fn new(pipe: PipeReader) -> Self {
        Self { pipe: Some(pipe), text: String::new(), decoder: UTF_8.new_decoder_without_bom_handling() }
    }

    /// Reads once, and gives the number of bytes with the text that they complete. The pipe must be readable.
    pub fn read(&mut self, buffer: &mut [u8]) -> io::Result<(usize, &str)> {
        let Some(pipe) = &mut self.pipe else { return Ok((0, "")) };
        let length = pipe.read(buffer)?;
        let start = self.text.len();
        self.text.reserve(self.decoder.max_utf8_buffer_length(length).unwrap_or(length));
        // With that much room the decoder takes all of its input.
        let _complete = self.decoder.decode_to_string(&buffer[..length], &mut self.text, length == 0);
        if length == 0 {
            self.pipe = None;
        }
        Ok((length, &self.text[start..]))
    }
}
