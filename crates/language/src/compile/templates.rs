//! Reading the values that may hold references.

use cairn_workspace::{Glob, WorkspacePath};
use serde_json::Value;

use super::Compiler;
use super::problems::Span;
use super::scan::{Token, near_misses, scan};
use super::shape::Shape;
use super::syntax::{Json, Node};
use crate::command::{CommandTemplate, Refusal, runs_as_code};
use crate::limits;
use crate::template::{Part, Template, ValueTemplate};
use crate::value::ValueType;
use crate::wording::{excerpt, quoted, shown};

/// A string of the definition, with its references resolved.
pub(super) struct Resolved<'a> {
    pub(super) template: Template,
    /// That of the value, if the string is a lone reference.
    pub(super) shape: Shape<'a>,
    /// Where each reference stands in the string.
    places: Vec<Span>,
}

impl<'a> Compiler<'a, '_> {
    pub(super) fn resolve(&mut self, node: &Node) -> Option<Resolved<'a>> {
        let text = self.problems.text(node)?;
        let mut resolved = Resolved { template: Template::default(), shape: Shape::Unknown, places: Vec::new() };
        for place in near_misses(text, self.scope.variable()) {
            let help = "a reference has only names and dots between its braces, as in `{inputs.rows.0.id}`";
            let problem =
                || format!("the brace at {} starts no reference and stays as text", quoted(&text[place.clone()]));
            self.problems.warn(|source| (node.span_of(source, &place), format!("{}; {help}", problem())));
        }
        let mut valid = true;
        for token in scan(text, self.scope.variable()) {
            match token {
                _ if self.problems.is_full() => return None,
                Token::Text(text) => resolved.template.parts.push(Part::Text(text.to_owned())),
                Token::Reference(path, place) => match self.scope.resolve(path) {
                    Ok((reference, shape)) => {
                        resolved.template.parts.push(Part::Reference(reference));
                        resolved.places.push(place);
                        resolved.shape = shape;
                    }
                    Err(message) => {
                        self.problems.error(&node.span_of(self.problems.source, &place), message);
                        valid = false;
                    }
                },
            }
        }
        if resolved.template.as_reference().is_none() {
            resolved.shape = Shape::Text;
        }
        valid.then_some(resolved)
    }

    /// A string whose value, if its type is known now, has one of `types`. `expected` says so in words.
    pub(super) fn typed(&mut self, node: &Node, types: &[ValueType], expected: &str) -> Option<Resolved<'a>> {
        let resolved = self.resolve(node)?;
        match (resolved.shape.value_type(), resolved.template.as_reference()) {
            (Some(found), Some(reference)) if !types.contains(&found) => {
                let (key, reference, found) = (quoted(&node.key), quoted(&reference.text), found.described());
                self.problems.refuse(&node.span, format!("{key} must be {expected}, but {reference} is {found}"))
            }
            (Some(found), None) if !types.contains(&found) => self.problems.mismatch(node, expected),
            _ => Some(resolved),
        }
    }

    pub(super) fn template(&mut self, node: &Node) -> Option<Template> {
        self.resolve(node).map(|resolved| resolved.template)
    }

    /// A template that says something.
    pub(super) fn prose(&mut self, node: &Node) -> Option<Template> {
        if node.as_text().is_some_and(|text| text.trim().is_empty()) {
            return self.problems.refuse(&node.span, format!("{} is empty; fill it in", quoted(&node.key)));
        }
        self.template(node)
    }

    pub(super) fn value(&mut self, node: &Node) -> Option<ValueTemplate> {
        Some(match &node.json {
            Json::Scalar(value) => ValueTemplate::Constant(value.clone()),
            Json::Text(_) => ValueTemplate::Text(self.template(node)?),
            Json::List(elements) => {
                ValueTemplate::List(elements.iter().filter_map(|inner| self.value(inner)).collect())
            }
            Json::Object(members) => ValueTemplate::Object(
                members
                    .iter()
                    .filter_map(|member| Some((member.key().to_owned(), self.value(&member.value)?)))
                    .collect(),
            ),
        })
    }

    /// A list read by `read`. A single string is a list of one.
    pub(super) fn each<T>(&mut self, node: Option<&Node>, read: impl Fn(&mut Self, &Node) -> Option<T>) -> Vec<T> {
        let elements = node.and_then(|node| match node.json {
            Json::Text(_) => Some(std::slice::from_ref(node)),
            _ => self.problems.list(node),
        });
        elements.unwrap_or_default().iter().filter_map(|element| read(self, element)).collect()
    }

    /// The path of one file.
    pub(super) fn path(&mut self, node: &Node) -> Option<Template> {
        let template = self.typed(node, &[ValueType::Str, ValueType::Int], "a path")?.template;
        self.sample_path(node, &template).map(|_| template)
    }

    /// A path, or a lone reference to a list of them.
    pub(super) fn paths(&mut self, node: &Node) -> Option<Template> {
        let template = self.typed(node, &[ValueType::Str, ValueType::Int, ValueType::List], "a path")?.template;
        self.sample_path(node, &template).map(|_| template)
    }

    /// The path of a file that a step will write.
    pub(super) fn writable_path(&mut self, node: &Node) -> Option<Template> {
        let template = self.path(node)?;
        if self.sample_path(node, &template)?.is_reserved() {
            let (key, path) = (quoted(&node.key), quoted(&template.to_string()));
            return self
                .problems
                .refuse(&node.span, format!("{key} is {path}, where no step may write; choose another folder"));
        }
        Some(template)
    }

    pub(super) fn glob(&mut self, node: &Node) -> Option<Template> {
        let template = self.template(node)?;
        self.check_glob(node, template)
    }

    pub(super) fn check_glob(&mut self, node: &Node, template: Template) -> Option<Template> {
        match Glob::new(&sample(&template)) {
            Ok(_) => Some(template),
            Err(error) => self.unusable(node, &template, &error),
        }
    }

    fn sample_path(&mut self, node: &Node, template: &Template) -> Option<WorkspacePath> {
        match WorkspacePath::new(&sample(template)) {
            Ok(path) => Some(path),
            Err(error) => self.unusable(node, template, &error),
        }
    }

    fn unusable<T>(&mut self, node: &Node, template: &Template, error: &dyn std::error::Error) -> Option<T> {
        let cause = error.to_string().replace(&sample(template), &excerpt(&template.to_string()));
        self.problems.refuse(&node.span, format!("{} is not usable: {cause}", quoted(&node.key)))
    }

    pub(super) fn command(&mut self, node: &Node) -> Option<CommandTemplate> {
        match &node.json {
            Json::Text(text) if text.contains('\0') => self.nul(node),
            Json::Text(text) if !text.trim().is_empty() => self.script(node, text),
            Json::List(arguments) if !arguments.is_empty() => Some(self.argv(arguments)),
            _ => self.problems.mismatch(node, "a shell script, or a list of a program and its arguments"),
        }
    }

    fn script(&mut self, node: &Node, text: &str) -> Option<CommandTemplate> {
        let Resolved { template, places, .. } = self.resolve(node)?;
        self.warn_of_shell_variable(node, text);
        let refusals = match CommandTemplate::shell(template) {
            Ok((command, evaluated)) => {
                evaluated
                    .iter()
                    .filter_map(|&position| places.get(position))
                    .for_each(|place| self.warn_of_code(node, place));
                return Some(command);
            }
            Err(refusals) => refusals,
        };
        for Refusal { reference, problem, help } in refusals.into_iter().take(limits::PROBLEMS) {
            let (span, subject) = match reference.and_then(|position| places.get(position)) {
                Some(place) => (node.span_of(self.problems.source, place), quoted(&text[place.clone()])),
                None => (node.span.clone(), "the command".to_owned()),
            };
            self.problems.error(&span, format!("{subject} {problem}; {help}"));
        }
        None
    }

    fn argv(&mut self, nodes: &[Node]) -> CommandTemplate {
        let mut words = Vec::new();
        let mut arguments = Vec::new();
        for node in nodes {
            let argument = match &node.json {
                Json::Scalar(number @ Value::Number(_)) => Some(Template { parts: vec![Part::Text(shown(number))] }),
                Json::Text(text) if text.contains('\0') => self.nul(node),
                _ => self.resolve(node).map(|Resolved { template, places, .. }| {
                    places.iter().filter(|_| runs_as_code(&words)).for_each(|place| self.warn_of_code(node, place));
                    template
                }),
            };
            words.push(node.as_text().unwrap_or_default().to_owned());
            arguments.extend(argument);
        }
        CommandTemplate::argv(arguments)
    }

    fn nul<T>(&mut self, node: &Node) -> Option<T> {
        self.problems.refuse(&node.span, "a command cannot hold a NUL character; remove it")
    }

    fn warn_of_code(&mut self, node: &Node, place: &Span) {
        self.problems.warn(|source| {
            let reference = quoted(&node.as_text().unwrap_or_default()[place.clone()]);
            let help = "pass it as an argument after the code, as in `sh -c 'cat \"$1\"' sh {…}`";
            (node.span_of(source, place), format!("{reference} is part of code that a program will run; {help}"))
        });
    }

    /// `${item}` in a map's command is nearly always a slip for `{item}`, and would quietly be empty.
    fn warn_of_shell_variable(&mut self, node: &Node, script: &str) {
        let Some(variable) = self.scope.variable() else { return };
        let expansion = format!("${{{variable}}}");
        let assigned = [format!("{variable}="), format!("for {variable} "), "read ".to_owned()];
        if let Some(start) = script.find(&expansion).filter(|_| !assigned.iter().any(|text| script.contains(text))) {
            let message = format!("`{expansion}` is a shell variable, not the element; remove the `$`");
            self.problems.warn(|source| (node.span_of(source, &(start..start + expansion.len())), message));
        }
    }
}

/// The template with a harmless name for each value: what is wrong with it is wrong whatever the values are.
fn sample(template: &Template) -> String {
    let Ok(text) = template.render(|_| Ok::<_, std::convert::Infallible>("x".into()));
    text
}
