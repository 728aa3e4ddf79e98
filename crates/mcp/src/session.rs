//! One connection to a server.

use std::path::Path;

use cairn_engine::Fields;
use rmcp::model::{CallToolRequestParams, CallToolResult, ContentBlock, ProtocolVersion, Tool};
use rmcp::service::{
    ClientInitializeError, ClientLifecycleMode, RoleClient, RunningService, ServiceError, serve_client_with_lifecycle,
};
use rmcp::transport::StreamableHttpClientTransport;
use rmcp::transport::streamable_http_client::{StreamableHttpClientTransportConfig, StreamableHttpError};

use crate::declaration::Server;
use crate::error::{Fault, variable};
use crate::process::Process;

pub(crate) struct Session {
    client: RunningService<RoleClient, ()>,
    process: Option<Process>,
    tools: Vec<Tool>,
}

impl Session {
    pub async fn open(server: &Server, folder: &Path) -> Result<Self, Fault> {
        let lifecycle =
            ClientLifecycleMode::Auto { preferred_versions: vec![ProtocolVersion::LATEST], legacy_version: None };
        let (process, client) = match server {
            Server::Command(launch) => {
                let (process, pipes) = Process::spawn(launch, folder)?;
                (Some(process), serve_client_with_lifecycle((), pipes, lifecycle).await)
            }
            Server::Http { url, token_env } => {
                let mut config = StreamableHttpClientTransportConfig::with_uri(url.as_str());
                config.auth_header = token_env.as_deref().map(variable).transpose()?;
                let http = cairn_model::http_client().build().map_err(|error| Fault::down(&error, ""))?;
                let transport = StreamableHttpClientTransport::with_client(http, config);
                (None, serve_client_with_lifecycle((), transport, lifecycle).await)
            }
        };
        let mut session = match client {
            Ok(client) => Self { client, process, tools: Vec::new() },
            Err(ClientInitializeError::TransportError { error, .. }) => {
                return Err(match error.error.downcast_ref::<StreamableHttpError<reqwest::Error>>() {
                    // The library does not give this error as a source.
                    Some(StreamableHttpError::Client(cause)) => Fault::down(cause, ""),
                    _ => down(&error, &process).await,
                });
            }
            Err(error) => return Err(down(&error, &process).await),
        };
        match session.client.list_all_tools().await {
            Ok(tools) => session.tools = tools,
            Err(error) => return Err(down(&error, &session.process).await),
        }
        Ok(session)
    }

    pub fn is_closed(&self) -> bool {
        self.client.is_transport_closed()
    }

    pub fn tool(&self, name: &str) -> Result<&Tool, Fault> {
        self.tools.iter().find(|tool| tool.name == name).ok_or_else(|| {
            let offered: Vec<_> = self.tools.iter().map(|tool| &*tool.name).collect();
            Fault::NoSuchTool { tool: name.to_owned(), offered: offered.join(", ") }
        })
    }

    pub async fn call(&self, name: &str, arguments: Fields) -> Result<CallToolResult, Fault> {
        match self.client.call_tool(CallToolRequestParams::new(name.to_owned()).with_arguments(arguments)).await {
            Ok(result) => Ok(result),
            // Servers refuse bad arguments in either way, and a model can correct them.
            Err(ServiceError::McpError(refusal)) => {
                Ok(CallToolResult::error(vec![ContentBlock::text(refusal.message)]))
            }
            Err(error) => Err(down(&error, &self.process).await),
        }
    }
}

async fn down(error: &(dyn std::error::Error + Send + Sync + 'static), process: &Option<Process>) -> Fault {
    let last_words = match process {
        Some(process) => process.last_words().await,
        None => String::new(),
    };
    Fault::down(error, &last_words)
}
