//! The agent of one run or chat: which model, system prompt and tools a step gets.

use std::sync::Arc;

use cairn_convert::Converter;
use cairn_engine::{Agent, AgentSetup, Conversation, StepError};
use cairn_model::{ChatModel, Models, Request, ToolDefinition};
use cairn_workspace::Fingerprint;

use crate::builtin::{self, Builtin};
use crate::{Dialogue, Tool, step_error};

/// What an [`Assistant`] is made of.
#[derive(Clone)]
pub struct AssistantSettings {
    /// The models that the operator listed.
    pub models: Arc<Models>,
    /// The model of steps that name none; `None` for the operator's default.
    pub model: Option<String>,
    /// The system prompt; empty for none.
    pub system_prompt: String,
    /// The only tools that any step may have; `None` allows every one.
    pub ceiling: Option<Vec<String>>,
    /// Tools beyond the built-in ones. One with a built-in tool's name replaces it.
    pub extra_tools: Vec<Arc<dyn Tool>>,
    /// Turns documents into text and scales images.
    pub converter: Converter,
}

impl AssistantSettings {
    /// The default model with no system prompt and every built-in tool.
    pub fn new(models: Arc<Models>) -> Self {
        Self {
            models,
            model: None,
            system_prompt: String::new(),
            ceiling: None,
            extra_tools: Vec::new(),
            converter: Converter::new(),
        }
    }

    /// Adds a paragraph to the system prompt.
    pub fn instruct(&mut self, paragraph: &str) {
        let gap = if self.system_prompt.is_empty() { "" } else { "\n\n" };
        self.system_prompt.extend([gap, paragraph]);
    }

    /// Adds a tool whatever the ceiling says.
    pub fn grant(&mut self, tool: Arc<dyn Tool>) {
        self.ceiling.iter_mut().for_each(|ceiling| ceiling.push(tool.definition().name.clone()));
        self.extra_tools.push(tool);
    }
}

/// The engine's [`Agent`].
pub struct Assistant {
    settings: AssistantSettings,
    system_prompt: Fingerprint,
    /// Every tool within the ceiling.
    offers: Vec<Offer>,
    read_only: Arc<[String]>,
}

/// A tool that a conversation may hold.
#[derive(Clone)]
pub(crate) enum Offer {
    Builtin(&'static Builtin),
    Extra(Arc<dyn Tool>),
}

impl Offer {
    pub fn definition(&self) -> &ToolDefinition {
        match self {
            Self::Builtin(builtin) => &builtin.definition,
            Self::Extra(tool) => tool.definition(),
        }
    }

    pub fn name(&self) -> &str {
        &self.definition().name
    }

    fn is_read_only(&self) -> bool {
        match self {
            Self::Builtin(builtin) => builtin.declared.read_only,
            Self::Extra(tool) => tool.is_read_only(),
        }
    }
}

impl Assistant {
    /// An assistant that has loaded nothing yet.
    pub fn new(settings: AssistantSettings) -> Self {
        let replaced = |name: &str| settings.extra_tools.iter().any(|tool| tool.definition().name == name);
        let allowed =
            |name: &str| settings.ceiling.as_ref().is_none_or(|ceiling| ceiling.iter().any(|tool| tool == name));
        let builtins = builtin::all().iter().map(Offer::Builtin).filter(|offer| !replaced(offer.name()));
        let extras = settings.extra_tools.iter().cloned().map(Offer::Extra);
        let offers: Vec<_> = builtins.chain(extras).filter(|offer| allowed(offer.name())).collect();
        let read_only = offers.iter().filter(|offer| offer.is_read_only()).map(|offer| offer.name().into()).collect();
        Self { system_prompt: Fingerprint::of(&settings.system_prompt), offers, read_only, settings }
    }

    /// The names of all the tools that a step or a chat may ask for.
    pub fn tool_names(&self) -> Vec<String> {
        self.offers.iter().map(|offer| offer.name().into()).collect()
    }

    /// The names of the tools that can be used now, and each distinct reason why others cannot.
    pub async fn reachable_tools(&self) -> (Vec<String>, Vec<StepError>) {
        let (mut names, mut faults) = (Vec::new(), Vec::new());
        for offer in &self.offers {
            match offer {
                Offer::Extra(tool) if let Err(fault) = tool.fetch_definition().await => faults.push(fault),
                _ => names.push(offer.name().to_owned()),
            }
        }
        faults.dedup();
        (names, faults)
    }

    /// Begins a conversation that holds only the system prompt.
    pub fn dialogue(&self, setup: &AgentSetup) -> Result<Dialogue, StepError> {
        // The order is the assistant's own, because the order of a step's `tools` is no part of its hash.
        let offers: Vec<_> =
            self.offers.iter().filter(|offer| setup.tools.iter().any(|name| name == offer.name())).cloned().collect();
        let request = Request {
            system: self.settings.system_prompt.clone(),
            tools: offers.iter().map(|offer| offer.definition().clone()).collect(),
            ..Request::default()
        };
        Ok(Dialogue::new(self.model(Some(&setup.model))?, self.settings.converter.clone(), offers, request))
    }

    fn model(&self, name: Option<&str>) -> Result<Arc<dyn ChatModel>, StepError> {
        self.settings.models.chat(name.or(self.settings.model.as_deref())).map_err(step_error)
    }

    fn admit(&self, name: &str) -> Result<String, StepError> {
        if self.offers.iter().any(|offer| offer.name() == name) {
            return Ok(name.to_owned());
        }
        let allowed = self.tool_names().join(", ");
        Err(StepError::Failed(format!("the tool `{name}` is not available here; choose from: {allowed}")))
    }
}

impl Agent for Assistant {
    fn setup(&self, model: Option<&str>, tools: Option<&[String]>) -> Result<AgentSetup, StepError> {
        let tools = match tools {
            Some(names) => names.iter().map(|name| self.admit(name)).collect::<Result<_, _>>()?,
            None => Arc::clone(&self.read_only),
        };
        Ok(AgentSetup { model: self.model(model)?.name().into(), system_prompt: self.system_prompt, tools })
    }

    fn converse(&self, setup: &AgentSetup) -> Result<Box<dyn Conversation>, StepError> {
        Ok(Box::new(self.dialogue(setup)?))
    }
}
