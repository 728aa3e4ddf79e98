//! Text to tokens and back.

use std::path::Path;

use llguidance::toktrie::{TokRxInfo, TokTrie, TokenizerEnv};
use tokenizers::Tokenizer;

use super::prompt::{Format, Turn};
use crate::error::LoadError;
use crate::files;

pub struct Vocabulary {
    tokenizer: Tokenizer,
    trie: TokTrie,
    format: Format,
    /// Whether text can be encoded from its middle; some tokenizers put a space before it.
    encodes_fragments: bool,
}

impl Vocabulary {
    pub fn read(folder: &Path, size: usize) -> Result<Self, LoadError> {
        let tokenizer = files::read_tokenizer(folder, size)?;
        let format = Format::recognise(|mark| tokenizer.token_to_id(mark))?;
        let bytes = llguidance::token_bytes_from_tokenizer_json(&files::read_json(&folder.join(files::TOKENIZER))?)
            .map_err(|cause| LoadError::Unsupported(format!("its tokenizer is of an unknown kind: {cause}")))?;
        let trie = TokTrie::from(&TokRxInfo::new(bytes.len() as u32, format.end_of_turn), &bytes);
        let mut vocabulary = Self { tokenizer, trie, format, encodes_fragments: false };
        vocabulary.encodes_fragments = vocabulary.trie.decode(&vocabulary.encode("a")) == b"a";
        Ok(vocabulary)
    }

    /// Whatever `text` holds, it is only text: no special token comes of it.
    pub fn encode(&self, text: &str) -> Vec<u32> {
        match self.tokenizer.encode_fast(text, false) {
            Ok(encoding) => encoding.get_ids().to_vec(),
            Err(_) => self.trie.greedy_tokenize(text.as_bytes()),
        }
    }

    /// The tokens after which the model writes its reply to `turns`.
    pub fn prompt(&self, turns: &[Turn]) -> Vec<u32> {
        self.format.encode(turns, |text| self.encode(text))
    }
}

impl TokenizerEnv for Vocabulary {
    fn tok_trie(&self) -> &TokTrie {
        &self.trie
    }

    fn tokenize_bytes(&self, bytes: &[u8]) -> Vec<u32> {
        self.trie.tokenize_with_greedy_fallback(bytes, |text| self.encode(text))
    }

    fn tokenize_is_canonical(&self) -> bool {
        self.encodes_fragments
    }
}
