use cairn_runtime::{SETTINGS, Settings, SettingsError};
use tempfile::TempDir;

fn resolve(flags: &[(&str, &str)], variables: &[(&str, &str)], file: &str) -> Result<Settings, SettingsError> {
    let folder = TempDir::new().unwrap();
    let path = folder.path().join("config.toml");
    std::fs::write(&path, file).unwrap();
    let find =
        |pairs: &[(&str, &str)], name: &str| pairs.iter().find(|pair| pair.0 == name).map(|pair| pair.1.to_owned());
    Settings::resolve(&|name| find(flags, name), &|name| find(variables, name), Some(path))
}

#[test]
fn a_flag_beats_a_variable_which_beats_the_file() {
    let variables = [("CAIRN_MAX_RUNS", "2"), ("CAIRN_MAX_STEPS", " 2 "), ("CAIRN_CONCURRENCY", "")];
    let file = "\u{feff}max_runs = 3\r\nmax_steps = 3\r\nconcurrency = 3\r\nmodels = ['a:b', 'c:d']\r\napps = 'mine'";
    let settings = resolve(&[("max_runs", "1")], &variables, file).unwrap();
    assert_eq!((settings.max_runs.get(), settings.max_steps.get(), settings.concurrency.get()), (1, 2, 3));
    assert_eq!(settings.models, ["a:b", "c:d"]);
    assert_eq!(settings.apps.unwrap().parent(), settings.config_file.unwrap().parent());
}

#[test]
fn a_bad_setting_is_named_and_no_secret_is_repeated() {
    for (variables, file, expected) in [
        (&[("CAIRN_CONCURRENCY", "0")][..], "", "CAIRN_CONCURRENCY: `0` is not a whole number"),
        (&[("CAIRN_RUN_TIMEOUT", "90")], "", "`90` is not a duration"),
        (&[("CAIRN_MAX_COST", "1"), ("CAIRN_MODEL", "openai:x")], "", "`openai:x` has no price"),
        (&[], "model-url = 'x'", "did you mean `model_url`?"),
        (&[], "\nmodel_key = hunter2", "line 2"),
    ] {
        let message = resolve(&[], variables, file).err().unwrap().to_string();
        assert!(message.contains(expected) && !message.contains("hunter2"), "{message}");
    }
}

#[test]
fn the_manual_lists_every_setting_with_its_default() {
    let manual = include_str!("../../../../docs/settings.md");
    for setting in SETTINGS {
        let default = if setting.default.is_empty() { String::new() } else { format!(" `{}` |", setting.default) };
        assert!(manual.contains(&format!("| `{}` |{default}", setting.name)), "{}", setting.name);
    }
}
