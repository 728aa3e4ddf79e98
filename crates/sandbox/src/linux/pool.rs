//! The lanes of one sandbox, made as commands need them.

use std::net::Shutdown;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};

use parking_lot::Mutex;

use super::environment::{self, Variables};
use super::error::Error;
use super::lane::{Isolation, Lane, Setup};
use super::python;
use super::view::View;
use crate::{Credential, Mode, Settings};

pub struct Pool {
    workspace: PathBuf,
    /// The folders of the workspace that steps may not read.
    private: Vec<PathBuf>,
    pub settings: Settings,
    survey: OnceLock<Survey>,
    idle: Mutex<Vec<Lane>>,
    lacks_namespaces: AtomicBool,
}

/// What is learnt about the host at first use.
struct Survey {
    view: View,
    variables: Variables,
}

impl Pool {
    pub fn new(workspace: PathBuf, private: Vec<PathBuf>, mut settings: Settings) -> Self {
        settings.hidden.extend_from_slice(&private);
        let (survey, idle, lacks_namespaces) = Default::default();
        Self { workspace, private, settings, survey, idle, lacks_namespaces }
    }

    pub fn serves(&self, workspace: &Path, private: &[PathBuf]) -> bool {
        self.workspace == workspace && self.private == private
    }

    pub fn variables(&self, credential: &Credential) -> Result<Variables, Error> {
        let mut variables = self.survey()?.variables.clone();
        variables.extend(environment::trusted(credential));
        Ok(variables)
    }

    pub fn take(&self, network: bool) -> Result<Lane, Error> {
        if let Some(lane) = self.idle.lock().extract_if(.., |lane| lane.setup.network == network).next() {
            return Ok(lane);
        }
        let view = &self.survey()?.view;
        let start = |isolation| Lane::start(Setup::new(isolation, network, &self.workspace, view)?);
        match self.settings.mode {
            Mode::None => start(Isolation::None),
            Mode::Namespaces => start(Isolation::Namespaces),
            Mode::Auto if !self.lacks_namespaces.load(Ordering::Relaxed) => {
                start(Isolation::Namespaces).or_else(|reason| {
                    tracing::debug!("commands run without namespaces: {reason}");
                    self.lacks_namespaces.store(true, Ordering::Relaxed);
                    start(Isolation::Landlock)
                })
            }
            Mode::Auto | Mode::Landlock => start(Isolation::Landlock),
        }
    }

    /// Keeps a lane whose command has ended, unless its files cannot be cleared away.
    pub fn put_back(&self, lane: Lane) {
        if lane.clear().is_ok() {
            self.idle.lock().push(lane);
        }
    }

    fn survey(&self) -> Result<&Survey, Error> {
        if let Some(survey) = self.survey.get() {
            return Ok(survey);
        }
        let search_path = environment::search_path(&self.settings);
        let interpreters: Vec<_> = search_path.iter().flat_map(|folder| python::installation(folder)).collect();
        let view = View::new(&self.workspace, &self.settings, &interpreters)?;
        let variables = environment::common(&self.settings, &self.workspace, &search_path, &view);
        Ok(self.survey.get_or_init(|| Survey { view, variables }))
    }
}

impl Drop for Pool {
    /// Namespaces take a while to dissolve, so all keepers are told before any is waited for.
    fn drop(&mut self) {
        for lane in self.idle.get_mut() {
            lane.control.shutdown(Shutdown::Both).ok();
        }
    }
}
