use cairn_convert::{Converter, Image, ImageLimits, ImageType, Problem};
use image::codecs::jpeg::JpegEncoder;
use image::{ImageEncoder, ImageFormat, Rgb, RgbImage, RgbaImage};

use crate::support::encoded;

async fn fit(bytes: &[u8], limits: ImageLimits) -> Result<Image, Problem> {
    Converter::new().fit_image("picture.png", bytes, limits).await.map_err(|error| error.problem)
}

fn noise(width: u32, height: u32) -> RgbImage {
    let mut random = fastrand::Rng::with_seed(9);
    RgbImage::from_fn(width, height, |_, _| Rgb([random.u8(..), random.u8(..), random.u8(..)]))
}

#[tokio::test]
async fn an_image_that_fits_keeps_its_bytes_and_its_true_type() {
    let bytes = encoded(noise(20, 10), ImageFormat::Jpeg);
    let image = fit(&bytes, ImageLimits::default()).await.unwrap();
    assert_eq!((image.format.media_type(), image.bytes), ("image/jpeg", bytes));
}

#[tokio::test]
async fn every_format_is_brought_within_both_limits() {
    for format in [ImageFormat::Png, ImageFormat::Jpeg, ImageFormat::Gif, ImageFormat::WebP] {
        let bytes = encoded(noise(120, 60), format);
        for base64_bytes in [1_000_000, 2_000] {
            let image = fit(&bytes, ImageLimits { longest_side: 80, base64_bytes }).await.unwrap();
            let decoded = image::load_from_memory(&image.bytes).unwrap();
            assert_eq!((decoded.width(), decoded.height()), (image.width, image.height));
            assert!(image.width <= 80 && image.width.abs_diff(2 * image.height) <= 2);
            assert!(image.bytes.len().div_ceil(3) * 4 <= base64_bytes);
            assert_eq!(ImageType::of(&image.bytes), Some(image.format));
        }
    }
}

#[tokio::test]
async fn a_photograph_taken_sideways_is_turned_upright() {
    let left_half_white = RgbImage::from_fn(32, 16, |x, _| Rgb([if x < 16 { 255 } else { 0 }; 3]));
    let turn_clockwise = b"II*\0\x08\0\0\0\x01\0\x12\x01\x03\0\x01\0\0\0\x06\0\0\0\0\0\0\0";
    let mut bytes = Vec::new();
    let mut encoder = JpegEncoder::new(&mut bytes);
    encoder.set_exif_metadata(turn_clockwise.to_vec()).unwrap();
    left_half_white.write_with_encoder(encoder).unwrap();

    let image = fit(&bytes, ImageLimits::default()).await.unwrap();
    let upright = image::load_from_memory(&image.bytes).unwrap().into_luma8();
    assert_eq!(upright.dimensions(), (16, 32));
    assert!(upright[(8, 4)].0[0] > 200 && upright[(8, 28)].0[0] < 50);
    assert!(!image.bytes.windows(4).any(|window| window == b"Exif"));
}

#[tokio::test]
async fn transparency_becomes_white() {
    let image = fit(&encoded(RgbaImage::new(4, 4), ImageFormat::Png), ImageLimits::default()).await.unwrap();
    assert_eq!(image::load_from_memory(&image.bytes).unwrap().into_rgb8()[(0, 0)], Rgb([255; 3]));
}

#[tokio::test]
async fn bombs_damage_and_other_files_are_refused() {
    let limits = ImageLimits::default();
    let mut bomb = encoded(noise(4, 4), ImageFormat::Gif);
    bomb[6..10].fill(0xFF);
    assert!(matches!(fit(&bomb, limits).await, Err(Problem::TooLarge(cause)) if cause.contains("65535 × 65535")));
    let png = encoded(noise(40, 40), ImageFormat::Png);
    assert!(matches!(fit(&png[..png.len() / 2], limits).await, Err(Problem::Damaged(_))));
    assert!(matches!(fit(b"<svg/>", limits).await, Err(Problem::NotAnImage)));
}
