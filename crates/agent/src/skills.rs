//! Skills: instructions that the system prompt only lists, and that a model loads when it needs them.

use std::collections::BTreeMap;
use std::fmt::{self, Write};
use std::sync::Arc;

use async_trait::async_trait;
use cairn_engine::StepContext;
use cairn_language::catalog;
use cairn_model::ToolDefinition;
use cairn_workspace::{ChildKind, FileError, PathError, Workspace, WorkspacePath, decode_text};
use serde_json::Value;
use yaml_rust2::YamlLoader;

use crate::{AssistantSettings, Tool, ToolError, ToolOutput, definition};

const FOLDER: &str = ".skill";
const MAIN_FILE: &str = "SKILL.md";
const MAX_FILE_BYTES: u64 = 1 << 20;

/// Why a profile's skill cannot be read.
#[derive(Debug, thiserror::Error)]
pub enum SkillError {
    /// Its file or folder cannot be opened.
    #[error("in the profile, {0}")]
    File(#[from] FileError),
    /// A path leads out of its folder.
    #[error(transparent)]
    Path(#[from] PathError),
    /// What its file holds is of no use.
    #[error("the profile's `{path}` cannot be used: {cause}")]
    Content {
        /// The file.
        path: WorkspacePath,
        /// What is wrong with it.
        cause: String,
    },
}

/// The skills that an assistant can load, by name.
#[derive(Clone, Default)]
pub struct Skills(BTreeMap<String, Skill>);

#[derive(Clone)]
struct Skill {
    description: String,
    source: Source,
}

#[derive(Clone)]
enum Source {
    Profile(Arc<Workspace>, WorkspacePath),
    BuiltIn(Arc<dyn Fn() -> String + Send + Sync>),
}

impl Skills {
    /// Those in the `.skill/` folder of a profile. A folder without a `SKILL.md` is no skill.
    pub fn of_profile(profile: &Arc<Workspace>) -> Result<Self, SkillError> {
        let children = match profile.list(&WorkspacePath::new(FOLDER)?) {
            Err(error) if error.is_missing() => Vec::new(),
            listed => listed?,
        };
        let mut skills = BTreeMap::new();
        for folder in children.into_iter().filter(|child| child.kind != ChildKind::File).map(|child| child.path) {
            let path = folder.join(MAIN_FILE)?;
            if profile.is_file(&path) {
                let description =
                    describe(&read_text(profile, &path)?).map_err(|cause| SkillError::Content { path, cause })?;
                let name = folder.name().to_owned();
                skills.insert(name, Skill { description, source: Source::Profile(profile.clone(), folder) });
            }
        }
        Ok(Self(skills))
    }

    /// Adds a skill whose text is made when it is loaded, unless the profile has one of that name.
    pub(crate) fn add(&mut self, name: &str, description: &str, text: impl Fn() -> String + Send + Sync + 'static) {
        let skill = Skill { description: description.to_owned(), source: Source::BuiltIn(Arc::new(text)) };
        self.0.entry(name.to_owned()).or_insert(skill);
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Lists them in the system prompt and adds `load_skill`. The ceiling need not name that tool: it reads only what
    /// the profile's author put there to be read.
    pub fn equip(self, settings: &mut AssistantSettings) {
        if self.is_empty() {
            return;
        }
        let declared = catalog::tool("load_skill").expect("it is in the catalog");
        let mut listing = "When one of these skills fits the task and you have `load_skill`, load it first:".to_owned();
        for (name, skill) in &self.0 {
            let _ = write!(listing, "\n- {name}: {}", skill.description);
        }
        settings.instruct(&listing);
        settings.grant(Arc::new(LoadSkill { skills: self, declared, definition: definition(declared) }));
    }
}

impl fmt::Debug for Skills {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_set().entries(self.0.keys()).finish()
    }
}

fn read_text(profile: &Workspace, path: &WorkspacePath) -> Result<String, SkillError> {
    let unusable = |cause: String| SkillError::Content { path: path.clone(), cause };
    if profile.open_file(path)?.1.len() > MAX_FILE_BYTES {
        return Err(unusable("it is over the limit of 1 MiB for a skill's file; split it".to_owned()));
    }
    Ok(decode_text(&profile.read(path)?).map_err(|error| unusable(error.to_string()))?.into())
}

/// The `description` of the front matter, or else the first line of the text.
fn describe(text: &str) -> Result<String, String> {
    let is_fence = |line: &&str| line.trim_end() == "---";
    let mut lines = text.lines().skip_while(|line| line.trim().is_empty()).peekable();
    let mut stated = None;
    if lines.next_if(is_fence).is_some() {
        let front_matter = lines.by_ref().take_while(|line| !is_fence(line)).collect::<Vec<_>>().join("\n");
        let documents = YamlLoader::load_from_str(&front_matter).map_err(|error| {
            format!("its front matter is not valid YAML ({error}); put a description that holds `: ` in quotes")
        })?;
        stated = documents.first().and_then(|fields| fields["description"].as_str()).map(str::to_owned);
    }
    let first_line = || lines.map(|line| line.trim_start_matches('#')).find(|line| !line.trim().is_empty());
    let description = stated.as_deref().or_else(first_line).ok_or("it has neither a description nor any text")?;
    Ok(description.split_whitespace().collect::<Vec<_>>().join(" "))
}

struct LoadSkill {
    skills: Skills,
    declared: &'static catalog::Tool,
    definition: ToolDefinition,
}

#[async_trait]
impl Tool for LoadSkill {
    fn definition(&self) -> &ToolDefinition {
        &self.definition
    }

    fn is_read_only(&self) -> bool {
        true
    }

    async fn call(&self, arguments: Value, context: &StepContext) -> Result<ToolOutput, ToolError> {
        let arguments = self.declared.validate(&arguments)?;
        let text = |name| arguments.get(name).and_then(Value::as_str);
        let name = text("name").unwrap_or_default();
        let Some(skill) = self.skills.0.get(name) else {
            let names: Vec<_> = self.skills.0.keys().map(String::as_str).collect();
            return Err(ToolError::ForModel(format!("there is no skill `{name}`; choose from: {}", names.join(", "))));
        };
        match &skill.source {
            Source::BuiltIn(text) => Ok(text().into()),
            Source::Profile(profile, folder) => {
                let path = folder.join(WorkspacePath::new(text("file").unwrap_or(MAIN_FILE))?.as_str())?;
                let real = profile.resolve(&path)?;
                [&path, &real].into_iter().for_each(|path| context.trace().note_profile_read(path));
                Ok(read_text(profile, &real).map_err(|error| ToolError::ForModel(error.to_string()))?.into())
            }
        }
    }
}
