//! The embedded embedder: a sentence-transformers model with mean pooling.

mod bert;

use std::path::Path;
use std::sync::Arc;

use async_trait::async_trait;
use cairn_model::{Embedder, ModelError};
use rayon::prelude::*;
use serde::Deserialize;
use tokenizers::Tokenizer;
use tokio::sync::OnceCell;

use self::bert::{Bert, Config};
use crate::error::{LoadError, require};
use crate::install::Installer;
use crate::math::functions::{add, normalise};
use crate::weights::Weights;
use crate::{background, files};

/// What the default model was trained to read at once. Callers size their chunks by this before a
/// model has loaded, so it is the same for all; longer texts are read whole too.
const CHUNK_TOKENS: usize = 128;

pub struct LocalEmbedder {
    installer: Installer,
    loaded: OnceCell<Arc<Encoder>>,
}

impl LocalEmbedder {
    pub fn new(installer: Installer) -> Self {
        Self { installer, loaded: OnceCell::new() }
    }

    async fn load(&self) -> Result<Arc<Encoder>, LoadError> {
        let folder = self.installer.install(|folder| describe(folder).map(drop)).await?;
        background::run(move |_| Encoder::open(&folder).map(Arc::new)).await
    }

    async fn encode(&self, texts: Vec<String>) -> Result<Vec<Vec<f32>>, LoadError> {
        let encoder = self.loaded.get_or_try_init(|| self.load()).await?.clone();
        background::run(move |wanted| {
            texts.par_iter().with_max_len(1).map(|text| encoder.encode(text, wanted)).collect()
        })
        .await
    }
}

#[async_trait]
impl Embedder for LocalEmbedder {
    fn name(&self) -> &str {
        &self.installer.name
    }

    fn dimensions(&self) -> Option<usize> {
        self.loaded.get().map(|encoder| encoder.bert.dimensions())
    }

    fn max_tokens(&self) -> usize {
        CHUNK_TOKENS
    }

    async fn embed(&self, texts: &[String]) -> Result<Vec<Vec<f32>>, ModelError> {
        if texts.is_empty() {
            return Ok(Vec::new());
        }
        self.encode(texts.to_vec()).await.map_err(|error| error.of_model(self.name()))
    }
}

/// The model's configuration, and how many tokens it reads at once.
fn describe(folder: &Path) -> Result<(Config, usize), LoadError> {
    #[derive(Deserialize)]
    struct Sentence {
        max_seq_length: usize,
    }
    #[derive(Deserialize)]
    struct Pooling {
        pooling_mode_mean_tokens: bool,
    }
    let config = Config::read(folder)?;
    let (sentence, pooling) = (folder.join(files::SENTENCE_CONFIG), folder.join(files::POOLING_CONFIG));
    require(sentence.is_file() && pooling.is_file(), "it is not a sentence-transformers model")?;
    require(files::read_json::<Pooling>(&pooling)?.pooling_mode_mean_tokens, "it does not pool by the mean")?;
    let window = files::read_json::<Sentence>(&sentence)?.max_seq_length.min(config.max_position_embeddings);
    require(window > 2, "it has no room for text")?;
    Ok((config, window))
}

struct Encoder {
    bert: Bert,
    tokenizer: Tokenizer,
    /// The tokens that open and close a window.
    marks: [u32; 2],
    /// How many tokens fit between those.
    room: usize,
}

impl Encoder {
    fn open(folder: &Path) -> Result<Self, LoadError> {
        let (config, window) = describe(folder)?;
        let tokenizer = files::read_tokenizer(folder, config.vocab_size)?;
        let marks = tokenizer.encode_fast("", true).ok().and_then(|empty| empty.get_ids().try_into().ok());
        let marks = marks.ok_or_else(|| LoadError::Unsupported("its tokenizer is not BERT's".to_owned()))?;
        Ok(Self { bert: Bert::new(config, &Weights::open(folder)?)?, tokenizer, marks, room: window - 2 })
    }

    /// The mean over all tokens of `text`, which is read in as many equal windows as it needs.
    ///
    /// The kernel is at full speed from four rows, so texts gain nothing from being batched, and
    /// reading each alone wastes no work on padding.
    fn encode(&self, text: &str, wanted: &(dyn Fn() -> bool + Sync)) -> Result<Vec<f32>, LoadError> {
        let encoding = self.tokenizer.encode_fast(text, false);
        let encoding = encoding.map_err(|cause| LoadError::Unsupported(format!("its tokenizer failed: {cause}")))?;
        let tokens = encoding.get_ids();
        let windows = tokens.len().div_ceil(self.room).max(1);
        let boundary = |window: usize| window * tokens.len() / windows;

        let mut sum = vec![0.0; self.bert.dimensions()];
        for window in (0..windows).take_while(|_| wanted()) {
            let marked = [&self.marks[..1], &tokens[boundary(window)..boundary(window + 1)], &self.marks[1..]].concat();
            self.bert.read(&marked).chunks(sum.len()).for_each(|state| add(&mut sum, state));
        }
        normalise(&mut sum);
        Ok(sum)
    }
}
