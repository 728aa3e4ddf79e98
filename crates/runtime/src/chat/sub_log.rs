//! `read_sub_log`: the conversation shows a map as one line, and this reaches what lies behind it.

use async_trait::async_trait;
use cairn_agent::{Tool, ToolError, ToolOutput};
use cairn_engine::{Event, StepContext};
use cairn_model::ToolDefinition;
use cairn_store::{RunId, StoreError, events};
use indexmap::IndexMap;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::briefing::{abridged, narrate};
use crate::{ItemHandle, Page, Result};

const LONGEST_ANSWER: usize = 12_000;
/// How far back to look for the run that executed an element which later runs reused.
const RUNS_SEARCHED: u32 = 20;

pub(super) struct ReadSubLog {
    item: ItemHandle,
    /// The last run that had a map.
    latest: RunId,
    definition: ToolDefinition,
}

#[derive(Deserialize)]
struct Arguments {
    key: Option<String>,
    run: Option<RunId>,
}

impl ReadSubLog {
    pub fn new(item: &ItemHandle, latest: &RunId) -> Self {
        let text = |description| json!({"type": "string", "description": description});
        let definition = ToolDefinition {
            name: "read_sub_log".into(),
            description: "Read what was said for one element of a map, or list the elements.".into(),
            parameters: json!({"type": "object", "properties": {
                "key": text("The element's key, such as its file's path. Left out: list the keys."),
                "run": text("The run's id. Left out: the latest."),
            }}),
        };
        Self { item: item.clone(), latest: latest.clone(), definition }
    }

    async fn read(&self, Arguments { key, run }: Arguments) -> Result<String> {
        let Some(key) = key else { return self.keys(run.unwrap_or_else(|| self.latest.clone())).await };
        let runs = match run {
            Some(run) => vec![run],
            None => {
                let runs = self.item.runs(Page { before: None, limit: Some(RUNS_SEARCHED) }).await?;
                runs.into_iter().map(|run| run.id).collect()
            }
        };
        for run in &runs {
            let said = self.item.sub_log(run, &key).await?;
            if !said.is_empty() {
                return Ok(format!("In run {run}:\n{}", said.iter().map(narrate).collect::<Vec<_>>().join("\n")));
            }
        }
        Ok(format!("Nothing was said for `{key}`. Leave out `key` to list the elements."))
    }

    async fn keys(&self, run: RunId) -> Result<String> {
        self.item.record(&run).await?;
        let read = self.item.runtime.database().read(move |connection| {
            let (mut outcomes, mut after) = (IndexMap::new(), 0);
            while let Some(batch) = events::next(connection, &run, after)? {
                for line in batch.lines.lines().filter(|line| line.contains("\"element_ended\"")) {
                    if let Ok(Event::ElementEnded { step, key, outcome, .. }) = serde_json::from_str(line) {
                        outcomes.insert((step, key), outcome);
                    }
                }
                after = batch.last_id;
            }
            Ok::<_, StoreError>(outcomes)
        });
        let lines = read.await?.into_iter().map(|((map, key), outcome)| format!("\n{key} ({outcome:?} in `{map}`)"));
        Ok(lines.fold("The elements:".to_owned(), |text, line| text + &line))
    }
}

#[async_trait]
impl Tool for ReadSubLog {
    fn definition(&self) -> &ToolDefinition {
        &self.definition
    }

    async fn call(&self, arguments: Value, _: &StepContext) -> Result<ToolOutput, ToolError> {
        let arguments = Arguments::deserialize(arguments).map_err(|error| ToolError::ForModel(error.to_string()))?;
        let text = self.read(arguments).await.map_err(|error| ToolError::ForModel(error.to_string()))?;
        Ok(abridged(&text, LONGEST_ANSWER).into_owned().into())
    }
}
