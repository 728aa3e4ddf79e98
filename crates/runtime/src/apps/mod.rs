//! Apps and their profiles. They are read when they are needed, so a folder that is dropped in works at once, and one
//! that is broken stops nothing else.

mod built_in;
mod profile;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use cairn_engine::authoring::Program;
use cairn_workspace::decode_text;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

pub(crate) use self::built_in::{DEFAULT_PROFILE, FOLDER_APP};
pub use self::profile::Profile;
pub(crate) use self::profile::{PROFILE_FILE, ProfileWorkflow, SCRIPT};
use crate::models::ModelChoice;
use crate::{Manifest, Result, RuntimeError, Settings};

/// The apps of the operator's folder, and the built-in ones that those do not replace. Its methods read files.
#[derive(Clone)]
pub struct Apps {
    folder: Option<Arc<Path>>,
    pub(crate) models: Arc<[String]>,
    python: Option<PathBuf>,
    programs: Arc<[Program]>,
}

/// One app.
#[derive(Debug, Clone, Serialize, ToSchema)]
pub struct App {
    /// Its name in URLs, which is its folder's.
    pub slug: String,
    /// What people call it.
    pub title: String,
    /// What it is for.
    pub description: Option<String>,
    /// The only tools that its profiles may have; none for no limit.
    pub tools: Option<Vec<String>>,
    /// None if it is built in.
    #[serde(skip)]
    folder: Option<PathBuf>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct AppFile {
    title: Option<String>,
    description: Option<String>,
    tools: Option<Vec<String>>,
}

/// An app or profile that cannot be used.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, ToSchema)]
pub struct Broken {
    /// Its folder's name.
    pub name: String,
    /// Why.
    pub error: String,
}

/// Every app.
#[derive(Debug, Clone, Default, Serialize, ToSchema)]
pub struct AppListing {
    /// Those that can be used, by slug.
    pub apps: Vec<App>,
    /// Those that cannot.
    pub broken: Vec<Broken>,
}

/// Every profile of an app.
#[derive(Debug, Clone, Default, Serialize, ToSchema)]
pub struct ProfileListing {
    /// Those that can be used, by name, with their workflows.
    pub profiles: Vec<ProfileSummary>,
    /// Those that cannot, and those with a workflow that does not compile.
    pub broken: Vec<Broken>,
}

/// A profile, as it is offered to people.
#[derive(Debug, Clone, Serialize, ToSchema)]
pub struct ProfileSummary {
    /// Its folder's name.
    pub name: String,
    /// What people call it.
    pub title: String,
    /// What it is for.
    pub description: Option<String>,
    /// Where people put their files.
    pub upload_dir: String,
    /// Its workflows.
    pub workflows: Vec<Manifest>,
}

impl Apps {
    /// The apps that these settings name.
    pub fn new(settings: &Settings) -> Self {
        Self {
            folder: settings.apps.as_deref().map(Arc::from),
            models: ModelChoice::of(settings).names().into(),
            python: settings.interpreter.clone(),
            programs: settings.programs.as_slice().into(),
        }
    }

    /// Every app in which an item can be made.
    pub fn list(&self) -> Result<AppListing> {
        let mut slugs = self.folder.as_deref().map(folders_in).transpose()?.unwrap_or_default();
        slugs.extend(built_in::slugs(&self.programs));
        slugs.sort();
        slugs.dedup();
        let mut listing = AppListing::default();
        for name in slugs {
            match self.app(&name) {
                Ok(app) if name != FOLDER_APP => listing.apps.push(app),
                Ok(_) => listing.broken.push(Broken { name, error: "this name is reserved; rename the folder".into() }),
                Err(error) => listing.broken.push(Broken { name, error: error.to_string() }),
            }
        }
        Ok(listing)
    }

    /// One app.
    pub fn app(&self, slug: &str) -> Result<App> {
        let Some(folder) = self.folder.as_deref().filter(|_| slug != FOLDER_APP).and_then(|apps| child(apps, slug))
        else {
            return built_in::app(slug, &self.programs)
                .ok_or_else(|| RuntimeError::NotFound(format!("there is no app `{slug}`")));
        };
        let file: AppFile = read_json(&folder, "app.json")
            .map_err(|problem| RuntimeError::Invalid(format!("the app `{slug}` is broken: {problem}")))?;
        Ok(App {
            slug: slug.to_owned(),
            title: file.title.unwrap_or_else(|| slug.to_owned()),
            description: file.description,
            tools: file.tools,
            folder: Some(folder),
        })
    }

    /// Every profile of an app.
    pub fn profiles(&self, slug: &str) -> Result<ProfileListing> {
        let app = self.app(slug)?;
        let mut listing = ProfileListing::default();
        for name in app.profile_names()? {
            let mut report = |error| listing.broken.push(Broken { name: name.clone(), error });
            match app.profile(&name, self) {
                Ok(profile) => {
                    let workflows = profile.manifests(&self.models);
                    workflows.iter().filter_map(|workflow| workflow.error.clone()).for_each(report);
                    let Profile { name, title, description, upload_dir, .. } = profile;
                    let upload_dir = upload_dir.to_string();
                    listing.profiles.push(ProfileSummary { name, title, description, upload_dir, workflows });
                }
                Err(error) => report(error.to_string()),
            }
        }
        Ok(listing)
    }

    /// One profile.
    pub fn profile(&self, slug: &str, name: &str) -> Result<Profile> {
        self.app(slug)?.profile(name, self)
    }
}

impl App {
    /// The names of its profiles, sorted.
    pub fn profile_names(&self) -> Result<Vec<String>> {
        match &self.folder {
            Some(folder) => child(folder, "profiles").map_or(Ok(Vec::new()), |profiles| folders_in(&profiles)),
            None => Ok(vec![DEFAULT_PROFILE.to_owned()]),
        }
    }

    fn profile(&self, name: &str, apps: &Apps) -> Result<Profile> {
        let slug = &self.slug;
        let found = match &self.folder {
            Some(folder) => child(&folder.join("profiles"), name).map(|folder| Profile::read(self, name, &folder)),
            None => (name == DEFAULT_PROFILE).then(|| built_in::profile(self, &apps.programs)),
        };
        found
            .ok_or_else(|| RuntimeError::NotFound(format!("the app `{slug}` has no profile `{name}`")))?
            .map(|profile| Profile { python: apps.python.clone(), ..profile })
            .map_err(|problem| RuntimeError::Invalid(format!("the profile `{slug}/{name}` is broken: {problem}")))
    }
}

/// The folder called `name` in `parent`. The name may come from a request, so it must be one plain component.
fn child(parent: &Path, name: &str) -> Option<PathBuf> {
    let is_plain = !name.is_empty() && !name.starts_with(['.', '_']) && !name.contains('/');
    Some(parent.join(name)).filter(|folder| is_plain && folder.is_dir())
}

fn folders_in(parent: &Path) -> Result<Vec<String>> {
    let entries = std::fs::read_dir(parent).map_err(RuntimeError::host(parent))?;
    let names = entries.filter_map(|entry| entry.ok()?.file_name().into_string().ok());
    let mut names: Vec<_> = names.filter(|name| child(parent, name).is_some()).collect();
    names.sort();
    Ok(names)
}

/// The text of a file that may be missing.
fn read_text(folder: &Path, name: &str) -> Result<Option<String>, String> {
    let unreadable = |cause: &dyn std::fmt::Display| format!("`{name}` cannot be read: {cause}");
    match std::fs::read(folder.join(name)) {
        Ok(bytes) => decode_text(&bytes).map(|text| Some(text.into_owned())).map_err(|error| unreadable(&error)),
        Err(error) if error.kind() == std::io::ErrorKind::NotFound => Ok(None),
        Err(error) => Err(unreadable(&error)),
    }
}

/// A file of settings, in the JSON that definitions are written in. A missing one is `{}`.
pub(crate) fn read_json<T: DeserializeOwned>(folder: &Path, name: &str) -> Result<T, String> {
    let text = read_text(folder, name)?.unwrap_or_else(|| "{}".to_owned());
    let value = cairn_language::parse_json(&text).map_err(|problem| format!("`{name}`: {problem}"))?;
    serde_json::from_value(value).map_err(|problem| format!("`{name}`: {problem}"))
}
