//! A call of a capability. Its entry is the receipt.

use cairn_language::catalog::Capability;
use cairn_workspace::{Fingerprint, fault_point};
use serde_json::{Value, json};

use crate::{Fields, Ingredients, Policy, Services, StepContext, StepError, Work};

/// One call of a capability. Its result is `{fields}`.
#[derive(Debug, Clone)]
pub struct CapabilityWork {
    /// What is called.
    pub capability: &'static Capability,
    /// Its validated arguments.
    pub arguments: Fields,
}

impl Work for CapabilityWork {
    fn ingredients(&self, _: &Services) -> Result<Ingredients, StepError> {
        Ok(Ingredients::default()
            .with("call", Fingerprint::of(self.capability.name))
            .with_json("arguments", &self.arguments))
    }

    fn policy(&self) -> Policy {
        // Any other effect is the same for the same arguments, whoever asks for it.
        let is_personal = self.arguments.get("on_duplicate").is_some_and(|choice| choice == "create_new");
        Policy { is_personal, ..Policy::default() }
    }

    fn accepts(&self, result: &Value) -> bool {
        self.capability.outputs.iter().all(|output| output.value_type.admit(&result["fields"][output.name]).is_some())
    }

    async fn still_holds(&self, services: &Services, result: &Value) -> Result<bool, StepError> {
        match result["fields"].as_object() {
            Some(fields) if self.capability.has_effect => {
                services.capabilities.still_holds(self.capability.name, &self.arguments, fields).await
            }
            fields => Ok(fields.is_some()),
        }
    }

    async fn perform(&self, context: &StepContext, _: Option<&Value>) -> Result<Value, StepError> {
        fault_point("before-effect");
        let fields = context.call(self.capability.name, &self.arguments).await?;
        fault_point("after-effect");
        Ok(json!({"fields": fields}))
    }
}
