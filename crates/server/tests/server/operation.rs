//! What an operator watches: health, metrics and the log.

use serde_json::json;

use crate::client::gate;
use crate::site::Site;

#[tokio::test]
async fn metrics_count_runs_and_routes_without_anyones_text() {
    let site = Site::start().await;
    assert_eq!(site.admin.holding(None).get("/healthz").await.ok(), json!({"status": "ok"}));
    let item = site.admin.item().await;
    item.define(json!([gate()])).await;
    item.run().await;
    item.get("/files/zanzibar").await.refused(404);
    site.admin.get("/zanzibar").await.refused(404);
    let metrics = site.admin.get("/metrics").await.text();
    for line in [
        "cairn_runs{status=\"awaiting_human\"} 1",
        "cairn_http_requests_total{method=\"POST\",route=\"/a/{slug}/items\",status=\"201\"} 1",
        "cairn_http_request_duration_seconds_bucket{method=\"GET\",route=\"none\",le=\"+Inf\"} 1",
    ] {
        assert!(metrics.lines().any(|found| found == line), "{line} is not in\n{metrics}");
    }
    assert!(!metrics.contains("zanzibar") && !metrics.contains(item.id()));
}
