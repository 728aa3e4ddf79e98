//! Web pages, as the same light Markdown as other documents: structure, but no emphasis and no escapes.

use htmd::element_handler::{HandlerResult, Handlers};
use htmd::node::Node;
use htmd::options::{BulletListMarker, NestingDepthLimit, Options};
use htmd::{Element, HtmlToMarkdown};

use super::table::{Cell, Grid};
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
        bare_pre_as_code_block: true,
        nesting_depth_limit: NestingDepthLimit::Error(DEEPEST_NESTING),
        ..Options::default()
    };
    let converter = HtmlToMarkdown::builder()
        .options(options)
        .skip_tags(vec!["script", "style", "template"])
        .scripting_enabled(false)
        .add_handler(vec!["b", "strong", "i", "em"], content_only)
        .add_handler(vec!["pre", "code"], code)
        .add_handler(vec!["img"], image)
        .add_handler(vec!["table"], table)
        .build();
    let markdown = converter.convert(&*text::decode(bytes)?).map_err(Problem::damaged)?;
    Ok(vec![Section::new(None, unescape(&markdown))])
}

fn content_only(handlers: &dyn Handlers, element: &Element) -> Option<HandlerResult> {
    Some(handlers.walk_children(element.node, element.context))
}

/// Escapes the backslashes in code, which are all literal, so that [`unescape`] gives them back.
fn code(handlers: &dyn Handlers, element: &Element) -> Option<HandlerResult> {
    let mut ancestors = std::iter::successors(element.node.parent(), Node::parent);
    let outermost = !ancestors.any(|ancestor| is(&ancestor, &["pre", "code"]));
    let written = handlers.fallback(element)?;
    Some(if outermost { written.content.replace('\\', "\\\\").into() } else { written })
}

/// An image's source may be megabytes of base64, and only its description is text.
fn image(_: &dyn Handlers, element: &Element) -> Option<HandlerResult> {
    let description = element.node.attr("alt").filter(|description| !description.trim().is_empty())?;
    Some(format!("[Image: {}]", description.trim()).into())
}

/// The library gives up on a table without header cells, and shifts the cells beside a merged one.
fn table(handlers: &dyn Handlers, element: &Element) -> Option<HandlerResult> {
    let lays_out_the_page = |child: &Node| child.find(|node| is(node, &["table", "h1", "h2", "pre"])).is_some();
    if element.node.children().iter().any(|child| lays_out_the_page(&child)) {
        return handlers.fallback(element);
    }
    let content = |node: &Node| handlers.walk_children_content(node, element.context);
    let cell = |node: Node| {
        let span = |name| node.attr(name).and_then(|count| count.trim().parse().ok()).unwrap_or(1);
        Cell { text: content(&node), columns: span("colspan"), rows: span("rowspan") }
    };
    let (mut caption, mut rows) = (String::new(), Vec::new());
    // The parser puts every row inside a head, a body or a foot.
    for group in element.node.children().iter() {
        if is(&group, &["caption"]) {
            caption += &content(&group);
        }
        for row in group.children().iter().filter(|node| is(node, &["tr"])) {
            rows.push(row.children().iter().filter(|node| is(node, &["td", "th"])).map(cell).collect());
        }
    }
    Some(format!("\n\n{}\n\n", [caption.trim(), &Grid::from_rows(rows).to_markdown()].join("\n\n").trim()).into())
}

fn is(node: &Node, tags: &[&str]) -> bool {
    node.tag_name().is_some_and(|tag| tags.contains(&tag))
}

/// A bar stays escaped, since in a table it would end the cell.
fn unescape(markdown: &str) -> String {
    let mut text = String::with_capacity(markdown.len());
    let mut characters = markdown.chars().peekable();
    while let Some(character) = characters.next() {
        let escaped = characters.next_if(|next| character == '\\' && next.is_ascii_punctuation() && *next != '|');
        text.push(escaped.unwrap_or(character));
    }
    text
}
