//! Which arrivals may start a run.

use std::collections::HashMap;
use std::collections::hash_map::Entry;

use cairn_store::{Connection, RunId, runs};
use cairn_workspace::WorkspacePath;

use super::arrivals::Arrival;
use super::cause::{Cause, Chain, LONGEST_CHAIN, Refusal};
use crate::Result;
use crate::run::Record;

#[derive(Default)]
pub(super) struct News {
    /// The arrivals that count, sorted.
    pub files: Vec<WorkspacePath>,
    /// The shortest of their chains. A loop lengthens them all, while a person's file begins anew.
    pub chain: Chain,
    /// An arrival that does not count, and why.
    pub refusal: Option<(WorkspacePath, String)>,
    /// The next value of [`State::echoes`](super::state::State::echoes).
    pub echoes: usize,
    /// When the latest of `files` changed, in nanoseconds since the epoch.
    latest: u64,
}

impl News {
    pub fn judge(connection: &Connection<'_>, workflow: &str, arrivals: Vec<Arrival>) -> Result<Self> {
        let (mut news, mut chains, outside) = (Self::default(), HashMap::new(), Chain::default());
        for Arrival { path, stamp, writer } in arrivals {
            let chain = match writer.map(|writer| chains.entry(writer)) {
                None => &outside,
                Some(Entry::Occupied(known)) => known.into_mut(),
                Some(Entry::Vacant(unknown)) => {
                    let (writer, run) = unknown.key();
                    let chain = Chain::through(connection, run)?.unwrap_or_else(|| Chain::of(writer));
                    unknown.insert(chain)
                }
            };
            match chain.may_start(workflow) {
                Ok(()) => {
                    if news.files.is_empty() || chain.length() < news.chain.length() {
                        news.chain = chain.clone();
                    }
                    news.latest = news.latest.max(stamp.changed);
                    news.files.push(path);
                }
                Err(Refusal::Because(reason)) => news.refusal = Some((path, reason)),
                Err(Refusal::Own) => {}
            }
        }
        Ok(news)
    }

    /// Breaks a loop through writes that no step is known to have made, as by an unconfined command or another
    /// program. Its mark is that nothing is new but what changed during the last run. A busy folder looks the same,
    /// so where commands are traced it must also be the same files each time.
    pub fn unless_echo(
        self,
        connection: &Connection<'_>,
        last_run: Option<&RunId>,
        echoes: usize,
        traces_writes: bool,
    ) -> Result<Self> {
        let Some(first) = self.files.first() else { return Ok(Self { echoes, ..self }) };
        let last = last_run.map(|run| runs::find::<Record>(connection, run)).transpose()?.flatten();
        let is_echo = last.is_some_and(|last| {
            last.run.ended.is_some_and(|ended| i128::from(self.latest) <= ended.as_nanosecond())
                && (!traces_writes || Cause::of(&last).is_some_and(|cause| cause.files == self.files))
        });
        Ok(match echoes + 1 {
            _ if !is_echo => self,
            echoes @ ..LONGEST_CHAIN => Self { echoes, ..self },
            _ => {
                let reason =
                    format!("{LONGEST_CHAIN} runs in a row changed the files that start them; write elsewhere");
                Self { refusal: Some((first.clone(), reason)), ..Self::default() }
            }
        })
    }
}
