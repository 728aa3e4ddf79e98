//! The child's side: takes the process over before `main`, limits itself, does one job and exits.

use std::io::{self, BufRead, Read, Write};
use std::{process, thread};

use serde::Serialize;

use super::{Job, Request, WORKER_VARIABLE};
use crate::Problem;
use crate::document::Section;
use crate::readers::{html, office, pdf, raster};

/// The exit code for a fault that is not the file's.
pub const CANNOT_WORK: i32 = 70;
const PARSER_PANICKED: i32 = 101;
/// Parsers recurse as deeply as a document nests, and the main thread's stack depends on the user's shell.
const STACK_BYTES: usize = 16 << 20;

// SAFETY: the loader calls each pointer in this section once, before `main`, with arguments that a C function may
// ignore. `enter` does not unwind, and uses only parts of the standard library that need no setting up by `main`.
#[allow(unsafe_code)]
#[used]
#[cfg_attr(all(unix, not(target_vendor = "apple")), unsafe(link_section = ".init_array"))]
#[cfg_attr(target_vendor = "apple", unsafe(link_section = "__DATA,__mod_init_func"))]
#[cfg_attr(windows, unsafe(link_section = ".CRT$XCU"))]
static BEFORE_MAIN: extern "C" fn() = enter;

extern "C" fn enter() {
    if std::env::var_os(WORKER_VARIABLE).is_none() {
        return;
    }
    if let Err(error) = serve() {
        eprintln!("{error}");
        process::exit(CANNOT_WORK);
    }
    process::exit(0);
}

fn serve() -> io::Result<()> {
    let mut line = String::new();
    io::stdin().lock().read_line(&mut line)?;
    let request: Request = serde_json::from_str(&line)?;
    let mut bytes = vec![0; request.length];
    io::stdin().read_exact(&mut bytes)?;
    // The parent sends nothing more, so this read returns only when it is gone, however it died.
    thread::Builder::new().spawn(|| {
        let _ = io::stdin().read(&mut [0]);
        process::exit(CANNOT_WORK);
    })?;
    let parser = thread::Builder::new().stack_size(STACK_BYTES).spawn(move || work(request, bytes))?;
    parser.join().unwrap_or_else(|_| process::exit(PARSER_PANICKED))
}

fn work(request: Request, bytes: Vec<u8>) -> io::Result<()> {
    #[cfg(unix)]
    limit_resources(request.memory_bytes)?;
    let bounded = |sections: Vec<Section>| {
        if sections.iter().map(|section| section.text.len() as u64).sum::<u64>() > request.text_bytes {
            return Err(Problem::over_limit("its text is", request.text_bytes));
        }
        Ok(sections)
    };
    match &request.job {
        Job::ReadHtml => answer(html::read(&bytes).and_then(bounded)),
        Job::ReadPdf => answer(pdf::read(bytes).and_then(bounded)),
        Job::ReadOffice => answer(office::read(bytes).and_then(bounded)),
        Job::FitImage(limits) => answer(raster::fit(&bytes, *limits)),
        Job::DrawPages(pages, limits) => answer(pdf::draw(bytes, pages, *limits)),
    }
}

fn answer(result: Result<impl Serialize, Problem>) -> io::Result<()> {
    let mut output = io::BufWriter::with_capacity(1 << 16, io::stdout().lock());
    serde_json::to_writer(&mut output, &result)?;
    output.flush()
}

#[cfg(unix)]
fn limit_resources(memory_bytes: u64) -> io::Result<()> {
    use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

    // A core file would leave the document's text lying in the current folder.
    for (resource, wanted) in [(Resource::Core, 0), (Resource::Data, memory_bytes)] {
        let limit = getrlimit(resource);
        let current = Some(limit.current.map_or(wanted, |inherited| inherited.min(wanted)));
        let set = setrlimit(resource, Rlimit { current, ..limit });
        // Only Linux counts mapped memory as data; other systems may refuse a limit that they would not enforce.
        if cfg!(target_os = "linux") {
            set?;
        }
    }
    Ok(())
}
