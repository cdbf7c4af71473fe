//! The `explain` tool.

use rmcp::schemars::{self, JsonSchema};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{
    McpTool, ToolError,
    page::{self, Limit},
};
use crate::cli::{explain, remote::Remote};

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Explain {
    /// A request id (`req_…`, from the x-request-id header), or a model, alias or selector.
    subject: String,
    /// For a model: ask as this client, within its allowlists.
    client: Option<String>,
    /// For a model: ask at this path, such as `/v1/messages`. Blocks are kept for each path.
    endpoint: Option<String>,
    #[serde(default)]
    limit: Limit,
    /// The `next_offset` of the page before.
    #[serde(default)]
    offset: usize,
}

impl McpTool for Explain {
    const NAME: &str = "explain";
    const DESCRIPTION: &str = "Why a request ended as it did, or what would become of a request for a \
        model now: which accounts were tried or skipped, what each provider said, who must act and \
        when it ends, and for a request what it cost. Skipped accounts are listed last.";

    async fn answer(self, gateway: &Remote) -> Result<Value, ToolError> {
        let question = explain::Question {
            subject: self.subject,
            client: self.client,
            endpoint: self.endpoint,
        };
        let mut walk = explain::fetch(gateway, question).await?;
        let mut steps = std::mem::take(&mut walk.steps);
        // Otherwise a large pool's skipped accounts would push the calls off the first page.
        steps.sort_by_key(|step| step.outcome == "skipped");
        let mut answer = page::shortened(json!(walk));
        answer["steps"] = page::of(&steps, self.offset, self.limit, |step| json!(step));
        answer["outcomes"] = page::count_values(steps.iter().map(|step| &step.outcome));
        Ok(answer)
    }
}
