//! The one route that a run's token opens: `POST ITEM/capabilities/{call}`.

use axum::extract::{FromRequest, Request, State};
use axum::http::header::{AUTHORIZATION, CONTENT_TYPE};
use axum::http::{Method, StatusCode};
use axum::response::{IntoResponse, Response};
use axum::{Json, Router};
use cairn_engine::{Fields, StepError};
use cairn_language::catalog;
use serde_json::{Value, json};

use crate::Credentials;

type Refusal = (StatusCode, String);

impl Credentials {
    pub(crate) fn router(&self) -> Router {
        let answer = async |State(credentials): State<Self>, request| credentials.answer(request).await;
        Router::new().fallback(answer).with_state(self.clone())
    }

    /// Answers a request that bears a run's token, with the capability's fields or a problem document.
    pub async fn answer(&self, request: Request) -> Response {
        match self.call(request).await {
            Ok(fields) => Json(fields).into_response(),
            Err((status, detail)) => {
                let title = status.canonical_reason();
                let problem =
                    json!({"type": "about:blank", "title": title, "status": status.as_u16(), "detail": detail});
                (status, [(CONTENT_TYPE, "application/problem+json")], problem.to_string()).into_response()
            }
        }
    }

    async fn call(&self, request: Request) -> Result<Fields, Refusal> {
        let (head, body) = request.into_parts();
        // Read before any refusal, which would otherwise reach a client that is still sending as a broken pipe.
        let body = Json::<Value>::from_request(Request::from_parts(head.clone(), body), &()).await;
        let lapsed = || (StatusCode::UNAUTHORIZED, "this needs the token of a run that is executing".to_owned());
        let header = head.headers.get(AUTHORIZATION).and_then(|header| header.to_str().ok()?.split_once(' '));
        let bearer = header.filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"));
        let (grant, holder) = bearer.and_then(|(_, token)| self.find(token.trim())).ok_or_else(lapsed)?;

        let route = format!("{}/capabilities/", grant.terms.item_path);
        let name = head.uri.path().strip_prefix(&route).filter(|_| head.method == Method::POST);
        let name =
            name.ok_or_else(|| (StatusCode::FORBIDDEN, format!("a run's token is only for POST {route}NAME")))?;
        let capability = catalog::capability(name)
            .ok_or_else(|| (StatusCode::NOT_FOUND, format!("there is no capability `{name}`")))?;
        if !grant.terms.capabilities.iter().any(|allowed| allowed == name) {
            return Err((StatusCode::FORBIDDEN, format!("the profile does not allow `{name}`")));
        }
        let Json(arguments) = body.map_err(|rejection| (rejection.status(), rejection.body_text()))?;
        let invalid = |cause: String| (StatusCode::UNPROCESSABLE_ENTITY, cause);
        let arguments = capability.validate(&arguments).map_err(|fault| invalid(fault.to_string()))?;

        let context = holder.context.one_of_many_calls(&arguments);
        match holder.ended.run_until_cancelled(context.call(capability.name, &arguments)).await.ok_or_else(lapsed)? {
            Ok(fields) => Ok(fields),
            Err(StepError::Rejected(cause) | StepError::Failed(cause)) => Err(invalid(cause)),
            Err(StepError::Fatal(cause)) => Err((StatusCode::SERVICE_UNAVAILABLE, cause)),
        }
    }
}
