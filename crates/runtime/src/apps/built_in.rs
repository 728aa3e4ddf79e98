//! The apps that need no folder: the examples, and one for each function that the program registered.

use cairn_engine::authoring::Program;

use super::profile::ProfileFile;
use super::{App, Profile, ProfileWorkflow};

/// The app of users' own folders. It has the registered workflows and no ceilings, and no item can be made in it by name.
pub(crate) const FOLDER_APP: &str = "local";
pub(crate) const DEFAULT_PROFILE: &str = "default";

/// The slug, title and one workflow of each.
const EXAMPLES: [(&str, &str, &str); 2] = [
    ("intake", "Intake", include_str!("../../../../examples/intake/workflow.json")),
    ("weekly-report", "Weekly report", include_str!("../../../../examples/weekly-report/workflow.json")),
];

/// Those among which the intake workflow chooses.
const INTAKE_COLLECTIONS: [&str; 4] = ["finance", "legal", "engineering", "people"];

pub(super) fn slugs(programs: &[Program]) -> impl Iterator<Item = String> {
    EXAMPLES.iter().map(|(slug, ..)| *slug).chain(programs.iter().map(Program::id)).map(str::to_owned)
}

pub(super) fn app(slug: &str, programs: &[Program]) -> Option<App> {
    let example = EXAMPLES.iter().find(|example| example.0 == slug).map(|example| example.1);
    let registered = programs.iter().find(|program| program.id() == slug);
    let registered = registered.map(|program| program.manifest().title.as_deref().unwrap_or(slug));
    let title = registered.or(example).or((slug == FOLDER_APP).then_some("Folders"))?;
    Some(App { slug: slug.to_owned(), title: title.to_owned(), description: None, tools: None, folder: None })
}

pub(super) fn profile(app: &App, programs: &[Program]) -> Result<Profile, String> {
    let mut profile = Profile::new(app, DEFAULT_PROFILE, ProfileFile::default())?;
    let example = EXAMPLES.iter().filter(|example| example.0 == app.slug);
    profile.workflows.extend(example.map(|(slug, _, text)| ((*slug).to_owned(), ProfileWorkflow::BuiltIn(text))));
    if app.slug == "intake" {
        profile.collections = INTAKE_COLLECTIONS.map(str::to_owned).into();
    }
    for program in programs.iter().filter(|program| [program.id(), FOLDER_APP].contains(&&*app.slug)) {
        profile.workflows.insert(program.id().to_owned(), ProfileWorkflow::Program(program.clone()));
    }
    Ok(profile)
}
