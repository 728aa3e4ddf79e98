//! The one way in: chooses a reader, consults the cache and has scanned pages read.

use std::io;
use std::path::PathBuf;

use cairn_workspace::Fingerprint;
use futures_util::future::try_join_all;

use crate::cache::Shelf;
use crate::document::Section;
use crate::readers::text;
use crate::worker::{Job, Workers};
use crate::{ConvertError, Document, Image, ImageLimits, ImageType, Kind, Limits, PageReader, Problem};

/// Scanned pages that are drawn and read together. It bounds the images held in memory.
const PAGES_AT_ONCE: usize = 8;

/// Converts files to text, and fits images to a model. Clones share one bound on the number of child processes.
#[derive(Clone, Debug, Default)]
pub struct Converter {
    cache: Option<PathBuf>,
    workers: Workers,
}

impl Converter {
    /// A converter with the default limits and no cache. Making one costs nothing.
    pub fn new() -> Self {
        Self::default()
    }

    /// Keeps conversions in `folder`, which is made when first needed and may be deleted at any time.
    pub fn with_cache(self, folder: impl Into<PathBuf>) -> Self {
        Self { cache: Some(folder.into()), ..self }
    }

    /// Replaces the default limits.
    pub fn with_limits(mut self, limits: Limits) -> Self {
        self.workers.limits = limits;
        self
    }

    /// The text of a file. `name` helps to tell its kind, and appears in errors.
    ///
    /// Scanned pages are listed in [`Document::unread_pages`]; a file with nothing else is [`Problem::NeedsVision`].
    pub async fn convert(&self, name: &str, bytes: &[u8]) -> Result<Document, ConvertError> {
        self.convert_with(name, bytes, None).await
    }

    /// As [`convert`](Self::convert), but scanned pages and images are read by `reader` if there is one.
    pub async fn convert_with(
        &self,
        name: &str,
        bytes: &[u8],
        reader: Option<&dyn PageReader>,
    ) -> Result<Document, ConvertError> {
        self.document(name, bytes, reader).await.map_err(|problem| problem.in_file(name))
    }

    /// The image upright, within `limits` and without its EXIF data. A PNG or JPEG that is all that keeps its bytes.
    pub async fn fit_image(&self, name: &str, bytes: &[u8], limits: ImageLimits) -> Result<Image, ConvertError> {
        if ImageType::of(bytes).is_none() {
            return Err(Problem::NotAnImage.in_file(name));
        }
        self.workers.run(Job::FitImage(limits), bytes).await.map_err(|problem| problem.in_file(name))
    }

    /// Pages of a PDF as images, in the order asked for. Pages count from 1, as in [`Document::unread_pages`].
    pub async fn page_images(
        &self,
        name: &str,
        bytes: &[u8],
        pages: &[u32],
        limits: ImageLimits,
    ) -> Result<Vec<Image>, ConvertError> {
        self.workers.run(Job::DrawPages(pages.to_vec(), limits), bytes).await.map_err(|problem| problem.in_file(name))
    }

    /// Removes all that is cached for the file with this fingerprint, a vision model's readings included.
    pub async fn forget(&self, content: Fingerprint) -> io::Result<()> {
        Shelf::new(self.cache.as_deref(), || content).clear().await
    }

    async fn document(&self, name: &str, bytes: &[u8], reader: Option<&dyn PageReader>) -> Result<Document, Problem> {
        let kind = Kind::of(name, bytes)?;
        let (job, key) = match kind {
            Kind::Text => return Ok(Document::plain(text::decode(bytes)?.into_owned())),
            Kind::Image => return self.read_image(bytes, reader.ok_or(Problem::NeedsVision)?).await,
            Kind::Html => (Job::ReadHtml, "html"),
            Kind::Pdf => (Job::ReadPdf, "pdf"),
            Kind::Office => (Job::ReadOffice, "office"),
        };
        let shelf = self.shelf(bytes)?;
        let mut sections: Vec<Section> = match shelf.get(key).await {
            Some(sections) => sections,
            None => {
                let sections = self.workers.run(job, bytes).await?;
                shelf.put(key, &sections).await;
                sections
            }
        };
        let has_scans = sections.iter().any(|section| section.scanned);
        if let Some(reader) = reader {
            self.read_scans(&mut sections, bytes, reader, &shelf).await?;
        }
        // An empty web page is an empty text file, which is no fault.
        if kind != Kind::Html && sections.iter().all(Section::is_blank) {
            let scanned = sections.iter().any(|section| section.scanned);
            return Err(if scanned { Problem::NeedsVision } else { Problem::NoText });
        }
        Ok(Document { has_scans, ..Document::assemble(kind, sections) })
    }

    fn shelf(&self, bytes: &[u8]) -> Result<Shelf, Problem> {
        self.workers.limits.admit(bytes)?;
        Ok(Shelf::new(self.cache.as_deref(), || Fingerprint::of(bytes)))
    }

    async fn read_image(&self, bytes: &[u8], reader: &dyn PageReader) -> Result<Document, Problem> {
        let shelf = self.shelf(bytes)?;
        let readings = Readings { reader, shelf: &shelf };
        let text = match readings.recall(1).await {
            Some(text) => text,
            None => readings.read(1, self.workers.run(Job::FitImage(reader.image_limits()), bytes).await?).await?,
        };
        let section = Section::new(None, text);
        if section.is_blank() { Err(Problem::NoText) } else { Ok(Document::assemble(Kind::Image, vec![section])) }
    }

    async fn read_scans(
        &self,
        sections: &mut [Section],
        bytes: &[u8],
        reader: &dyn PageReader,
        shelf: &Shelf,
    ) -> Result<(), Problem> {
        let readings = Readings { reader, shelf };
        let mut unread = Vec::new();
        for section in sections {
            let Some(page) = section.scanned_page() else { continue };
            match readings.recall(page).await {
                Some(text) => section.take_reading(text),
                None => unread.push((page, section)),
            }
        }
        for batch in unread.chunks_mut(PAGES_AT_ONCE) {
            let pages: Vec<u32> = batch.iter().map(|(page, _)| *page).collect();
            let images: Vec<Image> =
                self.workers.run(Job::DrawPages(pages.clone(), reader.image_limits()), bytes).await?;
            let reads: Vec<_> = pages.into_iter().zip(images).map(|(page, image)| readings.read(page, image)).collect();
            for ((_, section), text) in batch.iter_mut().zip(try_join_all(reads).await?) {
                section.take_reading(text);
            }
        }
        Ok(())
    }
}

/// One reader's readings of one file. Each page is cached as it arrives, so a failure wastes none that were paid for.
struct Readings<'a> {
    reader: &'a dyn PageReader,
    shelf: &'a Shelf,
}

impl Readings<'_> {
    fn key(&self, page: u32) -> String {
        format!("page-{page}-{}", Fingerprint::of(self.reader.identity()))
    }

    async fn recall(&self, page: u32) -> Option<String> {
        self.shelf.get(&self.key(page)).await
    }

    async fn read(&self, page: u32, image: Image) -> Result<String, Problem> {
        let text = self.reader.read_page(image).await.map_err(|cause| Problem::Reader { page, cause })?;
        self.shelf.put(&self.key(page), &text).await;
        Ok(text)
    }
}
