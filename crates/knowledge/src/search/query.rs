//! What a person typed, as things to look for. No character has a meaning of its own.

use std::collections::HashSet;
use std::sync::LazyLock;

use super::terms::{Form, index_terms, read_words};

/// Words that shape a question and say nothing of its subject.
static FILLERS: LazyLock<HashSet<String>> = LazyLock::new(|| {
    let words = "a about an and are as at be by can did do does for from has have how i if in is it me my of on or our \
                 should that the there this to was we were what when where which who why will with you";
    let pairs = ["什麼", "什么", "如何", "怎麼", "怎么", "哪些", "是否", "請問", "请问"];
    index_terms(&[words]).split_whitespace().chain(pairs).map(str::to_owned).collect()
});

/// One thing to look for: a term, or failing that its parts in a row.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Clause {
    pub term: String,
    pub parts: Vec<String>,
}

impl Clause {
    pub fn terms(&self) -> impl Iterator<Item = &str> {
        std::iter::once(&self.term).chain(&self.parts).map(String::as_str)
    }

    /// Whether a text with these terms holds the clause, leaving their order aside.
    pub fn is_met_by(&self, terms: &HashSet<&str>) -> bool {
        let has = |term: &String| terms.contains(term.as_str());
        has(&self.term) || (!self.parts.is_empty() && self.parts.iter().all(has))
    }
}

/// The distinct clauses of a query. A passage matches if it satisfies any of them.
pub(crate) fn clauses(query: &str) -> Vec<Clause> {
    let mut clauses: Vec<Clause> = Vec::new();
    read_words(query, |word| {
        let (term, parts) = match word.form {
            Form::Plain(term) | Form::Unspaced { single: term, pair: None } => (term, &[][..]),
            Form::Compound { whole, parts } => (whole, parts),
            Form::Unspaced { pair: Some((pair, _)), .. } => {
                // A single character is looked for only when no pair holds it.
                clauses.pop_if(|last| last.term.chars().count() == 1);
                (pair, &[][..])
            }
        };
        clauses.push(Clause { term: term.to_owned(), parts: parts.to_vec() });
    });
    let mut seen = HashSet::new();
    clauses.retain(|clause| seen.insert(clause.clone()));
    if clauses.iter().any(|clause| !FILLERS.contains(&clause.term)) {
        clauses.retain(|clause| !FILLERS.contains(&clause.term));
    }
    clauses
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_query_becomes_clauses() {
        for (query, expected) in [
            ("What is the yield of pads?", "yield pad"),
            ("to be or", "to be or"),
            ("蝕刻機台", "蝕刻 刻機 機台"),
            ("酸 良率 水", "酸 良率 水"),
            ("pad\" (pads NEAR* -x", "pad near x"),
            ("PN-4471", "pn4471|pn|4471"),
            ("?!", ""),
        ] {
            let shown: Vec<_> = clauses(query).iter().map(|each| Vec::from_iter(each.terms()).join("|")).collect();
            assert_eq!(shown.join(" "), expected, "{query}");
        }
    }
}
