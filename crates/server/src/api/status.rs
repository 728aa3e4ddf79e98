//! The server about itself: its health, its metrics and its description.

use std::fmt::{self, Write};
use std::sync::LazyLock;

use axum::extract::State;
use axum::http::StatusCode;
use axum::http::header::CONTENT_TYPE;
use axum::response::IntoResponse;
use axum::{Extension, Json};
use cairn_runtime::{Actor, Metrics};
use serde::Serialize;
use utoipa::ToSchema;
use utoipa_axum::routes;

use super::Routes;
use crate::Problem;
use crate::problem::Result;
use crate::server::App;
use crate::wire::metrics::describe;

/// Each is reported even at zero, so that no series has gaps.
const STATUSES: [&str; 6] = ["pending", "running", "awaiting_human", "done", "error", "cancelled"];

pub(super) fn public_routes() -> Routes {
    Routes::new().routes(routes!(get_health)).routes(routes!(get_openapi))
}

pub(super) fn routes() -> Routes {
    Routes::new().routes(routes!(get_metrics))
}

#[derive(Serialize, ToSchema)]
struct Health {
    /// Always `ok`; a server that cannot read its records answers 503.
    status: &'static str,
}

/// Whether the server is up and can read its records.
#[utoipa::path(get, path = "/healthz", tag = "server", responses((status = OK, body = Health)))]
async fn get_health(State(app): State<App>) -> Result<Json<Health>> {
    app.runtime.actor(Actor::first().id.as_str()).await.map_err(|error| {
        tracing::error!(%error, "the health check failed");
        Problem::new(StatusCode::SERVICE_UNAVAILABLE, "the records cannot be read; the server's log says why")
    })?;
    Ok(Json(Health { status: "ok" }))
}

/// This description.
#[utoipa::path(get, path = "/openapi.json", tag = "server", responses((status = OK, body = Object)))]
async fn get_openapi() -> impl IntoResponse {
    static TEXT: LazyLock<String> = LazyLock::new(|| super::openapi().to_string());
    ([(CONTENT_TYPE, "application/json")], TEXT.as_str())
}

/// Metrics in Prometheus's text format. For administrators.
#[utoipa::path(get, path = "/metrics", tag = "server",
    responses((status = OK, body = String, content_type = "text/plain")))]
async fn get_metrics(State(app): State<App>, Extension(actor): Extension<Actor>) -> Result<impl IntoResponse> {
    if !actor.admin {
        return Err(Problem::new(StatusCode::FORBIDDEN, "only an administrator may read the metrics"));
    }
    let (work, mut text) = (app.runtime.metrics().await?, String::new());
    write_work(&mut text, &work).and_then(|()| app.metrics.write(&mut text)).map_err(Problem::internal)?;
    Ok(([(CONTENT_TYPE, "text/plain; version=0.0.4; charset=utf-8")], text))
}

fn write_work(text: &mut String, work: &Metrics) -> fmt::Result {
    describe(text, "cairn_runs", "gauge", "Runs on record, by status.")?;
    for status in STATUSES {
        writeln!(text, "cairn_runs{{status=\"{status}\"}} {}", work.runs.get(status).unwrap_or(&0))?;
    }
    describe(text, "cairn_steps_total", "counter", "Steps, by what became of them.")?;
    for (outcome, count) in
        [("passed", work.steps_passed), ("failed", work.steps_failed), ("reused", work.steps_reused)]
    {
        writeln!(text, "cairn_steps_total{{outcome=\"{outcome}\"}} {count}")?;
    }
    describe(text, "cairn_tokens_total", "counter", "Tokens sent to models and received from them.")?;
    for (direction, count) in [("input", work.input_tokens), ("output", work.output_tokens)] {
        writeln!(text, "cairn_tokens_total{{direction=\"{direction}\"}} {count}")?;
    }
    describe(text, "cairn_retries_total", "counter", "Attempts that followed one that fell short.")?;
    writeln!(text, "cairn_retries_total {}", work.retries)?;
    describe(text, "cairn_slots_in_use", "gauge", "Model turns and commands under way.")?;
    writeln!(text, "cairn_slots_in_use {}", work.slots_in_use)
}
