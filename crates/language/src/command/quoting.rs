//! Follows the quoting of a POSIX script, to write each reference as the expansion that is one piece of text there.
//!
//! This is a lexer, not a parser: it copies the script, and knows only as much grammar as decides how a character is
//! quoted. Were it to misjudge a context, a value would be split into words or lose its quotes, but still not run.

mod here_document;

use indexmap::IndexMap;

use self::here_document::HereDocument;
use crate::limits;
use crate::template::{Part, Reference, Template};

/// Why a script cannot keep its values as data.
#[derive(Debug)]
pub(crate) struct Refusal {
    /// The position, among the script's references, of the one at fault.
    pub(crate) reference: Option<usize>,
    pub(crate) problem: &'static str,
    pub(crate) help: &'static str,
}

pub(super) struct Rewritten {
    pub(super) script: String,
    /// The reference that each [`variable`] holds.
    pub(super) variables: Vec<Reference>,
    /// The positions of references within another interpreter's code.
    pub(super) evaluated: Vec<usize>,
}

pub(super) fn variable(number: usize) -> String {
    format!("_cairn_{number}")
}

pub(super) fn rewrite(template: &Template) -> Result<Rewritten, Vec<Refusal>> {
    let mut variables = IndexMap::new();
    let mut units = Vec::new();
    let mut positions = 0..;
    for part in &template.parts {
        match part {
            Part::Text(text) => units.extend(text.chars().map(Unit::Character)),
            Part::Reference(reference) => {
                let (variable, _) = variables.insert_full(&reference.text, reference);
                units.extend(positions.next().map(|position| Unit::Value(Slot { position, variable })));
            }
        }
    }
    let mut findings = Findings::default();
    let script = if variables.is_empty() {
        template.to_string()
    } else {
        Lexer::over(&units, 0, &mut findings).finish(|lexer| lexer.commands(false))
    };
    if !findings.refusals.is_empty() {
        return Err(findings.refusals);
    }
    Ok(Rewritten { script, variables: variables.into_values().cloned().collect(), evaluated: findings.evaluated })
}

/// Whether the word that follows `words`, the start of a command, is a program's source code.
pub(crate) fn runs_as_code(words: &[String]) -> bool {
    let named = |path: &str, programs: &[&str]| path.rsplit('/').next().is_some_and(|name| programs.contains(&name));
    match words {
        [first, ..] if first == "eval" => true,
        [.., program, flag] if flag.starts_with('-') => {
            flag.ends_with('c') && named(program, &["sh", "bash", "dash", "zsh", "python", "python3"])
                || flag.ends_with('e') && named(program, &["node", "perl", "ruby"])
        }
        _ => false,
    }
}

/// One occurrence of a reference.
#[derive(Clone, Copy, PartialEq)]
struct Slot {
    position: usize,
    variable: usize,
}

#[derive(Clone, Copy, PartialEq)]
enum Unit {
    Character(char),
    Value(Slot),
}

use Unit::Character;

/// How the shell treats the text around an expansion.
#[derive(Clone, Copy, PartialEq)]
enum Quoting {
    /// Expansions are split and globbed unless they are quoted.
    Bare,
    /// Double quotes, or the body of a here-document.
    Quoted,
    Arithmetic,
}

#[derive(Default)]
struct Findings {
    refusals: Vec<Refusal>,
    evaluated: Vec<usize>,
}

struct Lexer<'a> {
    rest: &'a [Unit],
    script: String,
    depth: usize,
    /// Whether the current word is another interpreter's code.
    in_code: bool,
    findings: &'a mut Findings,
}

impl<'a> Lexer<'a> {
    fn over(units: &'a [Unit], depth: usize, findings: &'a mut Findings) -> Self {
        Self { rest: units, script: String::new(), depth, in_code: false, findings }
    }

    fn finish(mut self, context: impl FnOnce(&mut Self)) -> String {
        self.nested(context);
        self.script
    }

    fn nested(&mut self, context: impl FnOnce(&mut Self)) {
        if self.depth > limits::NESTED_QUOTES {
            self.rest = &[];
            return self.refuse(None, "nests quotes and substitutions too deeply", "move it to a script file");
        }
        self.depth += 1;
        context(self);
        self.depth -= 1;
    }

    fn next(&mut self) -> Option<Unit> {
        self.rest.split_off_first().copied()
    }

    fn is_at(&self, text: &str) -> bool {
        let mut rest = self.rest.iter();
        text.chars().all(|character| rest.next() == Some(&Character(character)))
    }

    /// Copies `text` if it comes next.
    fn copy(&mut self, text: &str) -> bool {
        let found = self.is_at(text);
        if found {
            self.rest = &self.rest[text.chars().count()..];
            self.script.push_str(text);
        }
        found
    }

    fn copy_while(&mut self, wanted: impl Fn(char) -> bool) {
        while let [Character(character), rest @ ..] = self.rest
            && wanted(*character)
        {
            self.script.push(*character);
            self.rest = rest;
        }
    }

    fn refuse(&mut self, slot: Option<Slot>, problem: &'static str, help: &'static str) {
        // What goes wrong with the script as a whole is said once, at its innermost cause.
        if slot.is_some() || self.findings.refusals.last().is_none_or(|last| last.reference.is_some()) {
            self.findings.refusals.push(Refusal { reference: slot.map(|slot| slot.position), problem, help });
        }
    }

    /// Runs `step` until `closer` has been copied.
    fn until(&mut self, closer: &str, mut step: impl FnMut(&mut Self)) {
        while !self.copy(closer) {
            if self.rest.is_empty() {
                return self.unclosed();
            }
            step(self);
        }
    }

    fn unclosed(&mut self) {
        self.refuse(None, "opens a quote or a substitution that it never closes", "close it, or put `\\` before it");
    }

    /// A list of commands: the whole script, or the inside of `$(…)` up to its closing parenthesis.
    fn commands(&mut self, substituted: bool) {
        let outer_in_code = self.in_code;
        let mut words = Vec::new();
        let mut pending: Vec<HereDocument> = Vec::new();
        // For each open parenthesis, and for the list itself, the `case`s open in it: their patterns end in `)`.
        let mut cases = vec![0_usize];
        while let Some(&unit) = self.rest.first() {
            if self.copy(" ") || self.copy("\t") || self.copy("\\\n") || self.copy("<<<") {
                continue;
            }
            match unit {
                Character('#') => self.comment(),
                Character('<') if self.is_at("<<") => pending.push(self.here_document_operator()),
                Character('(') if self.copy("((") => self.nested(Self::arithmetic),
                Character(operator) if ends_word(operator) => {
                    self.next();
                    self.script.push(operator);
                    match (operator, cases.as_slice()) {
                        ('<' | '>', _) => continue,
                        ('\n', _) => self.here_document_bodies(&mut pending),
                        ('(', _) => cases.push(0),
                        (')', [0]) if substituted => return self.in_code = outer_in_code,
                        (')', [_, .., 0]) => _ = cases.pop(),
                        _ => {}
                    }
                    words.clear();
                }
                _ => {
                    self.in_code = runs_as_code(&words);
                    match (self.word(), cases.last_mut()) {
                        (word, Some(open)) if words.is_empty() && word == "esac" => *open = open.saturating_sub(1),
                        (word, _) if words.is_empty() && OPENS_COMMAND.contains(&word.as_str()) => {}
                        (word, Some(open)) if words.is_empty() && word == "case" => {
                            *open += 1;
                            words.push(word);
                        }
                        (word, _) => words.push(word),
                    }
                    self.in_code = false;
                }
            }
        }
        if substituted {
            self.unclosed();
        }
    }

    fn comment(&mut self) {
        loop {
            self.copy_while(|character| character != '\n');
            let [Unit::Value(_), rest @ ..] = self.rest else { return };
            self.rest = rest;
        }
    }

    /// Copies one word, and gives it as it now reads.
    fn word(&mut self) -> String {
        let start = self.script.len();
        while self.rest.first().is_some_and(|unit| !matches!(unit, Character(character) if ends_word(*character))) {
            self.piece(Quoting::Bare);
        }
        self.script[start..].to_owned()
    }

    /// Copies one character, value, quoted string or expansion.
    fn piece(&mut self, quoting: Quoting) {
        match self.next() {
            None => {}
            Some(Unit::Value(slot)) => self.expand(slot, quoting),
            Some(Character('\\')) => self.backslash(quoting),
            Some(Character('$')) => self.dollar(quoting),
            Some(Character('`')) => self.backticks(quoting),
            Some(Character('\'')) if quoting == Quoting::Bare => self.single_quotes(),
            Some(Character('"')) if quoting == Quoting::Bare => self.nested(Self::double_quotes),
            Some(Character(character)) => self.script.push(character),
        }
    }

    fn expand(&mut self, slot: Slot, quoting: Quoting) {
        if self.in_code {
            self.findings.evaluated.push(slot.position);
        }
        let name = variable(slot.variable);
        match quoting {
            Quoting::Bare => self.script.extend(["\"${", &name, "}\""]),
            Quoting::Quoted => self.script.extend(["${", &name, "}"]),
            Quoting::Arithmetic => self.refuse(
                Some(slot),
                "stands in shell arithmetic, which would evaluate its value",
                "pass it to a program, as in `expr {…} + 1`",
            ),
        }
    }

    fn backslash(&mut self, quoting: Quoting) {
        match self.rest {
            [Character(escaped), rest @ ..] => {
                self.script.extend(['\\', *escaped]);
                self.rest = rest;
            }
            // Before a value it must not escape the expansion. Bare, it only asks for quoting, which the value gets.
            [Unit::Value(_), ..] if quoting == Quoting::Bare => {}
            _ => self.script.push_str(r"\\"),
        }
    }

    fn single_quotes(&mut self) {
        self.script.push('\'');
        self.until("'", |lexer| match lexer.next() {
            Some(Unit::Value(slot)) => {
                lexer.script.push('\'');
                lexer.expand(slot, Quoting::Bare);
                lexer.script.push('\'');
            }
            Some(Character(character)) => lexer.script.push(character),
            None => {}
        });
    }

    fn double_quotes(&mut self) {
        self.script.push('"');
        self.until("\"", |lexer| lexer.piece(Quoting::Quoted));
    }

    fn dollar(&mut self, quoting: Quoting) {
        if let [Unit::Value(_), ..] = self.rest {
            return self.script.push_str(r"\$");
        }
        self.script.push('$');
        if self.copy("((") {
            self.nested(Self::arithmetic);
        } else if self.copy("(") {
            self.nested(|lexer| lexer.commands(true));
        } else if self.copy("{") {
            self.nested(|lexer| lexer.parameter(quoting));
        } else {
            // `$$` is complete: its second `$` starts nothing.
            self.copy("$");
        }
    }

    /// What follows `((`, up to the matching `))`.
    fn arithmetic(&mut self) {
        let mut open = 2_usize;
        while open > 0 {
            if self.copy("(") {
                open += 1;
            } else if self.copy(")") {
                open -= 1;
            } else if self.rest.is_empty() {
                return self.unclosed();
            } else {
                self.piece(Quoting::Arithmetic);
            }
        }
    }

    /// What follows `${`, up to its closing brace.
    fn parameter(&mut self, outer: Quoting) {
        if !["@", "*", "#", "?", "-", "$", "!"].iter().any(|special| self.copy(special)) {
            self.copy_while(|character| character.is_ascii_alphanumeric() || character == '_');
        }
        let quoting = if outer == Quoting::Arithmetic {
            outer
        } else if ["#", "%", "/"].iter().any(|operator| self.copy(operator)) {
            // A pattern is not quoted by the quotes around the expansion.
            Quoting::Bare
        } else if [":-", ":=", ":?", ":+", "-", "=", "?", "+"].iter().any(|operator| self.copy(operator)) {
            outer
        } else {
            // An offset or a subscript, in the shells that have them.
            Quoting::Arithmetic
        };
        self.until("}", |lexer| {
            if quoting == Quoting::Quoted && lexer.is_at("\"") {
                lexer.next();
                lexer.nested(Self::double_quotes);
            } else {
                lexer.piece(quoting);
            }
        });
    }

    /// The shell removes one level of backslashes between backticks and then reads a script, so this does too.
    fn backticks(&mut self, outer: Quoting) {
        let mut inner = Vec::new();
        loop {
            match (self.next(), self.rest.first()) {
                (None, _) => return self.unclosed(),
                (Some(Character('`')), _) => break,
                (Some(Character('\\')), Some(Character('`' | '\\' | '$'))) => inner.extend(self.next()),
                (Some(Character('\\')), Some(Character('"'))) if outer != Quoting::Bare => inner.extend(self.next()),
                (Some(unit), _) => inner.push(unit),
            }
        }
        let inner = Lexer::over(&inner, self.depth, self.findings).finish(|lexer| lexer.commands(false));
        // `$(…)` needs no second level of backslashes. The inner script may start with `(` or end in a comment.
        let line_end = if inner.contains(['#', '\n']) { "\n" } else { "" };
        self.script.extend(["$( ", &inner, line_end, ")"]);
    }
}

/// The reserved words after which a command begins.
const OPENS_COMMAND: [&str; 9] = ["if", "then", "elif", "else", "while", "until", "do", "{", "!"];

fn ends_word(character: char) -> bool {
    matches!(character, ' ' | '\t' | '\n' | ';' | '&' | '|' | '(' | ')' | '<' | '>')
}
