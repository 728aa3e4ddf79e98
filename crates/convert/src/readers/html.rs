//! Web pages, as Markdown.

use htmd::element_handler::Handlers;
use htmd::options::{BulletListMarker, NestingDepthLimit, Options};
use htmd::{Element, HtmlToMarkdown};

use super::text;
use crate::Problem;
use crate::document::Section;

/// Browsers stop nesting at 512.
const DEEPEST_NESTING: usize = 1024;

pub fn read(bytes: &[u8]) -> Result<Vec<Section>, Problem> {
    let options = Options {
        bullet_list_marker: BulletListMarker::Dash,
        ul_bullet_spacing: 1,
        ol_number_spacing: 1,
        pad_table_cells: false,
        nesting_depth_limit: NestingDepthLimit::Error(DEEPEST_NESTING),
        ..Options::default()
    };
    let converter = HtmlToMarkdown::builder()
        .options(options)
        .skip_tags(vec!["script", "style", "template"])
        .scripting_enabled(false)
        // An image's source may be megabytes of base64, and only its description is text.
        .add_handler(vec!["img"], |_: &dyn Handlers, image: &Element| {
            let description = image.node.attr("alt")?.trim().to_owned();
            (!description.is_empty()).then(|| format!("[Image: {description}]").into())
        })
        .build();
    let markdown = converter.convert(&*text::decode(bytes)?).map_err(Problem::damaged)?;
    Ok(vec![Section::new(None, markdown)])
}
