//! Looking at runs, and what people do to one.

use std::time::Duration;

use axum::extract::{Path, Query, State};
use axum::{Extension, Json};
use cairn_engine::DecisionRequest;
use cairn_runtime::{Actor, ItemHandle, Run, RunId, Status};
use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize};
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::routes;

use super::Routes;
use super::items::{InItem, ItemPath};
use super::paging::Paging;
use crate::problem::Result;
use crate::server::App;

pub(super) fn routes() -> Routes {
    Routes::new()
        .routes(routes!(list_all_runs))
        .routes(routes!(list_runs))
        .routes(routes!(get_run))
        .routes(routes!(decide))
        .routes(routes!(cancel_run))
        .routes(routes!(redo_step))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Path)]
pub(crate) struct RunPath {
    /// The run's id.
    #[param(value_type = String)]
    pub run: RunId,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub(crate) struct Waiting {
    /// Answers once the run has ended or paused, or else after this long, such as `30s`. A bare number is seconds.
    #[serde(default, deserialize_with = "duration")]
    #[param(value_type = Option<String>)]
    wait: Option<Duration>,
}

fn duration<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Duration>, D::Error> {
    let text = String::deserialize(deserializer)?;
    let parsed = text.parse().map(Duration::from_secs).or_else(|_| humantime::parse_duration(&text));
    parsed.map(Some).map_err(|_| D::Error::custom("expected a duration such as `30s` or `2m`"))
}

impl Waiting {
    /// The run as it is now or, if the caller asked to wait, as it is after that.
    pub(crate) async fn answer(&self, item: &ItemHandle, run: Run) -> Result<Json<Run>> {
        let is_worth_waiting = self.wait.is_some() && run.status.is_executing();
        Ok(Json(if is_worth_waiting { item.wait(&run.id, self.wait).await? } else { run }))
    }
}

#[derive(Serialize, ToSchema)]
struct Runs {
    runs: Vec<Run>,
    /// The `before` of the next page, if there may be one.
    next: Option<String>,
}

impl Runs {
    fn page(runs: Vec<Run>, paging: &Paging) -> Json<Self> {
        Json(Self { next: paging.next(&runs, |last| &last.id), runs })
    }
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct StatusFilter {
    /// Only runs of this status. `awaiting_human` gives all that waits for a person.
    status: Option<Status>,
}

/// The runs of all the caller's items, newest first.
#[utoipa::path(get, path = "/runs", tag = "runs", params(StatusFilter, Paging), responses((status = OK, body = Runs)))]
async fn list_all_runs(
    State(app): State<App>,
    Extension(actor): Extension<Actor>,
    Query(StatusFilter { status }): Query<StatusFilter>,
    Query(paging): Query<Paging>,
) -> Result<Json<Runs>> {
    Ok(Runs::page(app.runtime.runs(&actor, status, paging.page()).await?, &paging))
}

/// An item's runs, newest first.
#[utoipa::path(get, path = "/a/{slug}/items/{item}/runs", tag = "runs", params(ItemPath, Paging),
    responses((status = OK, body = Runs)))]
async fn list_runs(InItem(item): InItem, Query(paging): Query<Paging>) -> Result<Json<Runs>> {
    Ok(Runs::page(item.runs(paging.page()).await?, &paging))
}

/// One run.
#[utoipa::path(get, path = "/a/{slug}/items/{item}/runs/{run}", tag = "runs", params(ItemPath, RunPath, Waiting),
    responses((status = OK, body = Run)))]
async fn get_run(
    InItem(item): InItem,
    Path(RunPath { run }): Path<RunPath>,
    Query(Waiting { wait }): Query<Waiting>,
) -> Result<Json<Run>> {
    Ok(Json(if wait.is_some() { item.wait(&run, wait).await } else { item.run(&run).await }?))
}

/// Answers the gate that a run waits at.
///
/// It is 409 if the run is not waiting or the digest is stale, and 422 if the choice is not on offer.
#[utoipa::path(post, path = "/a/{slug}/items/{item}/runs/{run}/decisions", tag = "runs",
    params(ItemPath, RunPath, Waiting), responses((status = OK, body = Run)))]
async fn decide(
    InItem(item): InItem,
    Path(RunPath { run }): Path<RunPath>,
    Query(waiting): Query<Waiting>,
    Json(decision): Json<DecisionRequest>,
) -> Result<Json<Run>> {
    waiting.answer(&item, item.decide(&run, decision).await?).await
}

/// Stops a run in any state. Finished steps stay finished.
#[utoipa::path(post, path = "/a/{slug}/items/{item}/runs/{run}/cancel", tag = "runs", params(ItemPath, RunPath),
    responses((status = OK, body = Run)))]
async fn cancel_run(InItem(item): InItem, Path(RunPath { run }): Path<RunPath>) -> Result<Json<Run>> {
    Ok(Json(item.cancel(&run).await?))
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct Redo {
    /// The step's name in the journal.
    step: String,
    /// One element of its map; all of them if left out.
    key: Option<String>,
}

/// Deletes a step's entry from the journal, and continues the same run from the top.
#[utoipa::path(post, path = "/a/{slug}/items/{item}/runs/{run}/redo", tag = "runs", params(ItemPath, RunPath, Waiting),
    responses((status = OK, body = Run)))]
async fn redo_step(
    InItem(item): InItem,
    Path(RunPath { run }): Path<RunPath>,
    Query(waiting): Query<Waiting>,
    Json(Redo { step, key }): Json<Redo>,
) -> Result<Json<Run>> {
    waiting.answer(&item, item.redo(&run, &step, key.as_deref()).await?).await
}
