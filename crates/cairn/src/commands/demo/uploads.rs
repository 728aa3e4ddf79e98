//! Bringing documents into the demo's folder without losing anything that a person did there.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use cairn_workspace::{Fingerprint, Glob, Workspace, WorkspacePath};
use include_dir::{Dir, include_dir};
use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};
use crate::terminal::tell_note;

static SAMPLES: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/../../examples/intake/uploads");

const UPLOADS: &str = "uploads";
/// A run reads this as its inputs, so no document may take its place.
const INPUT_FILE: &str = "uploads/input.json";
const RECORD: &str = ".copied.json";

/// Writes the sample documents, unless there are uploads already.
pub fn add_samples(demo: &Workspace) -> Result<()> {
    let uploads = WorkspacePath::new(UPLOADS)?;
    if demo.metadata(&uploads).is_none() {
        for sample in SAMPLES.files() {
            demo.write(&uploads.join(&sample.path().to_string_lossy())?, sample.contents())?;
        }
    }
    Ok(())
}

/// Copies files, and the files in folders. One that was copied before follows its original, unless it was edited.
pub fn add(demo: &Workspace, originals: &[PathBuf]) -> Result<()> {
    let record = WorkspacePath::new(RECORD)?;
    // Without the record, every upload that differs from its original counts as edited.
    let copied = demo.read(&record).ok().and_then(|bytes| serde_json::from_slice(&bytes).ok());
    let mut copier = Copier::new(demo, copied.unwrap_or_default())?;
    let outcome = originals.iter().try_for_each(|original| copier.add(original));
    let json = serde_json::to_vec(&copier.copied).map_err(Error::failed)?;
    demo.write(&record, &json)?;
    outcome
}

/// Where an original went, and what it held then.
#[derive(Serialize, Deserialize)]
struct Copied {
    upload: WorkspacePath,
    content: Option<Fingerprint>,
}

struct Copier<'a> {
    demo: &'a Workspace,
    /// By the original's absolute path.
    copied: BTreeMap<String, Copied>,
    taken: BTreeSet<WorkspacePath>,
    every_file: Glob,
}

impl<'a> Copier<'a> {
    fn new(demo: &'a Workspace, copied: BTreeMap<String, Copied>) -> Result<Self> {
        let taken = copied.values().map(|copy| copy.upload.clone()).chain([WorkspacePath::new(INPUT_FILE)?]).collect();
        Ok(Self { demo, copied, taken, every_file: Glob::new("**/*").map_err(Error::failed)? })
    }

    fn add(&mut self, given: &Path) -> Result<()> {
        let original = given.canonicalize().map_err(|cause| Error::at(given, cause))?;
        let name = original.file_name().unwrap_or_default().to_string_lossy();
        let open = |folder: &Path| Workspace::open(folder).map_err(|cause| Error::at(given, cause));
        if original.is_dir() {
            let (source, target) = (open(&original)?, format!("{UPLOADS}/{}", name.trim_start_matches('.')));
            let files = self.every_file.find(&source)?;
            if files.is_empty() {
                return Err(Error::usage(format!("`{}` holds no files", given.display())));
            }
            return files.iter().try_for_each(|file| self.copy(&source, file, &target));
        }
        let file = WorkspacePath::new(&name)?;
        if !self.every_file.matches(&file) {
            tell_note(&format!("`{}` is left out, because it is a hidden or temporary file", given.display()));
            return Ok(());
        }
        self.copy(&open(original.parent().unwrap_or(&original))?, &file, UPLOADS)
    }

    fn copy(&mut self, source: &Workspace, file: &WorkspacePath, folder: &str) -> Result<()> {
        let original = source.root().join(file.as_str());
        if original.starts_with(self.demo.root()) {
            return Ok(());
        }
        let (origin, content) = (original.to_string_lossy().into_owned(), source.state(file)?.content());
        let (upload, before) = match self.copied.get(&origin) {
            Some(earlier) => (earlier.upload.clone(), earlier.content),
            None => (self.free_name(&WorkspacePath::new(&format!("{folder}/{file}"))?, content)?, None),
        };
        let present = self.demo.state(&upload)?.content();
        if present != content {
            if present.is_some() && present != before {
                tell_note(&format!("`{upload}` was edited, so it is kept; delete it to copy `{origin}` again"));
                return Ok(());
            }
            self.demo.write_from(&upload, source.open_file(file)?.0)?;
        }
        self.taken.insert(upload.clone());
        self.copied.insert(origin, Copied { upload, content });
        Ok(())
    }

    /// `wanted`, or the same name in a numbered folder if another document has it.
    fn free_name(&self, wanted: &WorkspacePath, content: Option<Fingerprint>) -> Result<WorkspacePath> {
        let (mut candidate, mut number) = (wanted.clone(), 1);
        while self.taken.contains(&candidate)
            || (self.demo.metadata(&candidate).is_some() && self.demo.state(&candidate)?.content() != content)
        {
            number += 1;
            candidate = WorkspacePath::new(&wanted.as_str().replacen('/', &format!("/{number}/"), 1))?;
        }
        Ok(candidate)
    }
}
