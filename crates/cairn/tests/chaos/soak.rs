//! Steady load leaks no memory, descriptor or process.

use std::fs;
use std::time::{Duration, Instant};

use serde_json::json;

use crate::support::intake::{self, APPEND, COLLECTION, DOCUMENTS};
use crate::support::server::Server;
use crate::support::site::Site;
use crate::support::{assert_holds, eventually, setting};

/// The pace of the load, which leaves a shared machine usable.
const CYCLE: Duration = Duration::from_millis(500);
const WARM_UP: usize = 4;
/// The database opens up to eight readers as it needs them, each with two files, and the model's client keeps a
/// connection for each call that it has had under way at once.
const POOLED_DESCRIPTORS: usize = 16 + DOCUMENTS;
/// For the caches of those readers and of the allocator, in KiB.
const POOLED_MEMORY: usize = 32 << 10;

#[derive(Debug)]
struct Footprint {
    memory_kib: usize,
    descriptors: usize,
    threads: usize,
    children: usize,
}

impl Footprint {
    fn of(server: &Server) -> Self {
        let process = format!("/proc/{}", server.life.id());
        let list = |folder: &str| fs::read_dir(format!("{process}/{folder}")).unwrap().flatten();
        let status = fs::read_to_string(format!("{process}/status")).unwrap();
        let memory = status.split_once("RssAnon:").unwrap().1.split_whitespace().next().unwrap();
        // Zombies count too.
        let others = fs::read_dir("/proc").unwrap().flatten();
        let statuses = others.filter_map(|other| fs::read_to_string(other.path().join("status")).ok());
        Self {
            memory_kib: memory.parse().unwrap(),
            descriptors: list("fd").count(),
            threads: list("task").count(),
            children: statuses.filter(|status| status.contains(&format!("PPid:\t{}\n", server.life.id()))).count(),
        }
    }

    fn at_rest(server: &Server) -> Self {
        eventually("the server has no child", || Self::of(server).children == 0);
        Self::of(server)
    }
}

/// The whole life of one item: a run that is cancelled under way, and another that is approved and read.
fn cycle(site: &Site, server: &Server) -> Option<()> {
    let (item, uploads) = (server.new_item()?, intake::uploads(DOCUMENTS));
    let cancelled = server.trigger(&item, "first", &uploads)?;
    server.post(&format!("{cancelled}/cancel"), json!({}))?;
    server.rests(&cancelled, "cancelled")?;
    let run = server.trigger(&item, "second", &uploads)?;
    std::thread::scope(|scope| {
        let watcher = scope.spawn(|| server.send(&format!("GET {run}/stream"), "", b""));
        server.rests(&run, "awaiting_human")?;
        server.post(&format!("{run}/decisions"), json!({"choice": "approve"}))?;
        assert_holds(&watcher.join().unwrap()?.1, &["run_ended"]);
        server.rests(&run, "done")
    })?;
    assert_eq!(server.send(&format!("GET {item}/files/published.txt"), "", b"")?, (200, "published\n".to_owned()));
    server.get(&format!("/kb/collections/{COLLECTION}/search?q=pump"))?;
    site.model.asked("CLASSIFY");
    server.call(&format!("DELETE {item}"), "", b"").map(drop)
}

#[test]
fn steady_load_leaks_nothing() {
    let site = Site::new();
    intake::define(&site, APPEND);
    let server = Server::start(&site);
    server.post("/kb/collections", json!({"name": COLLECTION})).unwrap();
    (0..WARM_UP).for_each(|_| cycle(&site, &server).unwrap());

    let (start, began, length) =
        (Footprint::at_rest(&server), Instant::now(), Duration::from_secs(setting("SECONDS", 3)));
    println!("at the start: {start:?}");
    let (mut cycles, mut minutes) = (0, 0);
    while began.elapsed() < length {
        let next = Instant::now() + CYCLE;
        cycle(&site, &server).unwrap();
        cycles += 1;
        if began.elapsed().as_secs() / 60 > minutes {
            minutes += 1;
            println!("minute {minutes}, {cycles} cycles: {:?}", Footprint::at_rest(&server));
        }
        std::thread::sleep(next.saturating_duration_since(Instant::now()));
    }
    let end = Footprint::at_rest(&server);
    println!("after {cycles} cycles: {end:?}");
    assert!(end.descriptors <= start.descriptors + POOLED_DESCRIPTORS, "{start:?} became {end:?}");
    assert!(end.memory_kib <= start.memory_kib + POOLED_MEMORY, "{start:?} became {end:?}");
    assert!(end.threads <= 2 * start.threads + 16, "{start:?} became {end:?}");
    assert_eq!(site.processes().len(), 1, "only the server is left");
}
