//! The tools that the run's other services carry out: commands and the knowledge base.

use cairn_engine::{CommandRequest, Fields};
use cairn_language::Command;
use serde_json::Value;

use crate::ToolError;
use crate::reader::Reader;

pub(super) async fn exec(reader: Reader<'_>, script: &str) -> Result<String, ToolError> {
    let command = &Command::Shell(script.to_owned());
    let output = reader.context.run_command(CommandRequest { command, network: false, authored: false }).await?;
    let mut answer = format!("exit code {}", output.exit_code);
    for (name, text) in [("stdout", &output.stdout), ("stderr", &output.stderr)] {
        if !text.is_empty() {
            answer += &format!("\n{name}:\n{}", abridged(text.trim_end(), reader.page_bytes() / 2));
        }
    }
    Ok(answer)
}

pub(super) async fn consult(reader: Reader<'_>, tool: &str, arguments: &Fields) -> Result<String, ToolError> {
    let fields = reader.context.call(tool, arguments).await?;
    let text = match fields.get("text") {
        Some(Value::String(text)) if fields.len() == 1 => text.clone(),
        _ => Value::Object(fields).to_string(),
    };
    Ok(abridged(&text, reader.page_bytes()))
}

/// Both ends of a text that is longer than `size`: a log says what it did at the start, and how it went at the end.
fn abridged(text: &str, size: usize) -> String {
    if text.len() <= size {
        return text.to_owned();
    }
    let (head, tail) = (text.floor_char_boundary(size / 2), text.ceil_char_boundary(text.len() - size / 2));
    format!("{}\n[{} bytes are left out here.]\n{}", &text[..head], tail - head, &text[tail..])
}
