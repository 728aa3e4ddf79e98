//! A request as the turns of a conversation, and those as tokens.

use cairn_model::{Message, Request};

use super::tools;
use crate::error::LoadError;

pub struct Turn {
    role: &'static str,
    pub text: String,
}

/// The conversation in which the model chooses among the request's tools.
pub fn for_calls(request: &Request) -> Vec<Turn> {
    let system = format!("{}\n\n{}", request.system, tools::instructions(&request.tools));
    let messages = request.messages.iter().map(|message| match message {
        Message::User { text, .. } => ("user", text.clone()),
        Message::Assistant(reply) => ("assistant", reply.text.clone() + &tools::write_calls(&reply.tool_calls)),
        Message::Tool(result) => ("user", tools::write_result(result)),
    });
    turns(system.trim_start(), messages)
}

/// The conversation in which the model answers. It offers no tool, and tells of earlier calls in words.
pub fn for_answer(request: &Request) -> Vec<Turn> {
    let mut calls = &[][..];
    let messages = request.messages.iter().filter_map(|message| match message {
        Message::User { text, .. } => Some(("user", text.clone())),
        Message::Assistant(reply) => {
            calls = &reply.tool_calls;
            (!reply.text.is_empty()).then(|| ("assistant", reply.text.clone()))
        }
        Message::Tool(result) => {
            Some(("user", tools::tell_result(calls.iter().find(|call| call.id == result.call_id), result)))
        }
    });
    let after_tools = matches!(request.messages.last(), Some(Message::Tool(_)));
    let closing = after_tools.then(|| ("user", "Now give your final answer.".to_owned()));
    let system = if request.system.is_empty() { "You are a helpful AI assistant." } else { &request.system };
    turns(system, messages.chain(closing))
}

fn turns(system: &str, messages: impl Iterator<Item = (&'static str, String)>) -> Vec<Turn> {
    let mut turns = vec![Turn { role: "system", text: system.to_owned() }];
    for (role, text) in messages {
        match turns.last_mut() {
            // Models are trained on turns that alternate.
            Some(last) if last.role == role => last.text.extend(["\n\n", &text]),
            _ => turns.push(Turn { role, text }),
        }
    }
    turns
}

/// The special tokens with which a family of models marks its turns.
pub struct Format {
    pub end_of_turn: u32,
    family: Family,
}

enum Family {
    ChatMl { start: u32 },
    Llama3 { begin: u32, start_header: u32, end_header: u32 },
}

impl Format {
    /// Tells the family by the special tokens that `find` knows.
    pub fn recognise(find: impl Fn(&str) -> Option<u32>) -> Result<Self, LoadError> {
        let chat_ml =
            || Some(Self { end_of_turn: find("<|im_end|>")?, family: Family::ChatMl { start: find("<|im_start|>")? } });
        let llama3 = || {
            let (start_header, end_header) = (find("<|start_header_id|>")?, find("<|end_header_id|>")?);
            let family = Family::Llama3 { begin: find("<|begin_of_text|>")?, start_header, end_header };
            Some(Self { end_of_turn: find("<|eot_id|>")?, family })
        };
        chat_ml()
            .or_else(llama3)
            .ok_or_else(|| LoadError::Unsupported("its chat format is neither ChatML nor that of Llama 3".to_owned()))
    }

    /// `turns`, and the opening of the assistant's next one.
    pub fn encode(&self, turns: &[Turn], encode: impl Fn(&str) -> Vec<u32>) -> Vec<u32> {
        let open = |role: &str, text: &str| match self.family {
            Family::ChatMl { start } => [vec![start], encode(&format!("{role}\n{text}"))].concat(),
            Family::Llama3 { start_header, end_header, .. } => {
                [vec![start_header], encode(role), vec![end_header], encode(&format!("\n\n{text}"))].concat()
            }
        };
        let (mut tokens, between) = match self.family {
            Family::ChatMl { .. } => (Vec::new(), encode("\n")),
            Family::Llama3 { begin, .. } => (vec![begin], Vec::new()),
        };
        for turn in turns {
            tokens.extend(open(turn.role, &turn.text));
            tokens.push(self.end_of_turn);
            tokens.extend(&between);
        }
        tokens.extend(open("assistant", ""));
        tokens
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The prompt for "Hi" under a tokenizer of single characters and these special tokens.
    fn render(marks: &[&str]) -> String {
        let format = Format::recognise(|mark| Some(marks.iter().position(|known| *known == mark)? as u32)).unwrap();
        let request = Request { system: "Be brief.".into(), ..Request::prompt("Hi") };
        let tokens = format.encode(&for_answer(&request), |text| text.chars().map(u32::from).collect());
        let text = |token: u32| marks.get(token as usize).map_or(char::from(token as u8).into(), |m| m.to_string());
        tokens.into_iter().map(text).collect()
    }

    #[test]
    fn each_family_gets_its_own_format() {
        assert_eq!(
            render(&["<|im_start|>", "<|im_end|>"]),
            "<|im_start|>system\nBe brief.<|im_end|>\n<|im_start|>user\nHi<|im_end|>\n<|im_start|>assistant\n"
        );
        assert_eq!(
            render(&["<|begin_of_text|>", "<|start_header_id|>", "<|end_header_id|>", "<|eot_id|>"]),
            "<|begin_of_text|><|start_header_id|>system<|end_header_id|>\n\nBe brief.<|eot_id|>\
             <|start_header_id|>user<|end_header_id|>\n\nHi<|eot_id|><|start_header_id|>assistant<|end_header_id|>\n\n"
        );
        assert!(Format::recognise(|_| None).is_err());
    }
}
