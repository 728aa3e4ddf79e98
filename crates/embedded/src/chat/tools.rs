//! Tool calls as text, in the notation on which the default model was trained.

use cairn_model::{Message, Request, ToolCall, ToolDefinition, ToolResult};
use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};

pub const OPEN: &str = "<tool_call>";
pub const CLOSE: &str = "</tool_call>";

/// The part of the system prompt that offers `tools`.
pub fn instructions(tools: &[ToolDefinition]) -> String {
    let describe = |tool: &ToolDefinition| {
        let function = json!({"name": tool.name, "description": tool.description, "parameters": tool.parameters});
        json!({"type": "function", "function": function})
    };
    format!(
        "You are an expert in composing functions. You are given a question and a set of possible functions. \
         Make one or more function/tool calls to achieve the purpose.\n\n\
         You have access to the following tools:\n<tools>{}</tools>\n\n\
         The output MUST strictly adhere to the following format. \
         If no function call is needed, make the tool calls an empty list '[]'.\n\
         {OPEN}[\n{{\"name\": \"func_name1\", \"arguments\": {{\"argument1\": \"value1\"}}}}\n]{CLOSE}",
        tools.iter().map(describe).collect::<Value>()
    )
}

pub fn write_calls(calls: &[ToolCall]) -> String {
    if calls.is_empty() {
        return String::new();
    }
    let write = |call: &ToolCall| format!(r#"{{"name": {}, "arguments": {}}}"#, json!(call.name), call.arguments);
    format!("{OPEN}[{}]{CLOSE}", calls.iter().map(write).collect::<Vec<_>>().join(", "))
}

pub fn write_result(result: &ToolResult) -> String {
    format!("<tool_response>\n{}\n</tool_response>", outcome(result))
}

/// A call and its result in plain words, which the model is not tempted to imitate.
pub fn tell_result(call: Option<&ToolCall>, result: &ToolResult) -> String {
    let call = call.map_or_else(|| "a tool".to_owned(), |call| format!("{} {}", call.name, call.arguments));
    format!("You have already run {call}. The result was:\n{}", outcome(result))
}

fn outcome(result: &ToolResult) -> String {
    format!("{}{}", if result.is_error { "Error: " } else { "" }, result.text)
}

/// The calls in `reply`; none if it is anything but a list of them.
///
/// A small model that has a tool's result often asks for it again, and would do so for ever, so
/// calls that the model has made since the user last spoke are left out.
pub fn read_new_calls(reply: &str, request: &Request) -> Vec<ToolCall> {
    #[derive(Deserialize)]
    struct Written {
        name: String,
        arguments: Box<RawValue>,
    }
    let list = reply.strip_prefix(OPEN).and_then(|rest| rest.strip_suffix(CLOSE));
    let written: Vec<Written> = list.and_then(|list| serde_json::from_str(list).ok()).unwrap_or_default();
    let this_turn = request.messages.iter().rev().take_while(|message| !matches!(message, Message::User { .. }));
    let earlier = this_turn.flat_map(|message| match message {
        Message::Assistant(reply) => &reply.tool_calls[..],
        _ => &[],
    });
    let mut calls: Vec<ToolCall> = Vec::new();
    for Written { name, arguments } in written {
        let arguments = arguments.get().to_owned();
        let same = |call: &ToolCall| call.name == name && call.arguments == arguments;
        if !earlier.clone().any(same) && !calls.iter().any(same) {
            calls.push(ToolCall { id: format!("call_{}_{}", request.messages.len(), calls.len()), name, arguments });
        }
    }
    calls
}

#[cfg(test)]
mod tests {
    use cairn_model::Reply;

    use super::*;

    #[test]
    fn a_call_is_made_once_until_the_user_speaks_again() {
        let call = r#"{"name": "read_file", "arguments": {"path": "a.md"}}"#;
        let twice = format!("{OPEN}[{call}, {call}]{CLOSE}");
        let mut request = Request::prompt("Read a.md.");
        assert_eq!(read_new_calls("It is empty.", &request), []);

        let tool_calls = read_new_calls(&twice, &request);
        assert_eq!(write_calls(&tool_calls), format!("{OPEN}[{call}]{CLOSE}"));
        request.messages.push(Message::Assistant(Reply { tool_calls, ..Reply::default() }));
        request.messages.push(Message::Tool(ToolResult::default()));
        assert_eq!(read_new_calls(&twice, &request), []);

        request.messages.push(Message::user("I have changed it."));
        assert_eq!(read_new_calls(&twice, &request).len(), 1);
    }
}
