//! `brama explain`.

use brama_actors::{RequestId, time::utc};
use jiff::Timestamp;

use super::{
    Options, Outcome, output,
    remote::{Remote, RemoteError},
};
use crate::explain::{Explanation, Step};

pub async fn run(options: &Options, subject: &str, client: Option<&str>) -> Outcome {
    let explanation = fetch(&Remote::find(options)?, subject, client).await?;
    if options.json {
        output::json(&explanation);
    } else {
        show(&explanation);
    }
    Ok(true)
}

/// `subject` is a request id or a model.
pub async fn fetch(
    remote: &Remote,
    subject: &str,
    client: Option<&str>,
) -> Result<Explanation, RemoteError> {
    if RequestId::looks_like(subject) {
        return remote.get(&format!("/v1/admin/requests/{subject}")).await;
    }
    let query: Vec<_> = [("model", subject)]
        .into_iter()
        .chain(client.map(|client| ("client", client)))
        .collect();
    remote.query("/v1/admin/explain", &query).await
}

fn show(walk: &Explanation) {
    let at = utc(Timestamp::from_millisecond(walk.at_ms).unwrap_or_default());
    let line = |name: &str, value: Option<&str>| {
        value.map(|value| output::print(format!("{name:9}{}", output::inert(value))))
    };
    line(
        "request",
        walk.request_id
            .as_ref()
            .map(|id| format!("{id} by {} at {at}", walk.client))
            .as_deref(),
    );
    line("trace", walk.trace_id.as_deref());
    line("model", Some(&walk.model));
    line(
        "result",
        Some(&walk.result.replace("would_serve", "would be served")),
    );
    line("because", walk.message.as_deref());
    line("fixer", walk.fixer.as_deref());
    line("next", walk.recovery.as_deref());
    line("ends", walk.retry_at_ms.map(output::upcoming).as_deref());
    if !walk.steps.is_empty() {
        output::print("");
        output::table(
            ["ACCOUNT", "ROUTE", "OUTCOME", "WHY"],
            walk.steps.iter().map(row),
        );
    }
}

fn row(step: &Step) -> [String; 4] {
    let status = step
        .status
        .map(|status| format!("HTTP {status}: "))
        .unwrap_or_default();
    let why = format!("{status}{}", step.detail.as_deref().unwrap_or_default());
    [
        step.account.clone(),
        step.route.clone(),
        step.outcome.clone(),
        why,
    ]
}
