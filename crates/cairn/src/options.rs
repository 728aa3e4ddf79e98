//! The flags that every command takes.

use std::path::PathBuf;

use cairn_runtime::{SETTINGS, Setting};
use clap::{Arg, ArgMatches, Args, FromArgMatches};

/// The settings that `-h` lists; `--help` lists all.
const USUAL_SETTINGS: [&str; 3] = ["model", "model_url", "data"];

#[derive(Args)]
#[command(next_help_heading = "Everywhere")]
pub struct Options {
    /// The workspace, in place of the current folder
    #[arg(short = 'C', long, global = true, value_name = "FOLDER")]
    pub folder: Option<PathBuf>,
    /// Print one JSON value, and never ask a question
    #[arg(long, global = true)]
    pub json: bool,
    /// Show every step, row and line, however many
    #[arg(short, long, global = true)]
    pub verbose: bool,
    /// Show no progress
    #[arg(short, long, global = true, conflicts_with = "verbose")]
    pub quiet: bool,
    #[command(flatten)]
    pub settings: SettingFlags,
}

/// The settings that were given as flags. The runtime declares them.
pub struct SettingFlags(pub Vec<(&'static Setting, String)>);

impl SettingFlags {
    pub fn get(&self, name: &str) -> Option<String> {
        self.0.iter().find(|(setting, _)| setting.name == name).map(|(_, value)| value.clone())
    }
}

fn flag(setting: &Setting) -> Arg {
    let default = if setting.default.is_empty() { String::new() } else { format!(" [default: {}]", setting.default) };
    Arg::new(setting.name)
        // clap wants names that live for ever, and these few are made once.
        .long(&*setting.flag().leak())
        .value_name(setting.value_name)
        .help(format!("{} [env: {}]{default}", setting.help, setting.variable()))
        .help_heading("Settings")
        .hide_short_help(!USUAL_SETTINGS.contains(&setting.name))
        .global(true)
}

impl Args for SettingFlags {
    fn augment_args(command: clap::Command) -> clap::Command {
        command.args(SETTINGS.iter().map(flag))
    }

    fn augment_args_for_update(command: clap::Command) -> clap::Command {
        Self::augment_args(command)
    }
}

impl FromArgMatches for SettingFlags {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let given = |setting: &'static Setting| Some((setting, matches.get_one::<String>(setting.name)?.clone()));
        Ok(Self(SETTINGS.iter().filter_map(given).collect()))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|flags| *self = flags)
    }
}
