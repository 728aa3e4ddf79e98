//! Counts of requests, and the Prometheus text format.

use std::collections::BTreeMap;
use std::fmt::{self, Display, Write};
use std::time::Duration;

use parking_lot::Mutex;

/// The upper bounds of the histogram's buckets, in seconds.
const BOUNDS: [f64; 7] = [0.001, 0.005, 0.025, 0.1, 0.5, 2.5, 10.0];

/// What has been answered since the server started.
#[derive(Default)]
pub(crate) struct Metrics {
    by_operation: Mutex<BTreeMap<Operation, Tally>>,
}

/// Neither part is the client's own text, so there are few operations and their labels need no escaping.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Operation {
    pub method: &'static str,
    pub route: String,
}

#[derive(Default)]
struct Tally {
    by_status: BTreeMap<u16, u64>,
    within_bound: [u64; BOUNDS.len()],
    seconds: f64,
}

impl Metrics {
    pub(crate) fn count(&self, operation: Operation, status: u16, took: Duration) {
        let seconds = took.as_secs_f64();
        let mut by_operation = self.by_operation.lock();
        let tally = by_operation.entry(operation).or_default();
        *tally.by_status.entry(status).or_default() += 1;
        tally.seconds += seconds;
        for (count, bound) in tally.within_bound.iter_mut().zip(BOUNDS) {
            *count += u64::from(seconds <= bound);
        }
    }

    pub(crate) fn write(&self, text: &mut String) -> fmt::Result {
        let by_operation = self.by_operation.lock();
        describe(text, "cairn_http_requests_total", "counter", "Requests answered.")?;
        for (operation, tally) in by_operation.iter() {
            for (status, count) in &tally.by_status {
                writeln!(text, "cairn_http_requests_total{{{operation},status=\"{status}\"}} {count}")?;
            }
        }
        let name = "cairn_http_request_duration_seconds";
        describe(text, name, "histogram", "Time until the head of the response.")?;
        for (operation, tally) in by_operation.iter() {
            for (count, bound) in tally.within_bound.iter().zip(BOUNDS) {
                writeln!(text, "{name}_bucket{{{operation},le=\"{bound}\"}} {count}")?;
            }
            let all: u64 = tally.by_status.values().sum();
            writeln!(text, "{name}_bucket{{{operation},le=\"+Inf\"}} {all}")?;
            writeln!(text, "{name}_sum{{{operation}}} {}", tally.seconds)?;
            writeln!(text, "{name}_count{{{operation}}} {all}")?;
        }
        Ok(())
    }
}

/// Opens a family of metrics.
pub(crate) fn describe(text: &mut String, name: &str, kind: &str, help: &str) -> fmt::Result {
    writeln!(text, "# HELP {name} {help}\n# TYPE {name} {kind}")
}

impl Display for Operation {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "method=\"{}\",route=\"{}\"", self.method, self.route)
    }
}
