//! A model server that fails three calls in ten, in the ways that real ones do.

use std::collections::BTreeMap;
use std::sync::Arc;

use cairn_testkit::{Answer, Raw, chunk};
use parking_lot::Mutex;
use serde_json::json;

use crate::support::intake::{self, APPEND};
use crate::support::site::Site;
use crate::support::{seeded, setting};

/// A longer streak is meant to fail its step, and waiting it out would take seconds.
const LONGEST_STREAK: usize = 4;

/// Wherever a failure holds text, it is text that would pass for a result.
fn failures() -> Vec<Answer> {
    let wrong = r#"{"digest": "never finished"}"#;
    let begun = || chunk(json!({"content": wrong}), None);
    let overloaded = json!({"error": {"code": 502, "message": "the provider is overloaded"}});
    let delay = json!([{"error": {"code": 429, "message": "slow down", "details": [{"retryDelay": "0.02s"}]}}]);
    let error_line = format!("data: {}\n\nerror: {}\n\n", begun(), json!({"code": 500, "message": "the slot died"}));
    let raw = [
        Raw::error(500, "internal error"),
        Raw::error(408, "timed out"),
        Raw::error(529, "overloaded"),
        Raw::error(503, "unavailable").header("retry-after-ms", "20"),
        Raw::error(429, "rate limit reached").header("retry-after-ms", "20"),
        Raw::new(429, delay),
        Raw::new(502, "<html>Bad Gateway</html>"),
        Raw::new(200, &overloaded).header("Content-Type", "application/json"),
        Raw::events([begun()]),
        Raw::events([begun()]).broken(),
        Raw::events([begun(), overloaded]).done(),
        Raw::events([]).broken(),
        Raw::events([chunk(json!({}), Some("stop"))]).done(),
        Raw::events([chunk(json!({"reasoning_content": wrong}), Some("stop"))]).done(),
        Raw::new(200, error_line).header("Content-Type", "text/event-stream").done(),
    ];
    raw.into_iter().map(Answer::from).chain([Answer::Cut(wrong.to_owned()), "not the object".into()]).collect()
}

#[test]
fn every_element_gets_its_true_result() {
    let (site, documents, mut random) = (Site::new(), setting("DOCUMENTS", 40) as usize, seeded());
    intake::set_up(&site, APPEND, documents);
    // Drawn beforehand, so that the seed decides them whatever order the calls come in.
    let (kinds, mut failed) = (failures(), 0);
    let mut streaks = BTreeMap::new();
    for (path, _) in intake::uploads(documents) {
        let length = (0..LONGEST_STREAK).take_while(|_| random.f64() < 0.3).count();
        streaks.insert(path, kinds.iter().cycle().skip(failed).take(length).cloned().collect::<Vec<_>>());
        failed += length;
    }
    let streaks = Arc::new(Mutex::new(streaks));
    site.model.on_call("CLASSIFY", move |call| {
        let failure = streaks.lock().get_mut(&call.argument()).unwrap().pop();
        failure.unwrap_or_else(|| intake::classify(call).into())
    });

    let paused = site.exits(3, &["run", "w"]);
    assert_eq!(paused["failures"], json!([]));
    intake::assert_folder_waits(&site, &paused);
    let run = site.exits(0, &["decide", "approve"]);
    intake::assert_folder_finished(&site, &run, documents);
    assert_eq!(site.model.calls().len(), documents + failed, "one call for each failure, and one that passed");
    println!("{documents} documents filed; {failed} of {} calls failed", documents + failed);
}
