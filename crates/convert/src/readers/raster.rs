//! Decoding, turning, scaling and encoding images.

use std::io::Cursor;

use image::codecs::jpeg::JpegEncoder;
use image::codecs::png::PngEncoder;
use image::imageops::FilterType;
use image::{DynamicImage, ImageDecoder, ImageError, ImageReader, Rgb, RgbImage};

use crate::{Image, ImageLimits, ImageType, Problem};

/// Above the largest phone cameras, at 200 million.
const MOST_PIXELS: u64 = 250_000_000;
const JPEG_QUALITY: u8 = 85;

pub fn fit(bytes: &[u8], limits: ImageLimits) -> Result<Image, Problem> {
    let format = ImageType::of(bytes).ok_or(Problem::NotAnImage)?;
    let mut reader = ImageReader::new(Cursor::new(bytes)).with_guessed_format().map_err(Problem::damaged)?;
    // The count of pixels and the worker's own limit bound the memory, with clearer messages.
    reader.no_limits();
    let mut decoder = reader.into_decoder().map_err(problem)?;
    let (width, height) = decoder.dimensions();
    if u64::from(width) * u64::from(height) > MOST_PIXELS {
        let most = MOST_PIXELS / 1_000_000;
        return Err(Problem::TooLarge(format!("{width} × {height} pixels is over the limit of {most} million")));
    }
    let has_exif = decoder.exif_metadata().map_err(problem)?.is_some();
    let orientation = decoder.orientation().map_err(problem)?;
    // Decoded even if it will be passed on as it is, so that damage is named here and not by a provider.
    let pixels = DynamicImage::from_decoder(decoder).map_err(problem)?;

    // GIF and WebP may be animated, and some local servers do not read them. EXIF may say where a photograph was taken.
    let plain = matches!(format, ImageType::Jpeg | ImageType::Png) && !has_exif && !pixels.has_alpha();
    if plain && width.max(height) <= limits.longest_side && limits.admit(bytes) {
        return Ok(Image { format, width, height, bytes: bytes.to_vec() });
    }
    let mut pixels = scale(on_white(pixels), limits.longest_side);
    pixels.apply_orientation(orientation);
    // Screenshots and diagrams stay sharp as PNG; a photograph would only grow.
    if matches!(format, ImageType::Png | ImageType::Gif) {
        let mut png = Vec::new();
        pixels.write_with_encoder(PngEncoder::new(&mut png)).map_err(problem)?;
        if limits.admit(&png) {
            return Ok(Image { format: ImageType::Png, width: pixels.width(), height: pixels.height(), bytes: png });
        }
    }
    as_jpeg(pixels, limits)
}

/// Shrinks the image until its encoding fits.
pub fn as_jpeg(mut pixels: DynamicImage, limits: ImageLimits) -> Result<Image, Problem> {
    loop {
        let (width, height) = (pixels.width(), pixels.height());
        let mut bytes = Vec::new();
        pixels.write_with_encoder(JpegEncoder::new_with_quality(&mut bytes, JPEG_QUALITY)).map_err(problem)?;
        if limits.admit(&bytes) {
            return Ok(Image { format: ImageType::Jpeg, width, height, bytes });
        }
        if width.max(height) <= 1 {
            return Err(Problem::TooLarge(format!("no image fits the limit of {} bytes", limits.base64_bytes)));
        }
        pixels = scale(pixels, width.max(height) * 3 / 4);
    }
}

pub fn scale(pixels: DynamicImage, longest_side: u32) -> DynamicImage {
    if pixels.width().max(pixels.height()) <= longest_side {
        return pixels;
    }
    pixels.resize(longest_side, longest_side, FilterType::Triangle)
}

/// Servers that drop transparency would otherwise show black writing on black.
fn on_white(pixels: DynamicImage) -> DynamicImage {
    if !pixels.has_alpha() {
        return pixels;
    }
    let layer = pixels.into_rgba8();
    let flattened = RgbImage::from_fn(layer.width(), layer.height(), |x, y| {
        let [red, green, blue, alpha] = layer.get_pixel(x, y).0;
        Rgb([red, green, blue].map(|channel| 255 - (u16::from(255 - channel) * u16::from(alpha) / 255) as u8))
    });
    flattened.into()
}

fn problem(error: ImageError) -> Problem {
    match error {
        ImageError::Limits(limit) => Problem::TooLarge(limit.to_string()),
        other => Problem::damaged(other),
    }
}
