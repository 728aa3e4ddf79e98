//! The forward pass of the BERT architecture.

use std::path::Path;

use serde::Deserialize;

use crate::error::{LoadError, require};
use crate::files;
use crate::math::LANES;
use crate::math::attention::{Memory, Query};
use crate::math::functions::{add, gelu, layer_norm};
use crate::math::matrix::{Input, Matrix};
use crate::weights::Weights;

/// A model's `config.json`.
#[derive(Deserialize)]
pub struct Config {
    pub vocab_size: usize,
    pub max_position_embeddings: usize,
    pub hidden_size: usize,
    intermediate_size: usize,
    num_hidden_layers: usize,
    num_attention_heads: usize,
    type_vocab_size: usize,
    hidden_act: String,
    layer_norm_eps: f32,
    position_embedding_type: Option<String>,
}

impl Config {
    /// Refuses every variant that the forward pass would get wrong.
    pub fn read(folder: &Path) -> Result<Self, LoadError> {
        let config: Self = files::read_config(folder, "bert")?;
        require(
            config.hidden_size.is_multiple_of(config.num_attention_heads.saturating_mul(LANES)),
            "its attention heads are of an unsupported shape",
        )?;
        require(config.hidden_act == "gelu", "its activation is not GELU")?;
        require(
            config.position_embedding_type.as_ref().is_none_or(|kind| kind == "absolute"),
            "its positions are not absolute",
        )?;
        Ok(config)
    }
}

struct Linear {
    weights: Matrix,
    biases: Vec<f32>,
}

impl Linear {
    fn new(weights: &Weights, name: &str, outputs: usize, inputs: usize) -> Result<Self, LoadError> {
        Ok(Self {
            weights: weights.matrix(&format!("{name}.weight"), outputs, inputs)?,
            biases: weights.vector(&format!("{name}.bias"), outputs)?,
        })
    }

    fn apply(&self, input: &Input) -> Vec<f32> {
        let mut output = self.weights.multiply(input);
        add(&mut output, &self.biases);
        output
    }
}

struct Norm {
    weights: Vec<f32>,
    biases: Vec<f32>,
    epsilon: f32,
}

impl Norm {
    fn new(weights: &Weights, name: &str, config: &Config) -> Result<Self, LoadError> {
        Ok(Self {
            weights: weights.vector(&format!("{name}.LayerNorm.weight"), config.hidden_size)?,
            biases: weights.vector(&format!("{name}.LayerNorm.bias"), config.hidden_size)?,
            epsilon: config.layer_norm_eps,
        })
    }

    fn add_and_normalise(&self, state: &mut [f32], addend: &[f32]) {
        add(state, addend);
        layer_norm(state, &self.weights, &self.biases, self.epsilon);
    }
}

struct Layer {
    query: Linear,
    key: Linear,
    value: Linear,
    output: Linear,
    attention_norm: Norm,
    up: Linear,
    down: Linear,
    feed_forward_norm: Norm,
}

pub struct Bert {
    config: Config,
    words: Matrix,
    positions: Matrix,
    /// The embedding that marks a token as part of the first, and here only, sentence.
    first_sentence: Vec<f32>,
    norm: Norm,
    layers: Vec<Layer>,
}

impl Bert {
    pub fn new(config: Config, weights: &Weights) -> Result<Self, LoadError> {
        let (hidden, inner) = (config.hidden_size, config.intermediate_size);
        let layer = |index| {
            let name = |part| format!("encoder.layer.{index}.{part}");
            Ok(Layer {
                query: Linear::new(weights, &name("attention.self.query"), hidden, hidden)?,
                key: Linear::new(weights, &name("attention.self.key"), hidden, hidden)?,
                value: Linear::new(weights, &name("attention.self.value"), hidden, hidden)?,
                output: Linear::new(weights, &name("attention.output.dense"), hidden, hidden)?,
                attention_norm: Norm::new(weights, &name("attention.output"), &config)?,
                up: Linear::new(weights, &name("intermediate.dense"), inner, hidden)?,
                down: Linear::new(weights, &name("output.dense"), hidden, inner)?,
                feed_forward_norm: Norm::new(weights, &name("output"), &config)?,
            })
        };
        let table = |name, rows| weights.matrix(&format!("embeddings.{name}_embeddings.weight"), rows, hidden);
        Ok(Self {
            words: table("word", config.vocab_size)?,
            positions: table("position", config.max_position_embeddings)?,
            first_sentence: table("token_type", config.type_vocab_size)?.row(0).collect(),
            norm: Norm::new(weights, "embeddings", &config)?,
            layers: (0..config.num_hidden_layers).map(layer).collect::<Result<_, LoadError>>()?,
            config,
        })
    }

    pub fn dimensions(&self) -> usize {
        self.config.hidden_size
    }

    /// The final state of each of `tokens`, which are not empty.
    pub fn read(&self, tokens: &[u32]) -> Vec<f32> {
        let mut state = Vec::with_capacity(tokens.len() * self.dimensions());
        for (position, token) in tokens.iter().enumerate() {
            self.words.row(*token as usize).for_each(|value| state.push(value));
            let row = &mut state[position * self.config.hidden_size..];
            self.positions.row(position).enumerate().for_each(|(index, value)| row[index] += value);
        }
        self.norm.add_and_normalise(&mut state, &self.first_sentence);

        for layer in &self.layers {
            let input = Input::new(&state);
            let attended =
                self.attend(&layer.query.apply(&input), &layer.key.apply(&input), &layer.value.apply(&input));
            layer.attention_norm.add_and_normalise(&mut state, &layer.output.apply(&Input::new(&attended)));

            let mut inner = layer.up.apply(&Input::new(&state));
            gelu(&mut inner);
            layer.feed_forward_norm.add_and_normalise(&mut state, &layer.down.apply(&Input::new(&inner)));
        }
        state
    }

    /// Lets each token see all the others.
    fn attend(&self, queries: &[f32], keys: &[f32], values: &[f32]) -> Vec<f32> {
        let hidden = self.config.hidden_size;
        let (width, visible) = (hidden / self.config.num_attention_heads, queries.len() / hidden);
        let mut attended = vec![0.0; queries.len()];
        for head in (0..hidden).step_by(width) {
            let slots = (0..visible).map(|row| row * hidden + head).map(|start| start..start + width);
            let mut memory = Memory::new(width);
            slots.clone().for_each(|slot| memory.push(&keys[slot.clone()], &values[slot]));
            let asked: Vec<_> = slots.clone().map(|slot| Query { vector: &queries[slot], visible }).collect();
            for (slot, vector) in slots.zip(memory.attend(&asked).chunks(width)) {
                attended[slot].copy_from_slice(vector);
            }
        }
        attended
    }
}
