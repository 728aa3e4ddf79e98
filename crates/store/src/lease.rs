//! Locks among machines. A frozen process would keep a file lock for ever, so a lease lasts only while it is renewed.
//!
//! Each taking of a lease is an attempt, with a number that is never used again. A write under the lease checks, in its
//! own transaction, that the stored number is still its own. The records' safety rests on no clock; clocks decide
//! how soon the next attempt may begin, and let a holder stop changing files before that.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Once, Weak};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use sea_query::{Expr, ExprTrait, LockBehavior, LockType, OnConflict, Query};

use crate::driver::{Driver, Purpose, Session};
use crate::{Connection, Database, Dialect, Result, StoreError};

/// How long a lease lasts after it was last renewed.
pub const LEASE_TERM: Duration = Duration::from_secs(5);
const RENEWAL_PERIOD: Duration = Duration::from_millis(500);

/// The sole right to something, until it is dropped or lost.
pub struct Lease {
    database: Database,
    grant: Arc<Grant>,
    took_over: bool,
}

pub(crate) struct Grant {
    attempt: u64,
    /// By this machine's clock, and before the moment that is stored.
    valid_until: Mutex<Instant>,
}

/// The database's clock, `ahead` from now, so that the machines' own need not agree.
fn clock(dialect: Dialect, ahead: Duration) -> Expr {
    let now = Expr::cust(match dialect {
        Dialect::Sqlite => "CAST(unixepoch('subsec') * 1000 AS INTEGER)",
        Dialect::Postgres => "CAST(extract(epoch FROM clock_timestamp()) * 1000 AS BIGINT)",
    });
    now.add(ahead.as_millis() as i64)
}

impl Database {
    /// Takes the lease of this name, unless another holder's has yet to run out.
    pub async fn try_lease(&self, name: &str) -> Result<Option<Lease>> {
        let (name, database) = (name.to_owned(), Self { shared: self.shared.clone(), fence: None });
        let taking = database.write(move |transaction| {
            let (asked, dialect) = (Instant::now(), transaction.dialect());
            let expired = Expr::col("name").eq(&name).and(Expr::col("expires").lt(clock(dialect, Duration::ZERO)));
            let took_over = transaction.execute(Query::delete().from_table("leases").and_where(expired))? > 0;
            let mut take = Query::insert();
            take.into_table("leases").columns(["name", "expires"]);
            take.values_panic([Expr::val(name), clock(dialect, LEASE_TERM)]);
            take.on_conflict(OnConflict::column("name").do_nothing().to_owned()).returning_col("id");
            Ok::<_, StoreError>(transaction.optional(&take, |row| row.get(0))?.map(|id| (id, asked, took_over)))
        });
        Ok(taking.await?.map(|(attempt, asked, took_over)| {
            let grant = Arc::new(Grant { attempt, valid_until: Mutex::new(asked + LEASE_TERM) });
            self.shared.renewals.keep(&grant, &self.shared.driver);
            Lease { database: Self { fence: Some(grant.clone()), ..database }, grant, took_over }
        }))
    }
}

impl Lease {
    /// The number of this attempt.
    pub fn attempt(&self) -> u64 {
        self.grant.attempt
    }

    /// Whether nobody else can have it yet. Once false, it stays so.
    pub fn is_held(&self) -> bool {
        self.grant.is_held()
    }

    /// Completes once it is no longer held.
    pub async fn lost(&self) -> StoreError {
        while self.is_held() {
            let valid_until = *self.grant.valid_until.lock();
            tokio::time::sleep_until(valid_until.min(Instant::now() + RENEWAL_PERIOD).into()).await;
        }
        StoreError::LeaseLost
    }

    /// Whether the last holder lost it, and so may still wake.
    pub fn took_over(&self) -> bool {
        self.took_over
    }

    /// The records, with every write refused once the lease is lost or dropped.
    pub fn database(&self) -> &Database {
        &self.database
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        // One that was lost is left to run out, which tells the next holder that it is taking over.
        if self.is_held() {
            let attempt = self.grant.attempt;
            drop(self.database.shared.writer.submit(Purpose::Write, move |transaction| {
                transaction.execute(Query::delete().from_table("leases").and_where(Expr::col("id").eq(attempt)))
            }));
        }
        self.grant.forfeit();
    }
}

impl Grant {
    fn is_held(&self) -> bool {
        let valid_until = self.valid_until.lock();
        Instant::now() < *valid_until
    }

    pub fn forfeit(&self) {
        *self.valid_until.lock() = Instant::now();
    }

    fn extend(&self, until: Instant) {
        let mut valid_until = self.valid_until.lock();
        if Instant::now() < *valid_until {
            *valid_until = until;
        }
    }

    /// Writes take turns, so no other attempt can begin between this and the commit.
    pub fn verify(&self, connection: &Connection<'_>) -> Result<()> {
        let mut stored = Query::select();
        stored.column("id").from("leases").and_where(Expr::col("id").eq(self.attempt));
        if self.is_held() && connection.optional(&stored, |_| Ok(()))?.is_some() {
            return Ok(());
        }
        self.forfeit();
        Err(StoreError::LeaseLost)
    }
}

/// Renews all of a process's leases in one statement. It has a thread and a session of its own, so that neither busy
/// tasks nor a long write can cost a lease.
pub(crate) struct Renewals {
    grants: Arc<Grants>,
    started: Once,
}

type Grants = Mutex<BTreeMap<u64, Arc<Grant>>>;

impl Default for Renewals {
    fn default() -> Self {
        Self { grants: Arc::default(), started: Once::new() }
    }
}

impl Renewals {
    fn keep(&self, grant: &Arc<Grant>, driver: &Arc<dyn Driver>) {
        self.grants.lock().insert(grant.attempt, grant.clone());
        self.started.call_once(|| {
            let (grants, driver) = (Arc::downgrade(&self.grants), driver.clone());
            std::thread::spawn(move || keep_renewing(&grants, &*driver));
        });
    }
}

fn keep_renewing(grants: &Weak<Grants>, driver: &dyn Driver) {
    let mut session = None;
    loop {
        std::thread::sleep(RENEWAL_PERIOD);
        let Some(grants) = grants.upgrade() else { return };
        grants.lock().retain(|_, grant| grant.is_held());
        let held = grants.lock().clone();
        // A fault needs no report: the leases run out, and their holders' next writes say so.
        if !held.is_empty() {
            let opened = session.take().map_or_else(|| driver.connect(), Ok);
            session = opened.and_then(|opened| renew(&*opened, &held).map(|()| opened)).ok();
        }
    }
}

/// In no transaction, so that a process frozen here leaves no row locked.
fn renew(session: &dyn Session, held: &BTreeMap<u64, Arc<Grant>>) -> Result<()> {
    let (asked, mut renewal) = (Instant::now(), Query::update());
    renewal.table("leases").value("expires", clock(session.dialect(), LEASE_TERM)).returning_col("id");
    // A row that is locked is being deleted, and waiting for it could deadlock with the writer.
    let mut free = Query::select();
    free.column("id").from("leases").and_where(Expr::col("id").is_in(held.keys().copied()));
    free.lock_with_behavior(LockType::Update, LockBehavior::SkipLocked);
    renewal.and_where(Expr::col("id").in_subquery(free));
    let renewed = BTreeSet::<u64>::from_iter(Connection(session).all(&renewal, |row| row.get(0))?);
    for (attempt, grant) in held {
        if renewed.contains(attempt) { grant.extend(asked + LEASE_TERM) } else { grant.forfeit() }
    }
    Ok(())
}
