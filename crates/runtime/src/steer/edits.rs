//! Checking the files that a model proposes to write.

use std::time::Duration;

use cairn_engine::Boundary;
use cairn_workspace::{State, Workspace, WorkspacePath, decode_text};
use serde::de::IgnoredAny;
use similar::TextDiff;

use super::InputEdit;
use super::steerer::ProposedEdit;
use crate::files::require_room;

/// A person must be able to read the diff, and a model to write the whole file.
const LARGEST_FILE: u64 = 1 << 20;
/// After this, a diff is finished in a way that is correct but longer.
const DIFF_PATIENCE: Duration = Duration::from_secs(1);

/// The edits that would change something. What is wrong with the others is added to `faults`.
pub(super) fn check(
    workspace: &Workspace,
    boundary: &Boundary,
    proposed: &[ProposedEdit],
    faults: &mut Vec<String>,
) -> Vec<InputEdit> {
    let mut edits: Vec<InputEdit> = Vec::new();
    for proposed in proposed {
        match check_one(workspace, boundary, proposed) {
            Ok(edit)
                if edits.iter().any(|other| other.path.is_within(&edit.path) || edit.path.is_within(&other.path)) =>
            {
                faults.push(format!("`{}` clashes with another edit; give each file once", edit.path));
            }
            Ok(edit) => edits.push(edit),
            Err(fault) => faults.push(fault.to_string()),
        }
    }
    edits.retain(|edit| !edit.diff.is_empty() || !edit.before.exists());
    edits
}

fn check_one(
    workspace: &Workspace,
    boundary: &Boundary,
    ProposedEdit { path, content }: &ProposedEdit,
) -> Result<InputEdit, Box<dyn std::error::Error>> {
    let refuse = |why: &str| format!("`{path}` cannot be edited: {why}").into();
    let named = WorkspacePath::new(path)?;
    let path = workspace.resolve(&named)?;
    if path.is_in_journals() {
        return Err(refuse("it is in the journal. To redo a step, name it in `invalidate`"));
    }
    if boundary.protects(&named) || boundary.protects(&path) {
        return Err(refuse("it is a workflow's definition, or belongs to Cairn or to git. Edit only inputs"));
    }
    require_room(workspace, &path)?;
    let (old, before) = match workspace.state(&path)? {
        State::Absent => (Vec::new(), State::Absent),
        State::File { size, .. } if size <= LARGEST_FILE => workspace.read_with_state(&path)?,
        _ => return Err(refuse("it is over 1 MiB, or not a regular file")),
    };
    let old = decode_text(&old).map_err(|error| refuse(&error.to_string()))?;
    if content.len() as u64 > LARGEST_FILE {
        return Err(refuse("its content is over 1 MiB"));
    }
    if path.extension().as_deref() == Some("json") {
        serde_json::from_str::<IgnoredAny>(content)
            .map_err(|error| refuse(&format!("its `content` must be the whole file, as valid JSON ({error})")))?;
    }
    let lines = TextDiff::configure().timeout(DIFF_PATIENCE).diff_lines(&*old, content);
    let diff = lines.unified_diff().header(&format!("a/{path}"), &format!("b/{path}")).to_string();
    Ok(InputEdit { path, content: content.clone(), diff, before })
}
