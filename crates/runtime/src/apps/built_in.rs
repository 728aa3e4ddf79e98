//! The apps that need no folder.

use super::profile::ProfileFile;
use super::{App, Profile, ProfileWorkflow};

/// The app of users' own folders. It has no workflows and no ceilings, and no item can be made in it by name.
pub(crate) const FOLDER_APP: &str = "local";
pub(crate) const DEFAULT_PROFILE: &str = "default";

/// The slug, title and one workflow of each.
const EXAMPLES: [(&str, &str, &str); 2] = [
    ("intake", "Intake", include_str!("../../../../examples/intake/workflow.json")),
    ("weekly-report", "Weekly report", include_str!("../../../../examples/weekly-report/workflow.json")),
];

/// Those among which the intake workflow chooses.
const INTAKE_COLLECTIONS: [&str; 4] = ["finance", "legal", "engineering", "people"];

pub(super) fn slugs() -> impl Iterator<Item = String> {
    EXAMPLES.iter().map(|(slug, ..)| (*slug).to_owned())
}

pub(super) fn app(slug: &str) -> Option<App> {
    let example = EXAMPLES.iter().find(|example| example.0 == slug).map(|example| example.1);
    let title = example.or((slug == FOLDER_APP).then_some("Folders"))?;
    Some(App { slug: slug.to_owned(), title: title.to_owned(), description: None, tools: None, folder: None })
}

pub(super) fn profile(app: &App) -> Result<Profile, String> {
    let mut profile = Profile::new(app, DEFAULT_PROFILE, ProfileFile::default())?;
    let example = EXAMPLES.iter().filter(|example| example.0 == app.slug);
    profile.workflows.extend(example.map(|(slug, _, text)| ((*slug).to_owned(), ProfileWorkflow::BuiltIn(text))));
    if app.slug == "intake" {
        profile.collections = INTAKE_COLLECTIONS.map(str::to_owned).into();
    }
    Ok(profile)
}
