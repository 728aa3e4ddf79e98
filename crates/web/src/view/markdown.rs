//! Markdown from files and models. It can format text and offer links, and nothing else.

use std::sync::LazyLock;

use ammonia::{Builder, UrlRelative};
use maud::{Markup, PreEscaped, html};
use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};

/// The events are already made harmless; this is the second lock, and the one that judges addresses.
static SANITISER: LazyLock<Builder<'static>> = LazyLock::new(|| {
    let mut builder = Builder::default();
    builder.rm_tags(["img"]).url_schemes(["http", "https", "mailto"].into()).url_relative(UrlRelative::Deny);
    builder
});

pub(crate) fn markdown(source: &str) -> Markup {
    let options = Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH | Options::ENABLE_TASKLISTS;
    let mut rendered = String::new();
    pulldown_cmark::html::push_html(&mut rendered, Parser::new_ext(source, options).map(harmless));
    html! { .prose { (PreEscaped(SANITISER.clean(&rendered).to_string())) } }
}

/// HTML is shown as text, not dropped, since a reviewer must see all that they approve. An image becomes a link.
fn harmless(event: Event<'_>) -> Event<'_> {
    match event {
        Event::Html(source) | Event::InlineHtml(source) => Event::Text(source),
        Event::Start(Tag::HtmlBlock) => Event::Html("<pre>".into()),
        Event::End(TagEnd::HtmlBlock) => Event::Html("</pre>".into()),
        Event::Start(Tag::Image { link_type, dest_url, title, id }) => {
            Event::Start(Tag::Link { link_type, dest_url, title, id })
        }
        Event::End(TagEnd::Image) => Event::End(TagEnd::Link),
        Event::TaskListMarker(is_done) => Event::Text(if is_done { "☑ " } else { "☐ " }.into()),
        other => other,
    }
}

#[cfg(test)]
mod tests {
    use super::markdown;

    #[test]
    fn html_is_shown_as_text() {
        let shown = markdown("a <b onclick=x>b</b>\n\n<script>alert(1)</script>").into_string();
        assert!(shown.contains("a &lt;b onclick=x&gt;b") && shown.contains("<pre>&lt;script&gt;alert(1)"), "{shown}");
    }

    #[test]
    fn an_image_becomes_a_link() {
        let shown = markdown("![chart](https://example.invalid/c.png)").into_string();
        assert!(!shown.contains("<img") && shown.contains(r#"href="https://example.invalid/c.png""#), "{shown}");
    }

    #[test]
    fn a_link_can_neither_run_a_script_nor_lead_into_the_app() {
        for address in ["javascript:alert(1)", "JaVaScRiPt:x", "data:text/html,x", "/ui/sign-in?token=x", "//host/x"] {
            assert!(!markdown(&format!("[a]({address})")).into_string().contains("href"), "{address}");
        }
    }
}
