use std::time::Duration;

use cairn_convert::{Converter, Limits, Problem};

use crate::support::{fixture, refused, zipped};

/// Parsing takes time in the square of the depth: hours, here.
fn endless_page() -> Vec<u8> {
    "<div>".repeat(2_000_000).into_bytes()
}

async fn refused_under(limits: Limits, name: &str, bytes: &[u8]) -> Problem {
    Converter::new().with_limits(limits).convert(name, bytes).await.unwrap_err().problem
}

#[tokio::test]
async fn a_parser_that_runs_on_is_stopped() {
    let limits = Limits { time: Duration::from_millis(200), ..Limits::default() };
    assert!(matches!(refused_under(limits, "a.html", &endless_page()).await, Problem::TimedOut(_)));
}

#[tokio::test]
async fn size_and_text_are_bounded() {
    let defaults = Limits::default();
    for limits in [Limits { file_bytes: 100, ..defaults }, Limits { text_bytes: 100, ..defaults }] {
        assert!(matches!(refused_under(limits, "a.docx", &fixture("report.docx")).await, Problem::TooLarge(_)));
    }
}

#[tokio::test]
async fn an_archive_that_declares_too_much_is_refused_unopened() {
    let mut bytes = zipped([("word/document.xml", &b"<a/>"[..])]);
    let directory = bytes.windows(4).position(|window| window == b"PK\x01\x02").unwrap();
    bytes[directory + 24..directory + 28].copy_from_slice(&3_000_000_000u32.to_le_bytes());
    assert!(matches!(refused("bomb.docx", bytes).await, Problem::TooLarge(_)));
}

#[cfg(target_os = "linux")]
mod linux {
    use super::*;

    #[tokio::test]
    async fn a_parser_that_runs_out_of_memory_ends_alone() {
        let limits = Limits { memory_bytes: 48 << 20, ..Limits::default() };
        let problem = refused_under(limits, "a.html", "<br>".repeat(2_000_000).as_bytes()).await;
        assert!(matches!(&problem, Problem::TooLarge(cause) if cause.contains("memory")), "{problem}");
    }

    #[tokio::test]
    async fn dropping_a_conversion_ends_its_process() {
        use rustix::event::{PollFd, PollFlags, poll};
        use rustix::process::{Pid, PidfdFlags, pidfd_open};

        let (converter, page) = (Converter::new(), endless_page());
        let mut conversion = Box::pin(converter.convert("a.html", &page));
        assert!(futures_util::poll!(&mut conversion).is_pending());
        let child = std::fs::read_to_string("/proc/thread-self/children").unwrap();
        let child = pidfd_open(Pid::from_raw(child.trim().parse().unwrap()).unwrap(), PidfdFlags::empty()).unwrap();
        drop(conversion);
        assert_eq!(poll(&mut [PollFd::new(&child, PollFlags::IN)], None).unwrap(), 1);
    }
}
