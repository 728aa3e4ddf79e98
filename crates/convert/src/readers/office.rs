//! Word, Excel and PowerPoint files: which one this is, and whether all of it can be read.

use std::io::Cursor;
use std::sync::Arc;

use office_oxide::cfb::CfbReader;
use office_oxide::core::Error as PackageError;
use office_oxide::doc::DocError;
use office_oxide::docx::DocxError;
use office_oxide::ppt::PptError;
use office_oxide::pptx::PptxError;
use office_oxide::xls::XlsError;
use office_oxide::xlsx::XlsxError;
use office_oxide::{Document, DocumentFormat, OfficeError};
use zip::ZipArchive;

use super::notes::Notes;
use super::{blocks, sheet};
use crate::document::Section;
use crate::kind::COMPOUND_FILE;
use crate::{Place, Problem};

const MOST_UNPACKED_BYTES: u64 = 1 << 30;

pub fn read(bytes: Vec<u8>) -> Result<Vec<Section>, Problem> {
    let format = if bytes.starts_with(COMPOUND_FILE) { compound_format(&bytes)? } else { package_format(&bytes)? };
    let bytes: Arc<[u8]> = bytes.into();
    let document = Document::from_reader(Cursor::new(Arc::clone(&bytes)), format).map_err(problem)?;
    // The library's common model stops at 10,000 rows, so workbooks are read from their cells.
    if let Some(workbook) = document.as_xlsx() {
        return sheet::read(workbook, &Notes::of(&bytes));
    }
    let content = document.to_ir();
    // Asking for the damage converts the document again, so it waits for a sign of some.
    if (content.metadata.text_truncated || !content.metadata.warnings.is_empty())
        && let Some(loss) = document.damage().iter().find(|damage| damage.is_loss())
    {
        return Err(Problem::damaged(loss));
    }
    let slides = document.as_pptx().map_or(usize::MAX, |deck| deck.slides.len());
    let mut writer = blocks::Writer::default();
    // After the slides comes the text of their templates, which no reader of the deck thinks of as content.
    let sections = content.sections.iter().take(slides).zip(1..).map(|(section, number)| {
        let text = writer.section(section);
        match (format, &section.title) {
            (DocumentFormat::Pptx | DocumentFormat::Ppt, _) => Section::new(Some(Place::Slide(number)), text),
            (DocumentFormat::Xls, Some(name)) => sheet::section(name, section.hidden, &text),
            _ => Section::new(None, text),
        }
    });
    Ok(sections.collect())
}

fn package_format(bytes: &[u8]) -> Result<DocumentFormat, Problem> {
    let mut archive =
        ZipArchive::new(Cursor::new(bytes)).map_err(|_| Problem::damaged("it is cut short or corrupt"))?;
    let (mut format, mut unpacked, mut encrypted) = (None, 0u64, false);
    for index in 0..archive.len() {
        let entry = archive.by_index_raw(index).map_err(Problem::damaged)?;
        unpacked = unpacked.saturating_add(entry.size());
        encrypted |= entry.encrypted();
        format = format.or(match entry.name_raw().split(|byte| b"/\\".contains(byte)).next() {
            Some(b"word") => Some(DocumentFormat::Docx),
            Some(b"xl") => Some(DocumentFormat::Xlsx),
            Some(b"ppt") => Some(DocumentFormat::Pptx),
            _ => None,
        });
    }
    match format {
        None if archive.index_for_name("content.xml").is_some() => {
            Err(Problem::Unsupported("an OpenDocument file".to_owned()))
        }
        None => Err(Problem::Unsupported("a ZIP archive".to_owned())),
        Some(_) if encrypted => Err(Problem::Encrypted),
        Some(_) if unpacked > MOST_UNPACKED_BYTES => Err(Problem::over_limit("it unpacks to", MOST_UNPACKED_BYTES)),
        Some(format) => Ok(format),
    }
}

fn compound_format(bytes: &[u8]) -> Result<DocumentFormat, Problem> {
    let container = CfbReader::new(Cursor::new(bytes)).map_err(Problem::damaged)?;
    if container.has_root_entry("EncryptedPackage") {
        return Err(Problem::Encrypted);
    }
    let streams = [
        ("WordDocument", DocumentFormat::Doc),
        ("Workbook", DocumentFormat::Xls),
        ("Book", DocumentFormat::Xls),
        ("PowerPoint Document", DocumentFormat::Ppt),
    ];
    match streams.into_iter().find(|(stream, _)| container.has_root_entry(stream)) {
        Some((_, format)) => Ok(format),
        None if container.has_root_entry("__properties_version1.0") => {
            Err(Problem::Unsupported("an Outlook message".to_owned()))
        }
        None if container.entries().is_empty() || !container.warnings().is_empty() => {
            Err(Problem::damaged("it is cut short or corrupt"))
        }
        None => Err(Problem::Binary),
    }
}

fn problem(error: OfficeError) -> Problem {
    match error {
        OfficeError::Doc(DocError::Encrypted)
        | OfficeError::Xls(XlsError::Encrypted | XlsError::EncryptionNotSupported(_))
        | OfficeError::Ppt(PptError::Encrypted) => Problem::Encrypted,
        OfficeError::Core(cause)
        | OfficeError::Docx(DocxError::Core(cause))
        | OfficeError::Xlsx(XlsxError::Core(cause))
        | OfficeError::Pptx(PptxError::Core(cause)) => match cause {
            PackageError::DecompressionLimit { part, limit } => {
                Problem::over_limit(&format!("{part} unpacks to"), limit)
            }
            PackageError::PackageLimit(limit) => Problem::TooLarge(limit),
            other => Problem::damaged(other),
        },
        other => Problem::damaged(other),
    }
}
