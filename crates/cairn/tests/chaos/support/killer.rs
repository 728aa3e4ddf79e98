//! Choosing when a process dies, and seeing to it.

use std::collections::BTreeMap;
use std::io::{BufReader, Read};
use std::os::unix::process::ExitStatusExt;
use std::process::{Child, Command, Output};
use std::sync::{Arc, mpsc};
use std::thread;
use std::time::Duration;

use fastrand::Rng;
use parking_lot::Mutex;
use serde_json::Value;

use super::site::Ended;
use super::{eventually, seeded};

const SIGKILL: i32 = 9;
pub const RANDOM: &str = "random";

#[derive(Debug)]
pub enum Kill {
    Never,
    After(Duration),
    /// At the nth arrival at a fault point.
    At(&'static str, u32),
}

/// A fault point, and how often a process may come to it.
pub type Point = (&'static str, u32);

/// One process. Dropping it kills it.
pub struct Life {
    child: Arc<Mutex<Child>>,
    /// Dropping it calls off the timer.
    _timer: mpsc::Sender<()>,
}

impl Life {
    pub fn begin(mut command: Command, kill: &Kill) -> Self {
        if let Kill::At(point, nth) = kill {
            command.env("CAIRN_FAULT", format!("{point}:{nth}"));
        }
        let (child, (timer, called_off)) = (Arc::new(Mutex::new(command.spawn().unwrap())), mpsc::channel());
        if let &Kill::After(delay) = kill {
            let child = child.clone();
            thread::spawn(move || called_off.recv_timeout(delay).or_else(|_| child.lock().kill()));
        }
        Self { child, _timer: timer }
    }

    pub fn id(&self) -> u32 {
        self.child.lock().id()
    }

    pub fn goes_on(&self) -> bool {
        self.child.lock().try_wait().unwrap().is_none()
    }

    pub fn first_answer(&self) -> Option<Value> {
        let answers = BufReader::new(self.child.lock().stdout.take().unwrap());
        serde_json::Deserializer::from_reader(answers).into_iter().next()?.ok()
    }

    /// Waits for its end; none if that was a kill.
    pub fn end(self) -> Option<Ended> {
        let (stdout, stderr) = {
            let mut child = self.child.lock();
            (child.stdout.take(), child.stderr.take())
        };
        let stderr = thread::spawn(|| read_all(stderr));
        let stdout = thread::spawn(|| read_all(stdout));
        eventually("the process has ended", || !self.goes_on());
        let status = self.child.lock().wait().unwrap();
        let output = || Output { status, stdout: stdout.join().unwrap(), stderr: stderr.join().unwrap() };
        (status.signal() != Some(SIGKILL)).then(|| output().into())
    }
}

fn read_all(pipe: Option<impl Read>) -> Vec<u8> {
    let mut bytes = Vec::new();
    if let Some(mut pipe) = pipe {
        pipe.read_to_end(&mut bytes).unwrap();
    }
    bytes
}

impl Drop for Life {
    fn drop(&mut self) {
        let mut child = self.child.lock();
        child.kill().unwrap();
        child.wait().unwrap();
    }
}

/// Plans kills, and counts those that happened.
pub struct Killer {
    pub random: Rng,
    pub kills: BTreeMap<&'static str, u64>,
    /// How long each stage last took when it was left alone, so that random moments fall within it on any machine.
    spans: BTreeMap<&'static str, Duration>,
}

impl Killer {
    pub fn new() -> Self {
        Self { random: seeded(), kills: BTreeMap::new(), spans: BTreeMap::new() }
    }

    pub fn total(&self) -> u64 {
        self.kills.values().sum()
    }

    /// A point that has never been hit comes first. After that, half of the kills are at random moments.
    pub fn plan(&mut self, stage: &'static str, points: &[Point]) -> Kill {
        let untried = points.iter().find(|(point, _)| !self.kills.contains_key(point));
        match (untried, self.spans.get(stage).filter(|_| self.random.bool())) {
            (Some((point, _)), _) => Kill::At(point, 1),
            (None, Some(span)) => Kill::After(span.mul_f64(self.random.f64())),
            (None, None) => {
                let (point, arrivals) = self.random.choice(points).unwrap();
                Kill::At(point, self.random.u32(1..=*arrivals))
            }
        }
    }

    pub fn note_kill(&mut self, kill: &Kill) {
        let place = match kill {
            Kill::Never => panic!("something else killed the process"),
            Kill::After(_) => RANDOM,
            Kill::At(point, _) => point,
        };
        *self.kills.entry(place).or_default() += 1;
    }

    pub fn note_span(&mut self, stage: &'static str, span: Duration) {
        // A life that only finishes another's work is short, so the estimate falls slowly.
        let known = self.spans.entry(stage).or_default();
        *known = span.max(known.mul_f64(0.8));
    }
}
