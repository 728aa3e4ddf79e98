//! A server that starts when it is first needed, and again after it has broken down.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use cairn_engine::{Fields, StepError};
use rmcp::model::{CallToolResult, Tool};
use tokio::sync::Mutex;

use crate::declaration::Declaration;
use crate::error::Fault;
use crate::session::Session;

pub(crate) struct Package {
    pub name: String,
    declaration: Declaration,
    folder: PathBuf,
    /// A failure to start is kept, so that the elements of a map do not each wait for it in turn.
    session: Mutex<Option<Result<Arc<Session>, Fault>>>,
}

impl Package {
    pub fn new(name: &str, declaration: Declaration, folder: &Path) -> Self {
        Self { name: name.to_owned(), declaration, folder: folder.to_owned(), session: Mutex::default() }
    }

    /// What the server says of one of its tools.
    pub async fn describe(&self, tool: &str) -> Result<Tool, StepError> {
        self.session().await.and_then(|session| session.tool(tool).cloned()).map_err(|fault| self.failure(&fault))
    }

    /// A call is never repeated, since it may have had its effect.
    pub async fn call(&self, tool: &str, arguments: Fields) -> Result<CallToolResult, StepError> {
        let session = self.session().await.map_err(|fault| self.failure(&fault))?;
        session.tool(tool).map_err(|fault| self.failure(&fault))?;
        let answer = self.in_time(session.call(tool, arguments)).await;
        if answer.is_err() {
            self.session.lock().await.take_if(|current| current.as_ref().is_ok_and(|now| Arc::ptr_eq(now, &session)));
        }
        answer.map_err(|fault| StepError::Failed(format!("in a call of `{tool}`, {}", self.failure(&fault))))
    }

    async fn session(&self) -> Result<Arc<Session>, Fault> {
        let mut current = self.session.lock().await;
        if let Some(known) = current.as_ref().filter(|known| !known.as_ref().is_ok_and(|session| session.is_closed())) {
            return known.clone();
        }
        let opened = self.in_time(Box::pin(Session::open(&self.declaration.server, &self.folder))).await;
        current.insert(opened.map(Arc::new)).clone()
    }

    async fn in_time<T>(&self, work: impl Future<Output = Result<T, Fault>>) -> Result<T, Fault> {
        let limit = self.declaration.timeout;
        tokio::time::timeout(limit, work).await.unwrap_or(Err(Fault::Hung(limit)))
    }

    fn failure(&self, fault: &Fault) -> StepError {
        StepError::Failed(format!("the tool package `{}` {fault}", self.name))
    }
}
