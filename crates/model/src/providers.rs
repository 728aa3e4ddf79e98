//! The providers that are known by name.

/// The API that a provider speaks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Protocol {
    OpenAi,
    Anthropic,
    Ollama,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Provider {
    pub name: &'static str,
    pub protocol: Protocol,
    pub url: &'static str,
    /// Where its users usually keep their key. Servers that one runs oneself have none.
    pub key_variable: Option<&'static str>,
}

const fn hosted(name: &'static str, url: &'static str, key_variable: &'static str) -> Provider {
    Provider { name, protocol: Protocol::OpenAi, url, key_variable: Some(key_variable) }
}

const fn self_hosted(name: &'static str, url: &'static str) -> Provider {
    Provider { name, protocol: Protocol::OpenAi, url, key_variable: None }
}

pub(crate) const PROVIDERS: &[Provider] = &[
    hosted("openai", "https://api.openai.com/v1", "OPENAI_API_KEY"),
    Provider { protocol: Protocol::Anthropic, ..hosted("anthropic", "https://api.anthropic.com", "ANTHROPIC_API_KEY") },
    Provider { protocol: Protocol::Ollama, ..self_hosted("ollama", "http://127.0.0.1:11434") },
    hosted("deepseek", "https://api.deepseek.com/v1", "DEEPSEEK_API_KEY"),
    hosted("gemini", "https://generativelanguage.googleapis.com/v1beta/openai", "GEMINI_API_KEY"),
    hosted("groq", "https://api.groq.com/openai/v1", "GROQ_API_KEY"),
    hosted("mistral", "https://api.mistral.ai/v1", "MISTRAL_API_KEY"),
    hosted("openrouter", "https://openrouter.ai/api/v1", "OPENROUTER_API_KEY"),
    hosted("together", "https://api.together.xyz/v1", "TOGETHER_API_KEY"),
    hosted("xai", "https://api.x.ai/v1", "XAI_API_KEY"),
    self_hosted("llamacpp", "http://127.0.0.1:8080/v1"),
    self_hosted("lmstudio", "http://127.0.0.1:1234/v1"),
    self_hosted("vllm", "http://127.0.0.1:8000/v1"),
];

pub(crate) fn find(name: &str) -> Option<&'static Provider> {
    PROVIDERS.iter().find(|provider| provider.name == name)
}
