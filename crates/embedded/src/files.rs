//! The small files that describe a model.

use std::path::Path;

use serde::Deserialize;
use serde::de::DeserializeOwned;
use tokenizers::Tokenizer;

use crate::error::{LoadError, require};

pub const CONFIG: &str = "config.json";
pub const TOKENIZER: &str = "tokenizer.json";
pub const SENTENCE_CONFIG: &str = "sentence_bert_config.json";
pub const POOLING_CONFIG: &str = "1_Pooling/config.json";

/// All that a model needs beside its weights. Only embedders have the last two.
pub const ALL: [&str; 4] = [CONFIG, TOKENIZER, SENTENCE_CONFIG, POOLING_CONFIG];

pub fn read_json<T: DeserializeOwned>(path: &Path) -> Result<T, LoadError> {
    let bytes = std::fs::read(path).map_err(LoadError::file(path))?;
    serde_json::from_slice(&bytes).map_err(|cause| LoadError::damaged(path, cause))
}

/// Reads the configuration of a model that must be of the architecture `expected`.
pub fn read_config<T: DeserializeOwned>(folder: &Path, expected: &str) -> Result<T, LoadError> {
    #[derive(Deserialize)]
    struct Architecture {
        model_type: String,
    }
    let path = folder.join(CONFIG);
    let found = read_json::<Architecture>(&path)?.model_type;
    require(found == expected, &format!("its architecture is {found}, and only {expected} can run here"))?;
    read_json(&path)
}

/// Reads a tokenizer that never cuts or pads a text, and never finds a special token in one.
pub fn read_tokenizer(folder: &Path, vocabulary_size: usize) -> Result<Tokenizer, LoadError> {
    let path = folder.join(TOKENIZER);
    let mut tokenizer: Tokenizer = read_json(&path)?;
    tokenizer.with_padding(None).with_truncation(None).map_err(|cause| LoadError::damaged(&path, cause))?;
    tokenizer.set_encode_special_tokens(true);
    let added = tokenizer.get_added_tokens_decoder().into_keys().map(|token| token as usize + 1).max();
    require(
        tokenizer.get_vocab_size(false).max(added.unwrap_or(0)) <= vocabulary_size,
        "its tokenizer has more tokens than its weights",
    )?;
    Ok(tokenizer)
}
