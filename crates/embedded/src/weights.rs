//! The file of quantised weights: written once from a model's own files, then mapped into memory.
//!
//! It is a safetensors file in which each matrix is the bytes of its panels and all else is `f32`.

use std::borrow::Cow;
use std::cell::Cell;
use std::fs::File;
use std::path::{Path, PathBuf};

use bytes::Bytes;
use half::{bf16, f16};
use rayon::prelude::*;
use safetensors::tensor::{Metadata, TensorView};
use safetensors::{Dtype, SafeTensorError, SafeTensors, View};

use crate::error::{LoadError, require};
use crate::math::LANES;
use crate::math::matrix::{BLOCK, Matrix, WeightBlock, quantise_panel};

const FILE: &str = "weights.q8";

/// A model's tensors. Opening reads only the index, and processes share the pages.
pub struct Weights {
    path: PathBuf,
    index: Metadata,
    data: Bytes,
}

impl Weights {
    pub fn open(folder: &Path) -> Result<Self, LoadError> {
        let path = folder.join(FILE);
        let bytes = map(&path)?;
        let (length, index) = SafeTensors::read_metadata(&bytes).map_err(|cause| LoadError::damaged(&path, cause))?;
        Ok(Self { path, index, data: bytes.slice(size_of::<u64>() + length..) })
    }

    pub fn matrix(&self, name: &str, outputs: usize, inputs: usize) -> Result<Matrix, LoadError> {
        self.bytes(name).and_then(|bytes| Matrix::new(bytes, outputs, inputs)).ok_or_else(|| self.misfit(name))
    }

    pub fn vector(&self, name: &str, length: usize) -> Result<Vec<f32>, LoadError> {
        let vector = self.bytes(name).map(|bytes| widen(Dtype::F32, &bytes));
        vector.filter(|vector| vector.len() == length).ok_or_else(|| self.misfit(name))
    }

    fn bytes(&self, name: &str) -> Option<Bytes> {
        let (start, end) = self.index.info(name)?.data_offsets;
        Some(self.data.slice(start..end))
    }

    fn misfit(&self, name: &str) -> LoadError {
        LoadError::Unsupported(format!("{} has no tensor {name} of the configured shape", self.path.display()))
    }
}

/// Quantises the safetensors files `sources` into `folder`, reporting bytes read and in all.
pub fn quantise(sources: &[PathBuf], folder: &Path, report: &dyn Fn(u64, u64)) -> Result<(), LoadError> {
    let files = sources.iter().map(|path| map(path)).collect::<Result<Vec<_>, _>>()?;
    let mut tensors = Vec::new();
    for (path, bytes) in sources.iter().zip(&files) {
        tensors.extend(SafeTensors::deserialize(bytes).map_err(|cause| LoadError::damaged(path, cause))?.tensors());
    }
    tensors.retain(|(_, tensor)| matches!(tensor.dtype(), Dtype::F32 | Dtype::F16 | Dtype::BF16));

    let total = tensors.iter().map(|(_, tensor)| tensor.data().len() as u64).sum();
    let done = Cell::new(0);
    let advance = |bytes: usize| {
        done.set(done.get() + bytes as u64);
        report(done.get(), total);
    };
    let mut converted = Vec::new();
    for (name, source) in tensors {
        let shape = match *source.shape() {
            [outputs, inputs] => {
                let fits = inputs > 0 && inputs.is_multiple_of(BLOCK);
                require(fits, &format!("the width of its tensor {name} is not a multiple of {BLOCK}"))?;
                vec![outputs.div_ceil(LANES), inputs / BLOCK, size_of::<WeightBlock>()]
            }
            _ => source.shape().to_vec(),
        };
        converted.push((name, Converted { source, shape, advance: &advance }));
    }

    let path = folder.join(FILE);
    safetensors::serialize_to_file(converted, None, &path).map_err(|error| match error {
        SafeTensorError::IoError(cause) => LoadError::file(&path)(cause),
        cause => LoadError::damaged(&path, cause),
    })?;
    File::open(&path).and_then(|file| file.sync_all()).map_err(LoadError::file(&path))
}

/// A tensor that is converted as it is written, so that only one is in memory at a time.
struct Converted<'a> {
    source: TensorView<'a>,
    shape: Vec<usize>,
    advance: &'a dyn Fn(usize),
}

impl View for Converted<'_> {
    fn dtype(&self) -> Dtype {
        if self.source.shape().len() == 2 { Dtype::U8 } else { Dtype::F32 }
    }

    fn shape(&self) -> &[usize] {
        &self.shape
    }

    fn data_len(&self) -> usize {
        self.shape.iter().product::<usize>() * self.dtype().bitsize() / 8
    }

    fn data(&self) -> Cow<'_, [u8]> {
        let (format, bytes) = (self.source.dtype(), self.source.data());
        let mut data = vec![0; self.data_len()];
        if let [_, inputs] = *self.source.shape() {
            data.par_chunks_mut(inputs / BLOCK * size_of::<WeightBlock>())
                .zip(bytes.par_chunks(LANES * inputs * format.bitsize() / 8))
                .for_each(|(panel, rows)| quantise_panel(&widen(format, rows), bytemuck::cast_slice_mut(panel)));
        } else {
            data.copy_from_slice(bytemuck::cast_slice(&widen(format, bytes)));
        }
        (self.advance)(bytes.len());
        data.into()
    }
}

fn widen(format: Dtype, bytes: &[u8]) -> Vec<f32> {
    let halves = bytes.as_chunks().0.iter().copied();
    match format {
        Dtype::BF16 => halves.map(|bytes| bf16::from_le_bytes(bytes).to_f32()).collect(),
        Dtype::F16 => halves.map(|bytes| f16::from_le_bytes(bytes).to_f32()).collect(),
        _ => bytes.as_chunks().0.iter().copied().map(f32::from_le_bytes).collect(),
    }
}

#[expect(unsafe_code, reason = "reading gigabytes would cost seconds at each start, and memory in each process")]
fn map(path: &Path) -> Result<Bytes, LoadError> {
    let file = File::open(path).map_err(LoadError::file(path))?;
    // SAFETY: a mapped file must not change. Files in the cache are only ever replaced whole, and
    // a user's own weights are mapped just while they are quantised.
    let mapped = unsafe { memmap2::Mmap::map(&file) };
    mapped.map(Bytes::from_owner).map_err(LoadError::file(path))
}
