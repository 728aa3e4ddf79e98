//! The OpenAPI document: what the handlers declare, and what holds for all of them.

use serde_json::{Value, json};
use utoipa::OpenApi;

use crate::Problem;
use crate::problem::MEDIA_TYPE;

#[derive(OpenApi)]
#[openapi(
    info(title = "Cairn", description = "Runs LLM-agent workflows unattended, with people deciding at their gates."),
    components(schemas(Problem))
)]
struct Frame;

/// The description of the HTTP API, as it is served at `/openapi.json`.
pub fn openapi() -> Value {
    let public = super::public().into_openapi();
    let guarded = super::guarded().into_openapi();
    let mut document = json!(Frame::openapi().merge_from(guarded).merge_from(public.clone()));
    document["components"]["securitySchemes"] = json!({"token": {"type": "http", "scheme": "bearer"}});
    document["components"]["responses"] = json!({"Problem": {
        "description": "The request was refused or failed.",
        "content": {MEDIA_TYPE: {"schema": {"$ref": "#/components/schemas/Problem"}}},
    }});
    let paths = document["paths"].as_object_mut().map(std::mem::take).unwrap_or_default();
    for (path, mut operations) in paths {
        let security = if public.paths.paths.contains_key(&path) { json!([]) } else { json!([{"token": []}]) };
        for operation in operations.as_object_mut().into_iter().flat_map(|by_method| by_method.values_mut()) {
            operation["security"] = security.clone();
            operation["responses"]["default"] = json!({"$ref": "#/components/responses/Problem"});
        }
        // OpenAPI has no sign for a parameter that may hold slashes.
        document["paths"][path.replace("{*", "{")] = operations;
    }
    document
}
