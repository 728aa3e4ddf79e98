//! The tools that every installation has. The language's catalog declares them.

mod browse;
mod change;
mod read;
mod services;

use std::sync::LazyLock;

use cairn_engine::Fields;
use cairn_language::catalog;
use cairn_model::ToolDefinition;
use cairn_workspace::{PathError, WorkspacePath};
use serde_json::Value;

use crate::reader::Reader;
use crate::{ToolError, ToolOutput, definition};

pub(crate) struct Builtin {
    pub declared: &'static catalog::Tool,
    pub definition: ToolDefinition,
    action: Action,
}

#[derive(Clone, Copy)]
enum Action {
    ReadFile,
    ReadImage,
    ListFiles,
    SearchFiles,
    WriteFile,
    EditFile,
    MoveFile,
    DeleteFile,
    Exec,
    Consult,
}

/// The catalog's other tools need a profile or an item, so whoever has those plugs them in.
pub(crate) fn all() -> &'static [Builtin] {
    static ALL: LazyLock<Vec<Builtin>> = LazyLock::new(|| catalog::TOOLS.iter().filter_map(Builtin::new).collect());
    &ALL
}

impl Builtin {
    fn new(declared: &'static catalog::Tool) -> Option<Self> {
        let action = match declared.name {
            "read_file" => Action::ReadFile,
            "read_image" => Action::ReadImage,
            "list_files" => Action::ListFiles,
            "search_files" => Action::SearchFiles,
            "write_file" => Action::WriteFile,
            "edit_file" => Action::EditFile,
            "move_file" => Action::MoveFile,
            "delete_file" => Action::DeleteFile,
            "exec" => Action::Exec,
            "ask_knowledge_base" | "lookup_glossary" => Action::Consult,
            _ => return None,
        };
        Some(Self { declared, definition: definition(declared), action })
    }

    pub async fn call(&self, arguments: &Value, reader: Reader<'_>) -> Result<ToolOutput, ToolError> {
        let given = Arguments(self.declared.validate(arguments)?);
        let trace = reader.context.trace();
        let text = match self.action {
            Action::ReadFile => return read::read_file(reader, &given.path("path")?, given.offset()).await,
            Action::ReadImage => return read::read_image(reader, &given.path("path")?).await,
            Action::ListFiles => browse::list_files(reader, &given.folder()?)?,
            Action::SearchFiles => browse::search_files(reader, &given.folder()?, given.text("query")).await?,
            Action::WriteFile => change::write_file(trace, &given.path("path")?, given.text("content"))?,
            Action::EditFile => change::edit_file(reader, &given.path("path")?, given.text("old"), given.text("new"))?,
            Action::MoveFile => change::move_file(trace, &given.path("path")?, &given.path("to")?)?,
            Action::DeleteFile => change::delete_file(trace, &given.path("path")?)?,
            Action::Exec => services::exec(reader, given.text("command")).await?,
            Action::Consult => services::consult(reader, self.declared.name, &given.0).await?,
        };
        Ok(text.into())
    }
}

/// Arguments that the catalog has validated.
struct Arguments(Fields);

impl Arguments {
    fn text(&self, name: &str) -> &str {
        self.0.get(name).and_then(Value::as_str).unwrap_or_default()
    }

    fn path(&self, name: &str) -> Result<WorkspacePath, PathError> {
        WorkspacePath::new(self.text(name))
    }

    fn folder(&self) -> Result<WorkspacePath, PathError> {
        match self.text("path") {
            "" | "/" => Ok(WorkspacePath::root()),
            path => WorkspacePath::folder(path),
        }
    }

    fn offset(&self) -> usize {
        let offset = self.0.get("offset").and_then(Value::as_u64).unwrap_or(0);
        usize::try_from(offset).unwrap_or(usize::MAX)
    }
}
