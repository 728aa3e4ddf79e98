//! Searching.

use cairn_knowledge::{Hit, Method, Search};
use clap::Args;
use console::style;

use super::Session;
use crate::error::{Exit, Result};
use crate::terminal::{tell_note, text};

#[derive(Args)]
pub struct Arguments {
    /// A collection, or '*' for all of them
    collection: String,
    /// What to look for; none of it is syntax. Put `--` before words that begin with a dash
    #[arg(required = true, allow_negative_numbers = true)]
    query: Vec<String>,
    /// The most hits to show
    #[arg(long, default_value_t = 10, value_name = "COUNT")]
    limit: usize,
    /// Search by keywords alone, which loads no model
    #[arg(long)]
    keyword: bool,
}

pub async fn execute(arguments: Arguments, Session { context, knowledge, user }: Session<'_>) -> Result<Exit> {
    let Arguments { collection, query, limit, keyword } = arguments;
    let method = if keyword { Method::Keyword } else { Method::Fused };
    let search = Search { limit, method, ..Search::new((collection != "*").then_some(&collection), &query.join(" ")) };
    let found = knowledge.search(user, &search).await?;
    found.warning.iter().for_each(|warning| tell_note(warning));
    context.answer(&found, || hits(&found.hits))
}

/// Each hit's place, and its snippet with the matches marked.
pub fn hits(hits: &[Hit]) -> String {
    if hits.is_empty() {
        return "Nothing was found.".to_owned();
    }
    let hit = |hit: &Hit| {
        let place = [&hit.collection].into_iter().chain(&hit.place).map(|part| text::line(part)).collect::<Vec<_>>();
        let snippet = hit.fragments.iter().map(|fragment| {
            let shown = style(text::plain(&fragment.text).replace('\n', " "));
            if fragment.matched { shown.yellow().bold() } else { shown }.to_string()
        });
        let (path, snippet) = (style(text::line(&hit.path)).bold(), snippet.collect::<String>());
        format!("{path} {}\n  {snippet}", style(format!("({})", place.join(", "))).dim())
    };
    hits.iter().map(hit).collect::<Vec<_>>().join("\n")
}
