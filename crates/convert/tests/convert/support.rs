use std::io::{Cursor, Read, Write};
use std::path::Path;
use std::sync::Mutex;
use std::time::Duration;

use async_trait::async_trait;
use cairn_convert::{Converter, Document, Image, Limits, PageReader, Problem, ReaderError};
use image::{DynamicImage, ImageFormat};
use zip::write::SimpleFileOptions;
use zip::{ZipArchive, ZipWriter};

pub fn fixture(name: &str) -> Vec<u8> {
    std::fs::read(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures").join(name)).unwrap()
}

pub async fn converted(name: &str, bytes: impl AsRef<[u8]>) -> Document {
    Converter::new().convert(name, bytes.as_ref()).await.unwrap()
}

pub async fn refused(name: &str, bytes: impl AsRef<[u8]>) -> Problem {
    let error = Converter::new().convert(name, bytes.as_ref()).await.unwrap_err();
    assert!(error.to_string().contains(name), "{error}");
    error.problem
}

/// Limits under which every worker fails, to show that none was needed.
pub fn no_time() -> Limits {
    Limits { time: Duration::ZERO, ..Limits::default() }
}

pub fn zipped<'a>(parts: impl IntoIterator<Item = (&'a str, &'a [u8])>) -> Vec<u8> {
    let mut writer = ZipWriter::new(Cursor::new(Vec::new()));
    for (name, content) in parts {
        writer.start_file(name, SimpleFileOptions::default()).unwrap();
        writer.write_all(content).unwrap();
    }
    writer.finish().unwrap().into_inner()
}

/// An Office fixture with one of its parts changed.
pub fn edited(name: &str, part: &str, change: impl Fn(&str) -> String) -> Vec<u8> {
    let mut archive = ZipArchive::new(Cursor::new(fixture(name))).unwrap();
    let mut parts = Vec::new();
    for index in 0..archive.len() {
        let mut entry = archive.by_index(index).unwrap();
        let (name, mut content) = (String::from_utf8(entry.name_raw().to_vec()).unwrap(), Vec::new());
        entry.read_to_end(&mut content).unwrap();
        if name == part {
            content = change(str::from_utf8(&content).unwrap()).into_bytes();
        }
        parts.push((name, content));
    }
    zipped(parts.iter().map(|(name, content)| (name.as_str(), content.as_slice())))
}

pub fn encoded(pixels: impl Into<DynamicImage>, format: ImageFormat) -> Vec<u8> {
    let mut file = Cursor::new(Vec::new());
    pixels.into().write_to(&mut file, format).unwrap();
    file.into_inner()
}

/// A reader that keeps the images it is shown. Without a `reply` it fails.
pub struct Eye {
    pub reply: Option<&'static str>,
    pub seen: Mutex<Vec<Image>>,
}

impl Eye {
    pub fn saying(reply: &'static str) -> Self {
        Self { reply: Some(reply), seen: Mutex::default() }
    }

    pub fn looks(&self) -> usize {
        self.seen.lock().unwrap().len()
    }
}

#[async_trait]
impl PageReader for Eye {
    fn identity(&self) -> String {
        format!("{:?}", self.reply)
    }

    fn image_limits(&self) -> cairn_convert::ImageLimits {
        cairn_convert::ImageLimits { longest_side: 300, ..Default::default() }
    }

    async fn read_page(&self, image: Image) -> Result<String, ReaderError> {
        self.seen.lock().unwrap().push(image);
        self.reply.map(str::to_owned).ok_or_else(|| std::io::Error::other("the quota is spent").into())
    }
}
