//! Where a setting's text comes from.

use std::io;
use std::path::{Path, PathBuf};

use cairn_workspace::decode_text;
use etcetera::BaseStrategy;
use serde::de::DeserializeOwned;

use super::values::FromSetting;
use super::{SETTINGS, Setting, SettingsError};

const TABLES: [&str; 2] = ["providers", "prices"];

type Lookup<'a> = &'a dyn Fn(&str) -> Option<String>;

pub(super) fn user_config_file() -> Option<PathBuf> {
    Some(etcetera::choose_base_strategy().ok()?.config_dir().join("cairn/config.toml"))
}

fn user_data_folder() -> Option<String> {
    etcetera::choose_base_strategy().ok()?.data_dir().join("cairn").into_os_string().into_string().ok()
}

pub(super) struct Sources<'a> {
    flags: Lookup<'a>,
    variables: Lookup<'a>,
    file: toml::Table,
    pub config_file: Option<PathBuf>,
}

impl<'a> Sources<'a> {
    pub fn open(flags: Lookup<'a>, variables: Lookup<'a>, config_file: Option<PathBuf>) -> Result<Self, SettingsError> {
        let file = match &config_file {
            Some(path) => read(path).map_err(|problem| SettingsError { place: path.display().to_string(), problem })?,
            None => toml::Table::new(),
        };
        Ok(Self { flags, variables, file, config_file })
    }

    pub fn value<T: FromSetting>(&self, setting: &Setting) -> Result<T, SettingsError> {
        let here = Path::new(".");
        let (place, text, base) = if let Some(text) = (self.flags)(setting.name) {
            (format!("--{}", setting.flag()), text, here)
        } else if let Some(text) = (self.variables)(&setting.variable()).filter(|text| !text.trim().is_empty()) {
            (setting.variable(), text, here)
        } else if let Some(value) = self.file.get(setting.name) {
            // Relative to the file, so that the current folder, which is a workspace, never decides what it names.
            let base = self.config_file.as_deref().and_then(Path::parent).unwrap_or(here);
            (self.in_file(setting.name), as_text(value), base)
        } else {
            let of_machine = (setting.name == "data").then(user_data_folder).flatten();
            (setting.variable(), of_machine.unwrap_or_else(|| setting.default.to_owned()), here)
        };
        T::from_setting(text.trim(), base).map_err(|problem| SettingsError { place, problem })
    }

    pub fn table<T: DeserializeOwned + Default>(&self, name: &str) -> Result<T, SettingsError> {
        let table = self.file.get(name).cloned().map(toml::Value::try_into).transpose();
        table
            .map(Option::unwrap_or_default)
            .map_err(|error| SettingsError { place: self.in_file(name), problem: error.message().to_owned() })
    }

    fn in_file(&self, key: &str) -> String {
        format!("`{key}` in {}", self.config_file.as_deref().unwrap_or(Path::new("")).display())
    }
}

fn read(path: &Path) -> Result<toml::Table, String> {
    let bytes = match std::fs::read(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(toml::Table::new()),
        bytes => bytes.map_err(|error| error.to_string())?,
    };
    let text = decode_text(&bytes).map_err(|error| error.to_string())?;
    // The parser's own display quotes the line, which may hold a key.
    let table: toml::Table = text.parse().map_err(|error: toml::de::Error| {
        let before = error.span().and_then(|span| text.get(..span.start)).unwrap_or_default();
        format!("line {}: {}", before.matches('\n').count() + 1, error.message())
    })?;
    let known = || SETTINGS.iter().map(|setting| setting.name).chain(TABLES);
    match table.keys().find(|key| known().all(|name| name != *key)) {
        Some(key) => {
            let nearest = known().min_by_key(|name| strsim::levenshtein(name, key)).unwrap_or_default();
            Err(format!("there is no setting `{key}`; did you mean `{nearest}`?"))
        }
        None => Ok(table),
    }
}

/// A value of the file, as it would be written in a flag.
fn as_text(value: &toml::Value) -> String {
    match value {
        toml::Value::String(text) => text.clone(),
        toml::Value::Array(items) => items.iter().map(as_text).collect::<Vec<_>>().join(","),
        other => other.to_string(),
    }
}
