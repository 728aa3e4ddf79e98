//! One connection, which is made again whenever it breaks between transactions.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::error::Error as _;
use std::io;
use std::time::{Duration, Instant};

use cairn_store::driver::{Purpose, Session};
use cairn_store::{Dialect, Result, Row, Sql, StoreError};
use postgres::error::{Severity, SqlState};
use postgres::types::{ToSql, Type};
use postgres::{Client, Error, Statement};

use crate::value::{Datum, Decoded};
use crate::{LONGEST_SILENCE, Postgres, describe};

/// How long to wait for a server that is down, as during a restart.
const PATIENCE: Duration = Duration::from_secs(10);
const NAP: Duration = Duration::from_millis(100);
/// In bytes a second.
const SLOWEST_NETWORK: usize = 4 << 20;
const CACHED_STATEMENTS: usize = 256;

const BEGIN_READING: &str = "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY";
/// Each statement after the lock sees all that earlier writers committed. Every commit is durable, because here a process
/// outlives a crash of its database, and would carry on from a write that is gone.
const BEGIN_WRITING: &str = "BEGIN ISOLATION LEVEL READ COMMITTED; SET LOCAL synchronous_commit TO DEFAULT; \
                             SELECT pg_advisory_xact_lock(hashtext('cairn'))";

pub(crate) struct Connected {
    server: Postgres,
    link: RefCell<Option<Link>>,
    in_transaction: Cell<bool>,
    /// Why there is no link.
    breakage: RefCell<String>,
}

struct Link {
    client: Client,
    prepared: HashMap<(String, Vec<Type>), Statement>,
}

impl Link {
    fn prepare(&mut self, sql: &Sql, parameters: &[Datum<'_>]) -> Result<Statement, Error> {
        let key = (sql.text.clone(), parameters.iter().map(Datum::kind).collect::<Vec<_>>());
        if let Some(statement) = self.prepared.get(&key) {
            return Ok(statement.clone());
        }
        // Lists of every length, as after `IN`, would otherwise fill it without end.
        if self.prepared.len() == CACHED_STATEMENTS {
            self.prepared.clear();
        }
        let statement = self.client.prepare_typed(&key.0, &key.1)?;
        self.prepared.insert(key, statement.clone());
        Ok(statement)
    }
}

impl Connected {
    pub fn open(server: Postgres) -> Result<Self> {
        let session = Self { server, link: None.into(), in_transaction: false.into(), breakage: RefCell::default() };
        session.call(|_| Ok(())).map(|()| session)
    }

    /// Outside a transaction, a call that a broken connection cuts short is made again, so it must bear repeating.
    fn call<T>(&self, call: impl Fn(&mut Link) -> Result<T, Error>) -> Result<T> {
        let (mut link, began) = (self.link.borrow_mut(), Instant::now());
        loop {
            let outcome = match &mut *link {
                Some(link) => call(link),
                None if self.in_transaction.get() => return Err(self.unreachable()),
                None => match self.server.client() {
                    Ok(client) => call(link.insert(Link { client, prepared: HashMap::new() })),
                    Err(error) if may_pass(&error) => Err(error),
                    Err(error) => return Err(StoreError::Unreachable(describe(&error))),
                },
            };
            match outcome {
                Err(error) if is_breakage(&error) => {
                    (*link, *self.breakage.borrow_mut()) = (None, describe(&error));
                    if self.in_transaction.get() || began.elapsed() > PATIENCE {
                        return Err(self.unreachable());
                    }
                    std::thread::sleep(NAP);
                }
                outcome => return outcome.map_err(|error| refusal(&error)),
            }
        }
    }

    fn run<T>(
        &self,
        sql: &Sql,
        run: impl Fn(&mut Client, &Statement, &[&(dyn ToSql + Sync)]) -> Result<T, Error>,
    ) -> Result<T> {
        let parameters = sql.values.iter().map(Datum::of).collect::<Result<Vec<_>>>()?;
        // To the server, a statement that is still arriving is silence.
        let sending = Duration::from_secs((parameters.iter().map(Datum::size).sum::<usize>() / SLOWEST_NETWORK) as u64);
        if !sending.is_zero() {
            self.script(&format!(
                "SET LOCAL idle_in_transaction_session_timeout = {}",
                (LONGEST_SILENCE + sending).as_millis()
            ))?;
        }
        let values: Vec<_> = parameters.iter().map(|parameter| parameter as &(dyn ToSql + Sync)).collect();
        self.call(|link| {
            let statement = link.prepare(sql, &parameters)?;
            run(&mut link.client, &statement, &values)
        })
    }

    fn unreachable(&self) -> StoreError {
        StoreError::Unreachable(self.breakage.borrow().clone())
    }
}

/// Whether the connection is gone, where otherwise one statement was refused.
fn is_breakage(error: &Error) -> bool {
    match error.as_db_error() {
        Some(refusal) => matches!(refusal.parsed_severity(), Some(Severity::Fatal | Severity::Panic)),
        None => error.is_closed() || error.source().is_some_and(|cause| cause.is::<io::Error>()),
    }
}

/// Whether a failure to connect is one of a server that is starting, stopping or full. A wrong password or a bad
/// certificate is reported at once.
fn may_pass(error: &Error) -> bool {
    let passing = [SqlState::CANNOT_CONNECT_NOW, SqlState::ADMIN_SHUTDOWN, SqlState::TOO_MANY_CONNECTIONS];
    match (error.code(), error.source().and_then(|cause| cause.downcast_ref::<io::Error>())) {
        (Some(code), _) => passing.contains(code),
        (None, Some(cause)) => cause.kind() != io::ErrorKind::InvalidData,
        (None, None) => error.is_closed(),
    }
}

fn refusal(error: &Error) -> StoreError {
    let is_duplicate = error.code() == Some(&SqlState::UNIQUE_VIOLATION);
    if is_duplicate { StoreError::Duplicate(describe(error)) } else { StoreError::Query(describe(error)) }
}

impl Session for Connected {
    fn dialect(&self) -> Dialect {
        Dialect::Postgres
    }

    fn execute(&self, sql: &Sql) -> Result<u64> {
        self.run(sql, |client, statement, values| client.execute(statement, values))
    }

    fn query(&self, sql: &Sql, visit: &mut dyn FnMut(&Row<'_>) -> Result<()>) -> Result<()> {
        let rows = self.run(sql, |client, statement, values| client.query(statement, values))?;
        rows.iter().try_for_each(|row| visit(&Row(&Decoded::of(row)?)))
    }

    fn script(&self, text: &str) -> Result<()> {
        self.call(|link| link.client.batch_execute(text))
    }

    fn begin(&self, purpose: Purpose) -> Result<()> {
        let begun = self.script(if purpose == Purpose::Read { BEGIN_READING } else { BEGIN_WRITING });
        self.in_transaction.set(true);
        // The wait for the lock may have been cancelled after the transaction began.
        begun.inspect_err(|_| drop(self.end(false)))
    }

    fn lost_transaction(&self) -> Option<StoreError> {
        self.link.borrow().is_none().then(|| self.unreachable())
    }

    fn end(&self, commit: bool) -> Result<()> {
        let ended = self.script(if commit { "COMMIT" } else { "ROLLBACK" });
        self.in_transaction.set(false);
        ended
    }
}

impl Drop for Connected {
    /// A client blocks while it closes, which an async thread may not.
    fn drop(&mut self) {
        if let Some(link) = self.link.take() {
            std::thread::spawn(move || drop(link));
        }
    }
}
