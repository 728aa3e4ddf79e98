//! One reader for each family of formats. All but [`text`] trust their input too much to run outside a worker.

mod blocks;
pub mod html;
mod notes;
pub mod office;
pub mod pdf;
pub mod raster;
mod sheet;
mod table;
pub mod text;
