use std::sync::Arc;

use cairn_model::{
    ChatModel, Embedder, LocalProvider, ModelError, ModelSettings, Models, ProviderSettings, Request, Silent,
};
use cairn_testkit::ScriptedModel;

use crate::support::{KEY, settings};

fn refusal(settings: ModelSettings, name: Option<&str>) -> String {
    Models::new(settings).chat(name).err().unwrap().to_string()
}

#[test]
fn a_bad_name_or_address_is_refused_with_the_remedy() {
    let named = |name: &str| ModelSettings { default: name.into(), ..ModelSettings::default() };
    assert!(refusal(named("gpt-5"), None).contains("write provider:name"));
    assert!(refusal(named("openai:"), None).contains("openai:NAME"));
    assert!(refusal(named("openai:a"), Some("openai:b")).contains("listed only openai:a"));
    assert!(refusal(settings("openai:a", "localhost:8080"), None).contains("CAIRN_MODEL_URL"));
    assert!(refusal(named("local:"), None).contains("no embedded models"));
}

#[tokio::test]
async fn each_provider_gets_only_its_own_key() {
    let [main, hosted, own] = [(); 3].map(|()| ScriptedModel::start());
    let mut settings = settings("openai:a", &main.url());
    settings.listed = vec!["groq:org/b:8b".into(), "office:c".into()];
    settings.environment = |name| Some(format!(" value-of-{name}\n"));
    for (name, server) in [("groq", &hosted), ("office", &own)] {
        settings
            .providers
            .insert(name.into(), ProviderSettings { url: Some(server.url()), ..ProviderSettings::default() });
    }
    let models = Models::new(settings);
    for name in ["openai:a", "groq:org/b:8b", "office:c"] {
        models.chat(Some(name)).unwrap().complete(&Request::prompt("hello"), &Silent).await.unwrap();
    }
    assert_eq!(main.calls()[0].headers["authorization"], format!("Bearer {KEY}"));
    assert_eq!(hosted.calls()[0].headers["authorization"], "Bearer value-of-GROQ_API_KEY");
    assert_eq!(hosted.calls()[0].body["model"], "org/b:8b");
    assert!(!own.calls()[0].headers.contains_key("authorization"));
}

/// Gives its model a fuller name than it was asked by, as the embedded provider does for `local:`.
struct Renaming(Models);

impl LocalProvider for Renaming {
    fn chat(&self, _name: &str) -> Result<Arc<dyn ChatModel>, ModelError> {
        self.0.chat(None)
    }

    fn embedder(&self, _name: &str) -> Result<Arc<dyn Embedder>, ModelError> {
        unreachable!("no embedder is named")
    }
}

#[test]
fn the_default_is_local_and_is_found_again_by_its_full_name() {
    let server = ScriptedModel::start();
    let local = Arc::new(Renaming(Models::new(settings("openai:full", &server.url()))));
    let models = Models::new(ModelSettings::default()).with_local(local);
    assert!(Arc::ptr_eq(&models.chat(Some("openai:full")).unwrap(), &models.chat(None).unwrap()));
    assert!(models.embedder().unwrap().is_none());
    assert_eq!(server.connections(), 0);
}
