//! Downloads resume, are verified, happen once and explain their failures.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use cairn_embedded::{LocalModels, Progress};
use cairn_model::{ChatModel, LocalProvider, ModelError, Severity};
use tempfile::TempDir;
use tokio::sync::mpsc::{UnboundedReceiver, unbounded_channel};

use crate::hub::{Fault, Hub, REPOSITORY};
use crate::tiny::{self, ask};

/// The model as a new process would see it, and what it reports.
fn process(url: &str, cache: &TempDir) -> (Arc<dyn ChatModel>, UnboundedReceiver<Progress>) {
    let (sender, reports) = unbounded_channel();
    let models = LocalModels::from_environment()
        .with_cache(cache.path())
        .with_hub(url, Some("secret".into()))
        .with_progress(move |_, progress| drop(sender.send(progress)));
    (models.chat(REPOSITORY).unwrap(), reports)
}

async fn setup(faults: &[Fault]) -> (Hub, TempDir) {
    (Hub::start(tiny::files(0), faults).await, TempDir::new().unwrap())
}

fn entries(folder: &Path) -> Vec<PathBuf> {
    let mut paths: Vec<_> = folder.read_dir().unwrap().map(|entry| entry.unwrap().path()).collect();
    paths.sort();
    paths
}

fn home(cache: &TempDir) -> PathBuf {
    cache.path().join("hub").join(REPOSITORY)
}

#[track_caller]
fn assert_ends_run(error: &ModelError, parts: &[&str]) {
    assert_eq!(error.severity(), Severity::Run);
    assert!(parts.iter().all(|part| error.to_string().contains(part)), "{error}");
}

#[tokio::test]
async fn the_first_call_downloads_and_later_ones_need_no_network() {
    let (hub, cache) = setup(&[]).await;
    let (model, mut reports) = process(&hub.url, &cache);
    assert!(hub.requests().is_empty() && entries(cache.path()).is_empty());
    let first = ask(&*model).await.unwrap();

    let reports: Vec<_> = std::iter::from_fn(|| reports.try_recv().ok()).collect();
    let Progress::Notice(notice) = &reports[0] else { panic!("{reports:?}") };
    assert!(notice.to_string().contains("owner/tiny (1 MB)") && notice.to_string().contains("CAIRN_MODEL"));
    let size = tiny::files(0).values().map(|bytes| bytes.len() as u64).sum();
    let downloaded = reports.iter().position(|report| *report == Progress::Downloading { done: size, total: size });
    assert!(matches!(reports[downloaded.unwrap() + 1..], [Progress::Preparing { .. }, .., Progress::Ended]));
    assert!(hub.requests().iter().all(|head| head.contains("authorization: bearer secret")));
    assert_eq!(entries(&home(&cache)), ["lock", "ready-1-main"].map(|name| home(&cache).join(name)));

    let requests = hub.requests().len();
    let (model, mut reports) = process(&hub.url, &cache);
    assert_eq!(ask(&*model).await.unwrap(), first);
    assert!(hub.requests().len() == requests && reports.try_recv().is_err());
}

#[tokio::test]
async fn a_broken_connection_resumes_even_if_the_server_ignores_ranges() {
    let (hub, cache) = setup(&[Fault::Break(1000), Fault::Overloaded, Fault::Break(500), Fault::IgnoreRange]).await;
    ask(&*process(&hub.url, &cache).0).await.unwrap();
    assert_eq!(hub.weight_offsets(), [0, 1000, 1000, 1500]);
}

#[tokio::test]
async fn a_later_run_resumes_what_an_outage_ended() {
    let (hub, cache) = setup(&[Fault::Break(1000), Fault::Overloaded, Fault::Overloaded, Fault::Overloaded]).await;
    assert_ends_run(&ask(&*process(&hub.url, &cache).0).await.unwrap_err(), &["503", "run again to resume"]);
    ask(&*process(&hub.url, &cache).0).await.unwrap();
    assert_eq!(hub.weight_offsets().last(), Some(&1000));
}

#[tokio::test]
async fn a_corrupt_download_is_discarded() {
    let (hub, cache) = setup(&[Fault::FlipByte]).await;
    let (model, _) = process(&hub.url, &cache);
    assert_ends_run(&ask(&*model).await.unwrap_err(), &["model.safetensors did not match its checksum"]);
    ask(&*model).await.unwrap();
    assert_eq!(hub.weight_offsets(), [0, 0]);
}

#[tokio::test]
async fn two_processes_download_once() {
    let (hub, cache) = setup(&[]).await;
    let ((first, _), (second, mut reports)) = (process(&hub.url, &cache), process(&hub.url, &cache));
    let (first, second) = tokio::join!(biased; ask(&*first), ask(&*second));
    assert_eq!(first.unwrap(), second.unwrap());
    assert_eq!(reports.recv().await, Some(Progress::Waiting));
    assert_eq!(hub.weight_offsets(), [0]);
}

#[tokio::test]
async fn a_cancelled_download_lets_another_process_finish() {
    let (hub, cache) = setup(&[Fault::Stall(20_000)]).await;
    let (model, mut reports) = process(&hub.url, &cache);
    let stalled =
        async { while !matches!(reports.recv().await, Some(Progress::Downloading { done: 20_000.., .. })) {} };
    tokio::select! {
        reply = ask(&*model) => panic!("{reply:?}"),
        () = stalled => {}
    }
    assert_eq!(std::iter::from_fn(|| reports.try_recv().ok()).last(), Some(Progress::Ended));
    ask(&*process(&hub.url, &cache).0).await.unwrap();
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn a_full_disk_is_named() {
    let (hub, cache) = setup(&[Fault::Break(1000), Fault::Overloaded, Fault::Overloaded, Fault::Overloaded]).await;
    let (model, _) = process(&hub.url, &cache);
    ask(&*model).await.unwrap_err();
    let mut downloads = entries(&home(&cache).join("download")).into_iter();
    let partial = downloads.find(|path| path.metadata().unwrap().len() == 1000).unwrap();
    std::fs::remove_file(&partial).unwrap();
    std::os::unix::fs::symlink("/dev/full", &partial).unwrap();
    assert_ends_run(&ask(&*model).await.unwrap_err(), &["the disk is full", "XDG_CACHE_HOME"]);
}

#[tokio::test]
async fn no_network_is_named() {
    // A port that is ours, and on which nothing listens.
    let socket = tokio::net::TcpSocket::new_v4().unwrap();
    socket.bind("127.0.0.1:0".parse().unwrap()).unwrap();
    let url = format!("http://{}", socket.local_addr().unwrap());
    let error = ask(&*process(&url, &TempDir::new().unwrap()).0).await.unwrap_err();
    assert_ends_run(&error, &[&url, "refused", "HF_ENDPOINT"]);
    assert!(!error.to_string().contains("secret"));
}

#[tokio::test]
async fn a_wrong_name_is_named() {
    let (hub, cache) = setup(&[]).await;
    let models = LocalModels::from_environment().with_cache(cache.path()).with_hub(&hub.url, None);
    for name in ["tiny", "../tiny", "owner/..", "owner/tiny/more", "owner/ti?ny", "./model"] {
        assert_ends_run(&models.chat(name).err().unwrap(), &["local:OWNER/NAME"]);
    }
    assert_ends_run(&ask(&*models.chat("owner/other").unwrap()).await.unwrap_err(), &["404", "HF_TOKEN"]);
}

#[tokio::test]
async fn another_architecture_is_refused_before_its_weights_are_fetched() {
    let mut files = tiny::files(0);
    files.insert("config.json".into(), br#"{"model_type": "gpt2"}"#.to_vec());
    let hub = Hub::start(files, &[]).await;
    let error = ask(&*process(&hub.url, &TempDir::new().unwrap()).0).await.unwrap_err();
    assert_ends_run(&error, &["its architecture is gpt2"]);
    assert!(hub.weight_offsets().is_empty());
}
