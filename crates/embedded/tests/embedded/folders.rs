//! A model in a folder of the user's.

use std::fs::File;
use std::time::SystemTime;

use safetensors::SafeTensors;
use tempfile::TempDir;

use crate::tiny::{self, Files, ask};

async fn answer(files: &Files) -> Result<String, String> {
    let root = TempDir::new().unwrap();
    tiny::write(&root.path().join("model"), files);
    ask(&*tiny::open(root.path())).await.map(|reply| reply.text).map_err(|error| error.to_string())
}

#[tokio::test]
async fn changed_weights_are_prepared_again() {
    let (model, root) = tiny::model(1);
    let before = ask(&*model).await.unwrap().text;
    let folder = root.path().join("model");
    tiny::write(&folder, &tiny::files(2));
    File::open(folder.join("model.safetensors")).unwrap().set_modified(SystemTime::UNIX_EPOCH).unwrap();

    let after = ask(&*tiny::open(root.path())).await.unwrap().text;
    assert_ne!(after, before);
    assert_eq!(Ok(after), answer(&tiny::files(2)).await);
    assert_eq!(folder.read_dir().unwrap().count(), 3);
}

#[tokio::test]
async fn shards_give_the_same_model() {
    let mut files = tiny::files(1);
    let whole = files.remove("model.safetensors").unwrap();
    for (index, tensors) in SafeTensors::deserialize(&whole).unwrap().tensors().chunks(5).enumerate() {
        let shard = safetensors::serialize(tensors.to_vec(), None).unwrap();
        files.insert(format!("model-0000{index}-of-00003.safetensors"), shard);
    }
    assert_eq!(answer(&files).await.unwrap(), answer(&tiny::files(1)).await.unwrap());
}

#[tokio::test]
async fn a_missing_or_damaged_file_is_named() {
    for name in ["config.json", "tokenizer.json", "model.safetensors"] {
        let mut files = tiny::files(1);
        files.get_mut(name).unwrap().pop();
        let error = answer(&files).await.unwrap_err();
        assert!(error.contains(&format!("model/{name} is damaged")), "{error}");
        files.remove(name);
        let error = answer(&files).await.unwrap_err();
        assert!(error.contains(&format!("it has no {name}")), "{error}");
    }
}

#[tokio::test]
async fn a_configuration_that_does_not_fit_is_refused() {
    for (key, value) in [("hidden_size", 64), ("num_attention_heads", 0), ("num_hidden_layers", 2), ("vocab_size", 9)] {
        let mut files = tiny::files(1);
        let mut config: serde_json::Value = serde_json::from_slice(&files["config.json"]).unwrap();
        config[key] = value.into();
        files.insert("config.json".into(), config.to_string().into_bytes());
        assert!(answer(&files).await.unwrap_err().contains("name another model"), "{key}");
    }
}
