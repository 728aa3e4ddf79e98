//! Calling a capability from outside any step.

use std::sync::Arc;

use cairn_engine::{Fields, StepContext, StepError};
use cairn_language::catalog;
use serde_json::Value;

use crate::runtime::blocking;
use crate::services::Principal;
use crate::{ItemHandle, Result, RuntimeError};

impl ItemHandle {
    /// Calls a capability with this user's rights, within the profile's ceiling. Its effect is on disk when it returns.
    ///
    /// It does not take the workspace, so it works while a run is executing.
    pub async fn call_capability(&self, name: &str, arguments: &Value) -> Result<Fields> {
        let capability = catalog::capability(name)
            .ok_or_else(|| RuntimeError::NotFound(format!("there is no capability `{name}`")))?;
        let this = self.clone();
        let (workspace, profile) = blocking(move || Ok((this.workspace()?, this.profile()?))).await?;
        let is_allowed =
            profile.capabilities.as_ref().is_none_or(|ceiling| ceiling.iter().any(|allowed| allowed == name));
        if !is_allowed || name == catalog::CALL_TOOL {
            return Err(RuntimeError::Forbidden(format!(
                "the profile `{}` does not let a user call `{name}`",
                profile.name
            )));
        }
        if self.item.closed && capability.has_effect {
            return Err(crate::items::closed());
        }
        let arguments = capability.validate(arguments).map_err(|error| RuntimeError::Invalid(error.to_string()))?;
        let principal =
            Principal { actor: self.actor.clone(), editor: None, item: self.item.id.clone(), run: None, date: None };
        let services = self.runtime.services(principal, &profile, self.runtime.models().clone(), false);
        let boundary = self.runtime.boundary(&workspace);
        let context = StepContext::detached(name, workspace, boundary, services, Arc::new(|_| {}));
        let fields = context.call(name, &arguments).await.map_err(|error| match error {
            StepError::Rejected(cause) | StepError::Failed(cause) => RuntimeError::Invalid(cause),
            StepError::Fatal(cause) => RuntimeError::Unavailable(cause),
        })?;
        if capability.has_effect { self.runtime.database().write_durably(|_| Ok(fields)).await } else { Ok(fields) }
    }
}
