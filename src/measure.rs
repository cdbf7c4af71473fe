//! Measures models at a task. It spends tokens, so it runs only when an operator has confirmed it.

use std::{sync::Arc, time::Duration};

use brama_actors::{Kind, Refusal, Route, ports::Ledger};
use brama_protocol::{Endpoint, ScannedRequest};
use brama_store::{Decision, Store};
use futures_util::future::join_all;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use utoipa::ToSchema;

use crate::{
    catalog::{Catalog, Selector},
    clients::{Admin, Client},
    config,
    dispatch::{Dispatcher, ResponseBody},
    registry::Registry,
};

const MAX_MODELS: usize = 20;
const OUTPUT_TOKENS: u32 = 1024;
const TIMEOUT: Duration = Duration::from_mins(2);

#[derive(Serialize, Deserialize, ToSchema)]
#[schema(as = Trial)]
pub struct MeasureRequest {
    pub task: String,
    pub prompt: String,
    /// The answer passes if it contains this.
    pub expect: String,
    /// With none, the task's own list, else `any`.
    #[serde(default)]
    pub models: Vec<String>,
    pub max_models: usize,
    /// Without it nothing is called, and the answer says what would be.
    #[serde(default)]
    pub confirmed: bool,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct Measurement {
    pub ok: bool,
    pub max_output_tokens: u32,
    pub models: Vec<Score>,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct Score {
    pub model: String,
    /// Null for a model that was not asked, or was refused: that says nothing about its quality.
    pub score: Option<u8>,
    pub refusal: Option<String>,
}

pub struct Measurer {
    pub registry: Arc<Registry>,
    pub catalog: Arc<Catalog>,
    pub dispatcher: Arc<Dispatcher>,

    pub store: Arc<Store>,
}

impl Measurer {
    pub async fn measure(
        &self,
        request: &MeasureRequest,
        admin: &Admin,
    ) -> Result<Measurement, Refusal> {
        if !config::is_name(&request.task) {
            return Err(Refusal::bad_field("task", config::NAME_RULE));
        }
        if request.expect.is_empty() {
            return Err(Refusal::bad_field("expect", "`expect` must not be empty"));
        }
        if !(1..=MAX_MODELS).contains(&request.max_models) {
            return Err(Refusal::bad_field(
                "max_models",
                "`max_models` must be from 1 to 20",
            ));
        }
        let scores = self.routes(request).await?.into_iter().map(async |route| {
            let (score, refusal) = if !request.confirmed {
                (None, None)
            } else {
                match self.passes(request, &route, admin).await {
                    Ok(passed) => (Some(passed.into()), None),
                    Err(refusal) => (None, Some(refusal.to_string())),
                }
            };
            Score {
                model: route.to_string(),
                score,
                refusal,
            }
        });
        let models = join_all(scores).await;
        self.store.durable().await;
        Ok(Measurement {
            ok: models.iter().all(|model| model.refusal.is_none()),
            max_output_tokens: OUTPUT_TOKENS,
            models,
        })
    }

    async fn routes(&self, request: &MeasureRequest) -> Result<Vec<Route>, Refusal> {
        let snapshot = self.registry.snapshot();
        let client = Client::operator();
        let names = match &*request.models {
            [] if snapshot.config.tasks.contains_key(&request.task) => {
                vec![format!("task:{}", request.task)]
            }
            [] => vec!["any".into()],
            named => named.to_vec(),
        };
        let selector = Selector {
            catalog: &self.catalog,
            snapshot: &snapshot,
            client: &client,
            endpoint: Endpoint::Chat,
            offers_tools: false,
            discovers: true,
        };
        let mut routes = Vec::new();
        for name in &names {
            for candidate in selector.select(name).await?.candidates {
                if routes.len() < request.max_models && !routes.contains(&candidate.route) {
                    routes.push(candidate.route);
                }
            }
        }
        Ok(routes)
    }

    async fn passes(
        &self,
        request: &MeasureRequest,
        route: &Route,
        admin: &Admin,
    ) -> Result<bool, Refusal> {
        let timed_out =
            |_| Refusal::new(Kind::DependencyTimeout, "no answer came within two minutes");
        let answer = tokio::time::timeout(TIMEOUT, self.ask(&request.prompt, route))
            .await
            .map_err(timed_out)??;
        let passed = answer["choices"][0]["message"]["content"]
            .as_str()
            .is_some_and(|text| text.contains(&request.expect));
        let recorded = self
            .registry
            .scores
            .record(&self.store, &request.task, route, passed)
            .await;
        recorded.map_err(|error| {
            Refusal::new(
                Kind::DependencyUnavailable,
                format!("the score could not be stored: {error}"),
            )
        })?;
        self.store.journal(Decision {
            kind: "task_score",
            about: json!({
                "task": request.task,
                "model": route.to_string(),
                "score": u8::from(passed),
            }),
            by: admin.because("brama tasks measure"),
            result: if passed { "passed" } else { "failed" },
            detail: None,
        });
        Ok(passed)
    }

    async fn ask(&self, prompt: &str, route: &Route) -> Result<Value, Refusal> {
        // A Chat request is translated for a provider of another dialect.
        let limit = self.registry.snapshot().chat_limit_field(&route.provider);
        let body = json!({
            "model": route.to_string(),
            "messages": [{ "role": "user", "content": prompt }],
            limit: OUTPUT_TOKENS,
        });
        let body = ScannedRequest::new(body.to_string().into())?;
        let answer = self
            .dispatcher
            .clone()
            .for_operator(Endpoint::Chat, body, None);
        let answer = answer.await?;
        if let Some(receipt) = answer.receipt.filter(|it| it.route != *route) {
            let message = format!("the alias '{route}' sent the request to {}", receipt.route);
            return Err(Refusal::bad_field("model", message));
        }
        Ok(match answer.content {
            ResponseBody::Whole(answer) => serde_json::from_slice(&answer).unwrap_or_default(),
            ResponseBody::Relayed(..) | ResponseBody::Events(_) => Value::Null,
        })
    }
}
