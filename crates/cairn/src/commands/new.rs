//! `cairn new`.

use cairn_language::{Environment, compile};
use cairn_runtime::{TemplateError, Templates};
use cairn_workspace::WorkspacePath;
use clap::{Args, ValueEnum};
use serde_json::json;

use crate::context::Context;
use crate::error::{Error, Exit, Result};
use crate::terminal::table::table;
use crate::terminal::text;

#[derive(Args)]
pub struct Arguments {
    /// The workflow's id; leave everything out to list the recipes and templates
    name: Option<String>,
    /// The skeleton to start from; by default the one called NAME, or else minimal
    #[arg(long)]
    recipe: Option<Recipe>,
    /// Copy a complete workflow instead, under its own name
    #[arg(long, value_name = "NAME", conflicts_with_all = ["name", "recipe"])]
    template: Option<String>,
    /// Write the recipe in Python, as NAME/run.py
    #[arg(long, conflicts_with = "template")]
    python: bool,
    /// Replace a workflow of the same name
    #[arg(long)]
    force: bool,
}

#[derive(Clone, Copy, ValueEnum)]
enum Recipe {
    /// One model turn that leaves a file
    Minimal,
    /// A draft, a review, and a step that runs once it is approved
    ReviewCommit,
    /// The same step for every upload
    Batch,
}

impl Recipe {
    /// As a definition, and in Python.
    fn sources(self) -> [&'static str; 2] {
        match self {
            Self::Minimal => [include_str!("../../recipes/minimal.json"), include_str!("../../recipes/minimal.py")],
            Self::ReviewCommit => {
                [include_str!("../../recipes/review-commit.json"), include_str!("../../recipes/review-commit.py")]
            }
            Self::Batch => [include_str!("../../recipes/batch.json"), include_str!("../../recipes/batch.py")],
        }
    }

    /// Its name and what it is.
    fn described(&self) -> (String, String) {
        let value = self.to_possible_value().unwrap_or_default();
        (value.get_name().to_owned(), value.get_help().map(ToString::to_string).unwrap_or_default())
    }
}

pub fn execute(arguments: Arguments, context: &Context) -> Result<Exit> {
    let Arguments { name, recipe, template, python, force } = arguments;
    let recipe = recipe.or((python && name.is_none()).then_some(Recipe::Minimal));
    let (path, id, hint) = match (template, name.or_else(|| Some(recipe?.described().0))) {
        (Some(name), _) => {
            let (templates, environment) = templates(context)?;
            let (path, template) = templates.copy(&name, &context.workspace()?, &environment, force)?;
            (path, name, template.hint)
        }
        (None, Some(name)) => {
            let recipe = recipe.or_else(|| Recipe::from_str(&name, false).ok()).unwrap_or(Recipe::Minimal);
            from_recipe(name, recipe, python, force, context)?
        }
        (None, None) => return list(context),
    };
    context.answer(&json!({"id": id, "path": path, "hint": hint}), || {
        let hint = hint.iter().map(|hint| format!(" {}", text::line(hint))).collect::<String>();
        let run = context.command(&format!("run {}", text::shell_word(if python { path.as_str() } else { &id })));
        format!("Made {}.{hint} Run it with\n  {run}", text::line(path.as_str()))
    })
}

/// The templates, and the ceilings of a folder.
pub fn templates(context: &Context) -> Result<(Templates, Environment)> {
    Ok((Templates::load(context.settings()?.templates.as_deref())?, context.apps()?.folder_environment()?))
}

fn from_recipe(
    id: String,
    recipe: Recipe,
    python: bool,
    force: bool,
    context: &Context,
) -> Result<(WorkspacePath, String, Option<String>)> {
    let [definition, script] = recipe.sources();
    let source = definition.replacen("{\n", &format!("{{\n  \"id\": {},\n", json!(id)), 1);
    let refused = |problems: Vec<cairn_language::Diagnostic>| {
        Error::usage(problems.iter().map(|problem| &*problem.message).collect::<String>())
    };
    let plan = compile(&source, &Environment::new(&id)).map_err(refused)?.plan;
    let files = if python {
        let manifest = format!("{:#}\n", json!({"title": id, "phases": plan.phases, "config": {}}));
        vec![(format!("{id}/run.py"), script.to_owned()), (format!("{id}/run.manifest.json"), manifest)]
    } else {
        vec![(format!("{}/{id}.json", WorkspacePath::DEFINITIONS), source)]
    };
    let workspace = context.workspace()?;
    let paths = files.iter().map(|(path, _)| WorkspacePath::new(path)).collect::<Result<Vec<_>, _>>()?;
    if let Some(taken) = paths.iter().find(|path| !force && workspace.metadata(path).is_some()) {
        return Err(TemplateError::Conflict(taken.clone()).into());
    }
    paths.iter().zip(&files).try_for_each(|(path, (_, text))| workspace.write(path, text.as_bytes()))?;
    if matches!(recipe, Recipe::Batch) {
        super::demo::add_samples(&workspace)?;
    }
    Ok((paths[0].clone(), id, plan.hint))
}

fn list(context: &Context) -> Result<Exit> {
    let (templates, environment) = templates(context)?;
    let templates = templates.list(&environment);
    let recipes: Vec<_> = Recipe::value_variants().iter().map(Recipe::described).collect();
    let named: Vec<_> = recipes.iter().map(|(name, about)| json!({"name": name, "description": about})).collect();
    context.answer(&json!({"recipes": named, "templates": templates}), || {
        let recipes = recipes.into_iter().map(|(name, about)| vec![format!("NAME --recipe {name}"), about]);
        let templates = templates.into_iter().map(|template| {
            let about = match template.compatible {
                true => template.description.unwrap_or(template.title),
                false => format!("Cannot run here: {}", template.problems.join("; ")),
            };
            vec![format!("--template {}", template.name), about]
        });
        table(&["cairn new …", "makes"], recipes.chain(templates))
    })
}
