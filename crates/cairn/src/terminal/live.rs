//! A run as it happens. Taking an event only counts and buffers, so a huge map costs the terminal a few lines a second.

use std::collections::HashMap;
use std::fmt::Write;
use std::sync::Arc;
use std::time::{Duration, Instant};

use cairn_engine::{Activity, Event, PhaseProgress, PhaseStatus, Progress, StepRef, Stream};
use console::{Alignment, measure_text_width, pad_str, strip_ansi_codes, style};
use indicatif::{HumanCount, ProgressBar, ProgressStyle};

use super::{FOOTER, note, tell, text};

/// How often [`Live::draw`] should be called.
pub const FRAME: Duration = Duration::from_millis(80);
/// How often a log that cannot be redrawn is told the counts.
const HEARTBEAT: Duration = Duration::from_secs(10);
/// Output without a line break is shown once it is this long.
const LONGEST_LINE: usize = 4096;

/// How much is told.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Detail {
    /// Only notices.
    Quiet,
    /// The first lines of each topic.
    Normal,
    /// Every line, tool calls too.
    Verbose,
}

/// Lines that are rationed together, within a phase.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Topic {
    Steps,
    Retries,
    Failures,
    Output,
    Notices,
}

impl Topic {
    fn ration(self) -> (usize, &'static str) {
        match self {
            Self::Steps => (20, "steps"),
            Self::Retries => (10, "retries"),
            Self::Failures => (10, "failures"),
            Self::Output => (200, "lines of output"),
            Self::Notices => (20, "notices"),
        }
    }
}

/// What a person sees while a run executes.
pub struct Live {
    detail: Detail,
    progress: Progress,
    /// Lines since the last frame.
    pending: String,
    told: HashMap<Topic, usize>,
    /// Commands' output after their last line break.
    unfinished: HashMap<(Arc<str>, Arc<str>), [String; 2]>,
    board: ProgressBar,
    began: Instant,
    last_heartbeat: Instant,
}

impl Live {
    /// Starts with an empty screen.
    pub fn new(detail: Detail) -> Self {
        let board = match (detail, ProgressStyle::with_template("{msg}")) {
            (Detail::Normal | Detail::Verbose, Ok(style)) => FOOTER.add(ProgressBar::no_length().with_style(style)),
            _ => ProgressBar::hidden(),
        };
        Self {
            detail,
            progress: Progress::default(),
            pending: String::new(),
            told: HashMap::new(),
            unfinished: HashMap::new(),
            board,
            began: Instant::now(),
            last_heartbeat: Instant::now(),
        }
    }

    /// Takes the next event.
    pub fn apply(&mut self, event: &Event) {
        self.progress.apply(event);
        match event {
            Event::PhaseEntered { .. } => self.told.clear(),
            Event::StepStarted { at, reason } => self.step_line(Topic::Steps, at, || reason.clone()),
            Event::StepRetrying { at, attempt, reason } => {
                self.end_output(at);
                self.step_line(Topic::Retries, at, || format!("attempt {attempt}, because {reason}"));
            }
            Event::StepPassed { at, .. } | Event::StepFailed { at, .. } => self.end_output(at),
            Event::FailureCollected { failure } if self.admits(Topic::Failures) => {
                let label = text::step_label(&failure.step, &failure.key);
                self.push(format_args!("{} {label}: {}", style("✗").for_stderr().red(), text::line(&failure.error)));
            }
            Event::Activity { at, activity } => self.activity(at, activity),
            Event::Notice { message } if self.admits(Topic::Notices) => self.push(note(message)),
            Event::Log { text } if self.admits(Topic::Output) => self.push(text::plain(text.trim_end())),
            _ => {}
        }
    }

    /// Shows what has happened since the last frame.
    pub fn draw(&mut self) {
        if !self.board.is_hidden() {
            let clock = style(text::duration(Duration::from_secs(self.began.elapsed().as_secs().max(1))));
            self.board.set_message(format!("{}\n  {}", phases(&self.progress.phases), clock.for_stderr().dim()));
        } else if self.detail != Detail::Quiet && self.last_heartbeat.elapsed() >= HEARTBEAT {
            self.last_heartbeat = Instant::now();
            let running = self.progress.phases.iter().filter(|phase| phase.status == PhaseStatus::Running);
            running.map(|phase| phase_line(phase, 0)).collect::<Vec<_>>().into_iter().for_each(|line| self.push(line));
        }
        self.flush();
    }

    fn activity(&mut self, at: &StepRef, activity: &Activity) {
        match activity {
            Activity::Output { stream, text } => {
                let key = (at.step.clone(), at.key.clone());
                let unfinished = &mut self.unfinished.entry(key).or_default()[usize::from(*stream == Stream::Stderr)];
                unfinished.push_str(text);
                let complete = unfinished.rfind(['\n', '\r']).map_or(0, |end| end + 1);
                let end = if unfinished.len() - complete > LONGEST_LINE { unfinished.len() } else { complete };
                let lines: String = unfinished.drain(..end).collect();
                self.output(at, &lines);
            }
            Activity::Restarted { reason } => self.step_line(Topic::Retries, at, || format!("asking again: {reason}")),
            Activity::ToolCall { name, arguments, .. } if self.detail == Detail::Verbose => {
                self.step_line(Topic::Steps, at, || format!("{name} {:.200}", arguments.to_string()));
            }
            _ => {}
        }
    }

    fn end_output(&mut self, at: &StepRef) {
        if !self.unfinished.is_empty() {
            for rest in self.unfinished.remove(&(at.step.clone(), at.key.clone())).into_iter().flatten() {
                self.output(at, &rest);
            }
        }
    }

    /// A lone command's output is shown whole; that of a map's many commands is rationed.
    fn output(&mut self, at: &StepRef, lines: &str) {
        let label = style(format!("{} │", text::step_label(&at.step, &at.key))).for_stderr().dim();
        for line in lines.lines().flat_map(|line| line.split_terminator('\r')) {
            if (at.map.is_none() && self.detail != Detail::Quiet) || self.admits(Topic::Output) {
                self.push(format_args!("  {label} {}", text::plain(&strip_ansi_codes(line))));
            }
        }
    }

    fn step_line(&mut self, topic: Topic, at: &StepRef, message: impl FnOnce() -> String) {
        if self.admits(topic) {
            let message = style(text::line(&message())).for_stderr().dim();
            self.push(format_args!("→ {}: {message}", text::step_label(&at.step, &at.key)));
        }
    }

    /// Whether there is room for another line on `topic`. The first one refused says so.
    fn admits(&mut self, topic: Topic) -> bool {
        match self.detail {
            Detail::Verbose => return true,
            Detail::Quiet if topic != Topic::Notices => return false,
            Detail::Quiet | Detail::Normal => {}
        }
        let (ration, noun) = topic.ration();
        let told = *self.told.entry(topic).and_modify(|told| *told += 1).or_default();
        if told == ration {
            self.push(style(format!("… further {noun} are not listed; --verbose lists all")).for_stderr().dim());
        }
        told < ration
    }

    fn push(&mut self, line: impl std::fmt::Display) {
        _ = writeln!(self.pending, "{line}");
    }

    fn flush(&mut self) {
        if self.pending.pop().is_some() {
            tell(std::mem::take(&mut self.pending));
        }
    }
}

impl Drop for Live {
    fn drop(&mut self) {
        self.board.finish_and_clear();
        FOOTER.remove(&self.board);
        self.flush();
    }
}

/// One line for each phase, such as `✓ Classify  27/30 · 3 failed`.
pub fn phases(phases: &[PhaseProgress]) -> String {
    let width = phases.iter().map(|phase| measure_text_width(&text::line(&phase.title))).max().unwrap_or_default();
    phases.iter().map(|phase| phase_line(phase, width)).collect::<Vec<_>>().join("\n")
}

fn phase_line(phase: &PhaseProgress, width: usize) -> String {
    let (mark, state) = match phase.status {
        PhaseStatus::Pending => (style("·").dim(), None),
        PhaseStatus::Running => (style("▸").cyan(), None),
        PhaseStatus::AwaitingHuman => (style("?").yellow(), Some("waiting for a decision")),
        PhaseStatus::Done if phase.failed > 0 => (style("!").yellow(), None),
        PhaseStatus::Done => (style("✓").green(), None),
        PhaseStatus::Error => (style("✗").red(), None),
        PhaseStatus::Cancelled => (style("✗").yellow(), Some("stopped")),
        PhaseStatus::Skipped => (style("-").dim(), Some("not reached")),
    };
    let share = (phase.total > 0).then(|| format!("{}/{}", HumanCount(phase.done), HumanCount(phase.total)));
    let counts = [(phase.reused, "reused"), (phase.failed, "failed"), (phase.skipped, "skipped")];
    let counts = counts.into_iter().filter(|&(count, _)| count > 0);
    let counts = counts.map(|(count, word)| format!("{} {word}", HumanCount(count)));
    let facts: Vec<String> = share.into_iter().chain(counts).chain(state.map(str::to_owned)).collect();
    let title = text::line(&phase.title);
    format!("{mark} {}  {}", pad_str(&title, width, Alignment::Left, None), facts.join(" · ")).trim_end().to_owned()
}
