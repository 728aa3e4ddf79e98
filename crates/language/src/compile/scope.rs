//! What a reference can see from where it stands.

use indexmap::IndexMap;
use serde_json::Value;

use super::outline::Directory;
use super::revise::{Revision, Revisions};
use super::shape::Shape;
use crate::grammar::{ROOTS, RUN_FIELDS, TRIGGER_FIELDS};
use crate::template::{Reference, Root};
use crate::wording::{closest, listed, quoted, suggestion};

pub(super) struct Scope<'a> {
    config: &'a Value,
    directory: Directory,
    revisions: Revisions,
    /// The index and the fields of each finished step, for each enclosing list of steps.
    frames: Vec<IndexMap<String, (usize, Shape<'a>)>>,
    /// The variable of the enclosing map.
    pub(super) element: Option<(String, Shape<'a>)>,
    /// The index of the step whose fields are being read.
    pub(super) current: usize,
}

impl<'a> Scope<'a> {
    pub(super) fn new(config: &'a Value, directory: Directory, revisions: Revisions) -> Self {
        Self { config, directory, revisions, frames: Vec::new(), element: None, current: 0 }
    }

    pub(super) fn enter(&mut self) {
        self.frames.push(IndexMap::new());
    }

    pub(super) fn leave(&mut self) {
        self.frames.pop();
    }

    pub(super) fn define(&mut self, name: &str, index: usize, fields: Shape<'a>) {
        if let Some(frame) = self.frames.last_mut() {
            frame.insert(name.to_owned(), (index, fields));
        }
    }

    pub(super) fn variable(&self) -> Option<&str> {
        self.element.as_ref().map(|(variable, _)| variable.as_str())
    }

    pub(super) fn revise_target(&self, gate: &str) -> Option<usize> {
        self.revisions.get(gate)?.target
    }

    /// What the dotted `path` refers to, or the message that says why it refers to nothing.
    pub(super) fn resolve(&self, path: &str) -> Result<(Reference, Shape<'a>), String> {
        let text = format!("{{{path}}}");
        let segments: Vec<&str> = path.split('.').collect();
        let (root, mut shape, rest) = self.start(&segments).map_err(|reason| format!("{} {reason}", quoted(&text)))?;
        for (position, segment) in segments.iter().enumerate().skip(segments.len() - rest.len()) {
            let owner = || quoted(&segments[..position].join("."));
            shape = shape.follow(segment).map_err(|reason| format!("{} {reason}", owner()))?;
        }
        Ok((Reference { root, path: rest.iter().map(|&segment| segment.to_owned()).collect(), text }, shape))
    }

    /// The root, its shape and the segments after it; or the rest of a sentence about the reference.
    fn start<'s>(&self, segments: &'s [&'s str]) -> Result<(Root, Shape<'a>, &'s [&'s str]), String> {
        match (segments, &self.element) {
            (["config", rest @ ..], _) if self.config.is_null() => Ok((Root::Config, Shape::Unknown, rest)),
            (["config", rest @ ..], _) => Ok((Root::Config, Shape::Constants(vec![self.config]), rest)),
            (["inputs", rest @ ..], _) => Ok((Root::Inputs, Shape::Unknown, rest)),
            (["trigger", rest @ ..], _) => {
                Ok((Root::Trigger, Shape::record(TRIGGER_FIELDS.map(|name| (name, Shape::Unknown))), rest))
            }
            (["run"], _) => Err(format!("names no field; choose from {}", listed(RUN_FIELDS))),
            (["run", rest @ ..], _) => Ok((Root::Run, Shape::record(RUN_FIELDS.map(|name| (name, Shape::Text))), rest)),
            (["steps"] | ["steps", _], _) => Err("names no field; write `{steps.NAME.FIELD}`".to_owned()),
            (["steps", name, rest @ ..], _) => {
                self.step(name, rest).map(|(index, shape)| (Root::Step(index), shape, rest))
            }
            ([root, rest @ ..], Some((variable, shape))) if root == variable => Ok((Root::Item, shape.clone(), rest)),
            (["key", rest @ ..], Some(_)) => Ok((Root::Key, Shape::Text, rest)),
            _ => Err(self.unknown_root(segments)),
        }
    }

    fn step(&self, name: &str, rest: &[&str]) -> Result<(usize, Shape<'a>), String> {
        if let Some(found) = self.frames.iter().rev().find_map(|frame| frame.get(name)) {
            return Ok(found.clone());
        }
        if let (["feedback"], Some(&Revision { gate, target })) = (rest, self.revisions.get(name))
            && target.is_none_or(|target| target == self.current)
        {
            return Ok((gate, Shape::Unknown));
        }
        let places = self.directory.get(name).map_or(&[][..], Vec::as_slice);
        let nearest = places.iter().min_by_key(|place| place.index.abs_diff(self.current));
        let reason = match nearest {
            None => {
                let visible = self.frames.iter().flat_map(IndexMap::keys).map(String::as_str);
                format!("but no step has that name; {}", suggestion(name, visible))
            }
            Some(place) if place.index > self.current && rest == ["feedback"] => {
                "which comes later; only the step that a gate names in `revise_to` can use its feedback early"
                    .to_owned()
            }
            Some(place) if place.index > self.current => "which comes later; move it before this step".to_owned(),
            Some(place)
                if place.index < self.current && place.in_map && (self.element.is_none() || place.switches == 0) =>
            {
                "which is inside a map; name the map and use its `outputs`".to_owned()
            }
            Some(place) if place.index < self.current && place.switches > 0 => {
                "which is in a case of a switch and may not have run; move this step into that case".to_owned()
            }
            Some(_) => "which has not finished here; a step can use only earlier steps".to_owned(),
        };
        Err(format!("refers to the step {}, {reason}", quoted(name)))
    }

    fn unknown_root(&self, segments: &[&str]) -> String {
        let (root, path) = (segments.first().copied().unwrap_or_default(), segments.join("."));
        let escape = format!("write {} to keep it as text", quoted(&format!("{{{{{path}}}}}")));
        let meant = match self.variable() {
            None if matches!(root, "item" | "key") => {
                return format!("stands outside any map; move the step into one, or {escape}");
            }
            Some(variable) if root == "item" => Some(quoted(variable)),
            _ if self.directory.contains_key(root) => Some(quoted(&format!("{{steps.{path}}}"))),
            _ if self.config.get(root).is_some() => Some(quoted(&format!("{{config.{path}}}"))),
            variable => closest(root, ROOTS.into_iter().chain(variable)).map(quoted),
        };
        let help = match meant {
            Some(meant) => format!("did you mean {meant}? If not, {escape}"),
            None => format!("start with one of {}, or {escape}", listed(ROOTS.into_iter().chain(self.variable()))),
        };
        format!("starts with the unknown name {}; {help}", quoted(root))
    }
}
