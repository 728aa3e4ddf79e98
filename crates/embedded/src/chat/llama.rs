//! The forward pass of the Llama architecture, for several conversations at once.

use std::f32::consts::TAU;
use std::path::Path;

use rayon::prelude::*;
use serde::Deserialize;

use crate::error::{LoadError, require};
use crate::files;
use crate::math::LANES;
use crate::math::attention::{Memory, Query};
use crate::math::functions::{add, gate, rms_norm};
use crate::math::matrix::{Input, Matrix};
use crate::weights::Weights;

/// A model's `config.json`.
#[derive(Deserialize)]
pub struct Config {
    pub vocab_size: usize,
    pub max_position_embeddings: usize,
    hidden_size: usize,
    intermediate_size: usize,
    num_hidden_layers: usize,
    num_attention_heads: usize,
    num_key_value_heads: Option<usize>,
    head_dim: Option<usize>,
    hidden_act: String,
    rms_norm_eps: f32,
    rope_theta: Option<f32>,
    #[serde(alias = "rope_parameters")]
    rope_scaling: Option<Rope>,
    #[serde(default)]
    tie_word_embeddings: bool,
    #[serde(default)]
    attention_bias: bool,
    #[serde(default)]
    mlp_bias: bool,
}

/// How positions become angles.
#[derive(Deserialize, Default)]
#[serde(default)]
struct Rope {
    rope_type: String,
    rope_theta: Option<f32>,
    factor: f32,
    low_freq_factor: f32,
    high_freq_factor: f32,
    original_max_position_embeddings: f32,
}

impl Config {
    /// Refuses every variant that the forward pass would get wrong.
    pub fn read(folder: &Path) -> Result<Self, LoadError> {
        let config: Self = files::read_config(folder, "llama")?;
        let heads = config.num_attention_heads;
        require(
            heads > 0 && heads.is_multiple_of(config.memory_heads()) && config.head_width().is_multiple_of(LANES),
            "its attention heads are of an unsupported shape",
        )?;
        require(config.hidden_act == "silu", "its activation is not SiLU")?;
        require(!config.attention_bias && !config.mlp_bias, "its layers have biases")?;
        require(
            config.rope_scaling.as_ref().is_none_or(|rope| matches!(&*rope.rope_type, "default" | "llama3")),
            "it scales positions in an unsupported way",
        )?;
        Ok(config)
    }

    fn memory_heads(&self) -> usize {
        self.num_key_value_heads.unwrap_or(self.num_attention_heads)
    }

    fn head_width(&self) -> usize {
        self.head_dim.unwrap_or(self.hidden_size / self.num_attention_heads)
    }

    /// The angle by which each pair of a head's dimensions turns from one position to the next.
    fn frequencies(&self) -> Vec<f32> {
        let rope = self.rope_scaling.as_ref();
        let base = rope.and_then(|rope| rope.rope_theta).or(self.rope_theta).unwrap_or(10_000.0);
        let pairs = self.head_width() / 2;
        (0..pairs)
            .map(|pair| base.powf(-(pair as f32) / pairs as f32))
            .map(|frequency| match rope {
                // Llama 3 slows the pairs that turn only a few times in its original context.
                Some(rope) if rope.rope_type == "llama3" => {
                    let turns = rope.original_max_position_embeddings * frequency / TAU;
                    let kept = (turns - rope.low_freq_factor) / (rope.high_freq_factor - rope.low_freq_factor);
                    let kept = kept.clamp(0.0, 1.0);
                    frequency * (kept + (1.0 - kept) / rope.factor)
                }
                _ => frequency,
            })
            .collect()
    }
}

/// The tokens that the model has read, with their keys and values in every layer and head.
pub struct Context {
    tokens: Vec<u32>,
    layers: Vec<Vec<Memory>>,
}

impl Context {
    pub fn tokens(&self) -> &[u32] {
        &self.tokens
    }

    /// A copy that has read only the first `length` tokens.
    pub fn prefix(&self, length: usize) -> Self {
        let layers = self.layers.iter().map(|heads| heads.iter().map(|head| head.prefix(length)).collect());
        Self { tokens: self.tokens[..length].to_vec(), layers: layers.collect() }
    }
}

/// One conversation's share of a forward pass.
pub struct Reading<'a> {
    pub context: &'a mut Context,
    /// What follows the context; never empty.
    pub tokens: &'a [u32],
    /// Whether to predict the token after these.
    pub predict: bool,
}

struct Layer {
    attention_norm: Vec<f32>,
    query: Matrix,
    key: Matrix,
    value: Matrix,
    output: Matrix,
    feed_forward_norm: Vec<f32>,
    gate: Matrix,
    up: Matrix,
    down: Matrix,
}

pub struct Llama {
    config: Config,
    frequencies: Vec<f32>,
    embeddings: Matrix,
    layers: Vec<Layer>,
    norm: Vec<f32>,
    head: Matrix,
}

impl Llama {
    pub fn new(config: Config, weights: &Weights) -> Result<Self, LoadError> {
        let (hidden, inner) = (config.hidden_size, config.intermediate_size);
        let queries = config.num_attention_heads * config.head_width();
        let memories = config.memory_heads() * config.head_width();
        let layer = |index| {
            let name = |part| format!("model.layers.{index}.{part}.weight");
            Ok(Layer {
                attention_norm: weights.vector(&name("input_layernorm"), hidden)?,
                query: weights.matrix(&name("self_attn.q_proj"), queries, hidden)?,
                key: weights.matrix(&name("self_attn.k_proj"), memories, hidden)?,
                value: weights.matrix(&name("self_attn.v_proj"), memories, hidden)?,
                output: weights.matrix(&name("self_attn.o_proj"), hidden, queries)?,
                feed_forward_norm: weights.vector(&name("post_attention_layernorm"), hidden)?,
                gate: weights.matrix(&name("mlp.gate_proj"), inner, hidden)?,
                up: weights.matrix(&name("mlp.up_proj"), inner, hidden)?,
                down: weights.matrix(&name("mlp.down_proj"), hidden, inner)?,
            })
        };
        let embeddings = "model.embed_tokens.weight";
        let head = if config.tie_word_embeddings { embeddings } else { "lm_head.weight" };
        Ok(Self {
            frequencies: config.frequencies(),
            embeddings: weights.matrix(embeddings, config.vocab_size, hidden)?,
            layers: (0..config.num_hidden_layers).map(layer).collect::<Result<_, LoadError>>()?,
            norm: weights.vector("model.norm.weight", hidden)?,
            head: weights.matrix(head, config.vocab_size, hidden)?,
            config,
        })
    }

    pub fn empty_context(&self) -> Context {
        let heads = || (0..self.config.memory_heads()).map(|_| Memory::new(self.config.head_width())).collect();
        Context { tokens: Vec::new(), layers: self.layers.iter().map(|_| heads()).collect() }
    }

    /// Extends each context by its tokens, and gives the logits for each reading that predicts.
    pub fn read(&self, batch: &mut [Reading]) -> Vec<Vec<f32>> {
        let tokens = batch.iter().flat_map(|reading| reading.tokens);
        let mut state: Vec<f32> = tokens.flat_map(|token| self.embeddings.row(*token as usize)).collect();
        let rotations: Vec<(f32, f32)> = batch
            .iter()
            .flat_map(|reading| (reading.context.tokens.len()..).take(reading.tokens.len()))
            .flat_map(|position| self.frequencies.iter().map(move |frequency| (position as f32 * frequency).sin_cos()))
            .collect();

        for (index, layer) in self.layers.iter().enumerate() {
            let input = self.normalised(&state, &layer.attention_norm);
            let (mut queries, mut keys) = (layer.query.multiply(&input), layer.key.multiply(&input));
            self.rotate(&mut queries, self.config.num_attention_heads, &rotations);
            self.rotate(&mut keys, self.config.memory_heads(), &rotations);
            let attended = self.attend(batch, index, &queries, &keys, &layer.value.multiply(&input));
            add(&mut state, &layer.output.multiply(&Input::new(&attended)));

            let input = self.normalised(&state, &layer.feed_forward_norm);
            let mut inner = layer.up.multiply(&input);
            gate(&mut inner, &layer.gate.multiply(&input));
            add(&mut state, &layer.down.multiply(&Input::new(&inner)));
        }

        let mut rows = state.chunks(self.config.hidden_size);
        let mut last_rows = Vec::new();
        for reading in batch {
            reading.context.tokens.extend(reading.tokens);
            last_rows.extend(rows.nth(reading.tokens.len() - 1).filter(|_| reading.predict).unwrap_or_default());
        }
        let logits = self.head.multiply(&self.normalised(&last_rows, &self.norm));
        logits.chunks(self.config.vocab_size).map(<[f32]>::to_vec).collect()
    }

    fn normalised(&self, rows: &[f32], weights: &[f32]) -> Input {
        let mut rows = rows.to_vec();
        rms_norm(&mut rows, weights, self.config.rms_norm_eps);
        Input::new(&rows)
    }

    /// Turns each head's vector by its row's position.
    fn rotate(&self, rows: &mut [f32], heads: usize, rotations: &[(f32, f32)]) {
        let width = self.config.head_width();
        for (row, rotations) in rows.chunks_mut(heads * width).zip(rotations.chunks(width / 2)) {
            for head in row.chunks_mut(width) {
                let (firsts, seconds) = head.split_at_mut(width / 2);
                for ((first, second), (sine, cosine)) in firsts.iter_mut().zip(seconds).zip(rotations) {
                    (*first, *second) = (*first * cosine - *second * sine, *second * cosine + *first * sine);
                }
            }
        }
    }

    /// Lets each token see its own conversation up to itself.
    fn attend(&self, batch: &mut [Reading], layer: usize, queries: &[f32], keys: &[f32], values: &[f32]) -> Vec<f32> {
        let (width, heads) = (self.config.head_width(), self.config.memory_heads());
        // Neighbouring query heads share one head of keys and values.
        let group_width = self.config.num_attention_heads / heads * width;
        let mut attended = Vec::with_capacity(queries.len());
        let mut rows = 0..0;
        for reading in batch {
            rows = rows.end..rows.end + reading.tokens.len();
            let known = reading.context.tokens.len();
            let attend_head = |(head, memory): (usize, &mut Memory)| {
                let mut asked = Vec::new();
                for (row, visible) in rows.clone().zip(known + 1..) {
                    let slot = row * heads + head;
                    memory.push(&keys[slot * width..][..width], &values[slot * width..][..width]);
                    let group = queries[slot * group_width..][..group_width].chunks(width);
                    asked.extend(group.map(|vector| Query { vector, visible }));
                }
                memory.attend(&asked)
            };
            let by_head: Vec<_> = reading.context.layers[layer].par_iter_mut().enumerate().map(attend_head).collect();
            for row in 0..rows.len() {
                by_head.iter().for_each(|head| attended.extend(&head[row * group_width..][..group_width]));
            }
        }
        attended
    }
}
