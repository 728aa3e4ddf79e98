//! Starting a run, with its files in the same call.

use axum::RequestExt;
use axum::body::to_bytes;
use axum::extract::multipart::{Field, MultipartError};
use axum::extract::{DefaultBodyLimit, Multipart, Query, Request};
use axum::http::header::{CONTENT_TYPE, LOCATION};
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Response};
use cairn_runtime::{ItemHandle, LARGEST_UPLOAD, Run, StartRequest, Upload};
use utoipa::ToSchema;
use utoipa_axum::routes;

use super::Routes;
use super::items::{InItem, ItemPath, location};
use super::runs::Waiting;
use super::workflows::WhichWorkflow;
use crate::Problem;
use crate::problem::Result;
use crate::wire::body::{self, RawBytes};

/// The files, and room for the heads of their parts.
const LARGEST_FORM: u64 = LARGEST_UPLOAD + (32 << 20);
const LONGEST_FIELD: usize = 1024;

pub(super) fn routes() -> Routes {
    Routes::new().routes(routes!(start_run)).layer(DefaultBodyLimit::max(LARGEST_FORM as usize))
}

#[derive(ToSchema)]
#[expect(dead_code, reason = "it only describes a body")]
struct TriggerForm {
    /// The query's `workflow_id` wins over this one.
    #[schema(required = false)]
    workflow_id: String,
    /// Each part's `filename` is its path in the workspace. Of two with one path, the later wins.
    #[schema(required = false)]
    file: Vec<RawBytes>,
}

/// Starts a run, after writing the files of the form if there is one.
///
/// A refused call writes nothing: 400 for a bad path, 404 for an unknown workflow, 409 while the item has a run that
/// has not ended, 413 past 1 GiB, and 422 for a definition that is not valid.
#[utoipa::path(post, path = "/a/{slug}/items/{item}/run", tag = "runs",
    params(ItemPath, WhichWorkflow, Waiting,
        ("Idempotency-Key" = Option<String>, Header, nullable = false,
            description = "If the item has had a run with this key, that run is the answer and nothing else happens.")),
    request_body(content = Option<TriggerForm>, content_type = "multipart/form-data"),
    responses((status = ACCEPTED, body = Run)))]
async fn start_run(
    InItem(item): InItem,
    Query(which): Query<WhichWorkflow>,
    Query(waiting): Query<Waiting>,
    request: Request,
) -> Result<Response> {
    let idempotency_key = idempotency_key(request.headers())?;
    let Form { workflow_id, upload } = Form::receive(&item, request).await?;
    let workflow = which.or(workflow_id);
    let run = item.start(StartRequest { workflow, upload, idempotency_key, ..StartRequest::default() }).await?;
    let url = format!("{}/runs/{}", location(item.item()), run.id);
    Ok((StatusCode::ACCEPTED, [(LOCATION, url)], waiting.answer(&item, run).await?).into_response())
}

fn idempotency_key(headers: &HeaderMap) -> Result<Option<String>> {
    let key = headers.get("idempotency-key").map(|key| String::from_utf8(key.as_bytes().into()));
    key.transpose().map_err(|_| Problem::bad_request("`Idempotency-Key` is not UTF-8 text"))
}

/// What a trigger's body brought.
#[derive(Default)]
struct Form {
    workflow_id: Option<String>,
    upload: Option<Upload>,
}

impl Form {
    async fn receive(item: &ItemHandle, request: Request) -> Result<Self> {
        body::check_length(request.body(), LARGEST_FORM)?;
        let mut form = Self::default();
        let media_type = request.headers().get(CONTENT_TYPE).map(|text| text.as_bytes().to_ascii_lowercase());
        if !media_type.is_some_and(|text| text.starts_with(b"multipart/form-data")) {
            return require_empty(request).await.map(|()| form);
        }
        let mut parts: Multipart = request.extract().await.map_err(Problem::bad_request)?;
        while let Some(part) = parts.next_field().await? {
            form.add(item, part).await?;
        }
        Ok(form)
    }

    async fn add(&mut self, item: &ItemHandle, mut part: Field<'_>) -> Result<()> {
        match (part.file_name().filter(|path| !path.is_empty()), part.name().unwrap_or_default()) {
            (Some(path), _) => {
                let upload = self.upload.get_or_insert_with(|| item.upload());
                upload.begin_file(path).await?;
                while let Some(chunk) = part.chunk().await? {
                    upload.write(&chunk).await?;
                }
            }
            (None, "workflow_id") => {
                let id = at_most(LONGEST_FIELD, part).await?.and_then(|bytes| String::from_utf8(bytes).ok());
                self.workflow_id =
                    Some(id.ok_or_else(|| Problem::bad_request("`workflow_id` is not a workflow's id"))?);
            }
            // A browser sends an empty part for a file field in which nothing was chosen.
            (None, name) => {
                let refusal = Problem::bad_request(format_args!(
                    "the part `{name}` has no `filename` in UTF-8; give it its path in the workspace, as in \
                     `curl -F 'file=@a.csv;filename=uploads/a.csv'`"
                ));
                at_most(0, part).await?.ok_or(refusal)?;
            }
        }
        Ok(())
    }
}

/// A part's bytes; none if there are more than `limit`.
async fn at_most(limit: usize, mut part: Field<'_>) -> Result<Option<Vec<u8>>> {
    let mut bytes = Vec::new();
    while let Some(chunk) = part.chunk().await? {
        if bytes.len() + chunk.len() > limit {
            return Ok(None);
        }
        bytes.extend(chunk);
    }
    Ok(Some(bytes))
}

/// Running without inputs that the caller meant to give would be worse than refusing. Some clients can send no less
/// than `{}`.
async fn require_empty(request: Request) -> Result<()> {
    match to_bytes(request.into_body(), LONGEST_FIELD).await {
        Ok(body) if matches!(body.trim_ascii(), b"" | b"{}") => Ok(()),
        _ => Err(Problem::new(
            StatusCode::UNSUPPORTED_MEDIA_TYPE,
            "a trigger's body is empty or multipart/form-data; send inputs as a file, such as `uploads/input.json`, \
             and name the workflow with `?workflow_id=`",
        )),
    }
}

impl From<MultipartError> for Problem {
    fn from(error: MultipartError) -> Self {
        match error.status() {
            StatusCode::PAYLOAD_TOO_LARGE => body::too_large(LARGEST_UPLOAD),
            _ => Self::bad_request(format_args!("the form cannot be read: {}", error.body_text())),
        }
    }
}
