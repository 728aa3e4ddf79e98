//! A profile: one whole way of behaving, made of a prompt, ceilings, seed files and workflows.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use cairn_agent::Skills;
use cairn_engine::authoring::Program;
use cairn_language::Environment;
use cairn_mcp::Declarations;
use cairn_workspace::{ChildKind, Workspace, WorkspacePath};
use serde::Deserialize;
use serde_json::Value;

use super::{App, child, folders_in, read_json, read_text};
use crate::{Result, RuntimeError};

/// The id, and so the journal, of a workflow that lies in the profile's own folder.
const ROOT_WORKFLOW: &str = "_default";
pub(crate) const PROFILE_FILE: &str = "_profile.json";
pub(crate) const SCRIPT: &str = "run.py";
const SEED_SUFFIX: &str = ".tpl";

/// A profile, as it was when it was read.
#[derive(Debug, Clone)]
pub struct Profile {
    /// Its folder's name.
    pub name: String,
    /// What people call it.
    pub title: String,
    /// What it is for.
    pub description: Option<String>,
    /// The only tools that an agent may have; none for no limit.
    pub tools: Option<Vec<String>>,
    /// The only capabilities that a workflow may call; none for no limit.
    pub capabilities: Option<Vec<String>>,
    /// The collections that its workflows file into. Making an item makes those that do not exist.
    pub collections: Vec<String>,
    /// Where people put their files.
    pub upload_dir: WorkspacePath,
    /// The file that holds a run's inputs.
    pub input_file: WorkspacePath,
    /// What every conversation starts with.
    pub system_prompt: String,
    /// Where it is; none if it is built in.
    pub folder: Option<PathBuf>,
    pub(crate) skills: Skills,
    pub(crate) packages: Declarations,
    /// The operator's interpreter for its scripts.
    pub(crate) python: Option<PathBuf>,
    pub(crate) workflows: BTreeMap<String, ProfileWorkflow>,
}

#[derive(Debug, Clone)]
pub(crate) enum ProfileWorkflow {
    BuiltIn(&'static str),
    Definition(PathBuf),
    Script(PathBuf),
    Program(Program),
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct ProfileFile {
    title: Option<String>,
    description: Option<String>,
    tools: Option<Vec<String>>,
    capabilities: Option<Vec<String>>,
    packages: Declarations,
    collections: Vec<String>,
    upload_dir: Option<String>,
    input_json: Option<String>,
    workflow: serde_json::Map<String, Value>,
}

impl Profile {
    pub(super) fn new(app: &App, name: &str, file: ProfileFile) -> Result<Self, String> {
        let everything = Environment::new("");
        let existing: Vec<_> = everything.tools.iter().cloned().chain(file.packages.tool_names()).collect();
        // The app's ceiling may name the packages of its other profiles.
        let built_in = app.tools.iter().flatten().filter(|name| !name.contains("__"));
        within("tool", Some(&Vec::from_iter(built_in.cloned())), &existing, "Cairn has")?;
        within("tool", file.tools.as_deref(), app.tools.as_ref().unwrap_or(&existing), "the app allows")?;
        within("tool", file.tools.as_deref(), &existing, "the profile's packages have")?;
        within("capability", file.capabilities.as_deref(), &everything.capabilities, "Cairn has")?;
        let upload_dir = WorkspacePath::folder(file.upload_dir.as_deref().unwrap_or("uploads"))
            .map_err(|error| format!("`upload_dir`: {error}"))?;
        let pinned = file.workflow.get("input_json").and_then(Value::as_str).or(file.input_json.as_deref());
        let input_file = pinned
            .map_or_else(|| upload_dir.join("input.json"), WorkspacePath::new)
            .map_err(|error| format!("`input_json`: {error}"))?;
        Ok(Self {
            name: name.to_owned(),
            title: file.title.unwrap_or_else(|| name.to_owned()),
            description: file.description,
            tools: file.tools.or_else(|| app.tools.clone()),
            capabilities: file.capabilities,
            collections: file.collections,
            upload_dir,
            input_file,
            system_prompt: String::new(),
            folder: None,
            skills: Skills::default(),
            packages: file.packages,
            python: None,
            workflows: BTreeMap::new(),
        })
    }

    pub(super) fn read(app: &App, name: &str, folder: &Path) -> Result<Self, String> {
        let mut profile = Self::new(app, name, read_json(folder, PROFILE_FILE)?)?;
        // The prompt is part of every step's hash, which an editor's line endings must not change.
        profile.system_prompt = read_text(folder, "_prompt.md")?.unwrap_or_default().replace("\r\n", "\n");
        profile.workflows.extend(workflow_in(folder)?.map(|workflow| (ROOT_WORKFLOW.to_owned(), workflow)));
        if let Some(workflows) = child(folder, "workflows") {
            for id in folders_in(&workflows).map_err(|error| error.to_string())? {
                profile.workflows.extend(workflow_in(&workflows.join(&id))?.map(|workflow| (id, workflow)));
            }
        }
        let files = Workspace::open(folder).map_err(|error| error.to_string())?;
        profile.skills = Skills::of_profile(&Arc::new(files)).map_err(|error| error.to_string())?;
        profile.folder = Some(folder.to_owned());
        Ok(profile)
    }

    /// The ceilings that a definition run under this profile is compiled against.
    pub fn environment(&self, default_id: &str, models: &[String], trusted: bool) -> Environment {
        let everything = Environment::new(default_id);
        let is_for_steps = |name: &String| match name.as_str() {
            "save_workflow" => false,
            "load_skill" => !self.skills.is_empty(),
            _ => self.tools.as_ref().is_none_or(|ceiling| ceiling.contains(name)),
        };
        Environment {
            tools: everything.tools.into_iter().chain(self.packages.tool_names()).filter(is_for_steps).collect(),
            capabilities: self.capabilities.clone().unwrap_or(everything.capabilities),
            models: models.to_vec(),
            trusted,
            default_id: everything.default_id,
        }
    }

    /// Its own files, if it has any.
    pub(crate) fn files(&self) -> Result<Option<Workspace>> {
        self.folder.as_deref().map(|folder| Workspace::open(folder).map_err(RuntimeError::host(folder))).transpose()
    }

    /// Gives a new workspace its upload folder and the seed files.
    pub(crate) fn seed(&self, workspace: &Workspace) -> Result<()> {
        if !self.upload_dir.is_root() {
            workspace.create_folder(&self.upload_dir)?;
        }
        let Some(files) = self.files()? else { return Ok(()) };
        for seed in files.walk(&WorkspacePath::root())?.iter().filter(|child| child.kind != ChildKind::Folder) {
            if let Some(target) =
                seed.path.as_str().strip_suffix(SEED_SUFFIX).filter(|_| seed.path.name() != SEED_SUFFIX)
            {
                workspace.write_from(&WorkspacePath::new(target)?, files.open_file(&seed.path)?.0)?;
            }
        }
        Ok(())
    }
}

fn workflow_in(folder: &Path) -> Result<Option<ProfileWorkflow>, String> {
    match ["workflow.json", SCRIPT].map(|name| Some(folder.join(name)).filter(|file| file.is_file())) {
        [Some(_), Some(_)] => {
            let name = folder.file_name().unwrap_or_default().display();
            Err(format!("`{name}` holds both `workflow.json` and `{SCRIPT}`; move one to `workflows/ID/`"))
        }
        [definition, script] => Ok(definition.map(ProfileWorkflow::Definition).or(script.map(ProfileWorkflow::Script))),
    }
}

fn within(kind: &str, names: Option<&[String]>, ceiling: &[String], whose: &str) -> Result<(), String> {
    match names.into_iter().flatten().find(|name| !ceiling.contains(name)) {
        Some(name) => Err(format!("`{name}` is not a {kind} that {whose}; choose from {}", ceiling.join(", "))),
        None => Ok(()),
    }
}
