//! `brama explain`.

use brama_actors::RequestId;
use serde_json::json;

use super::{
    Options, Outcome, output,
    remote::{Remote, RemoteError},
    requests, split,
};
use crate::explain::{Cause, Explanation, Step};

#[derive(clap::Args)]
pub struct Question {
    /// A request id, or a model
    pub subject: String,
    /// For a model: as this client
    #[arg(long, value_name = "NAME")]
    pub client: Option<String>,
    /// For a model: at this path [default: /v1/chat/completions]
    #[arg(long, value_name = "PATH")]
    pub endpoint: Option<String>,
}

pub async fn run(options: &Options, question: Question) -> Outcome {
    let explanation = fetch(&Remote::find(options)?, question).await?;
    options.show(&explanation, describe);
    Ok(true)
}

pub async fn fetch(remote: &Remote, question: Question) -> Result<Explanation, RemoteError> {
    let Question {
        subject,
        client,
        endpoint,
    } = question;
    if let Some(id) = RequestId::find_in(&subject) {
        return remote.get(&format!("/v1/admin/requests/{id}")).await;
    }
    let query = json!({ "model": subject, "client": client, "endpoint": endpoint });
    remote.search("/v1/admin/explain", &query).await
}

fn describe(walk: &Explanation) {
    let at = output::instant(walk.at_ms);
    let request = |id| match &*walk.client {
        "" => format!("{id} at {at}"),
        client => format!("{id} by {client} at {at}"),
    };
    let result = match &*walk.result {
        "would_serve" => "would be served",
        "would_wait" => "would wait",
        "may_fail" => "may fail",
        other => other,
    };
    let lines = [
        ("request", walk.request_id.as_ref().map(request)),
        ("trace", walk.trace_id.clone()),
        (
            "model",
            Some(walk.model.clone()).filter(|it| !it.is_empty()),
        ),
        ("result", Some(result.into())),
        ("because", walk.message.clone()),
        ("fixer", walk.fixer.clone()),
        ("next", walk.recovery.clone()),
        ("ends", walk.retry_at_ms.map(output::upcoming)),
    ];
    output::facts(lines);
    walk.logged.iter().for_each(requests::describe);
    for (route, lessons) in &walk.learnt {
        for lesson in lessons {
            let until = output::instant(lesson.until_ms);
            let line = format!(
                "{:9}{route} refuses {lesson} (kept until {until})",
                "learnt"
            );
            output::print(output::sanitized(&line));
        }
    }
    split::table([(&walk.model, &walk.split)]);
    if !walk.steps.is_empty() {
        output::print("");
        output::table(
            ["ACCOUNT", "ROUTE", "OUTCOME", "WHY"],
            walk.steps.iter().map(row),
        );
    }
    if walk.causes.iter().map(|cause| cause.count).sum::<usize>() > 1 {
        output::print("");
        output::table(
            ["DID NOT SERVE", "CAUSE", "FIXER", "SOONEST RETURN"],
            walk.causes.iter().map(cause_row),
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

fn cause_row(cause: &Cause) -> [String; 4] {
    let more = match cause.count.saturating_sub(cause.accounts.len()) {
        0 => String::new(),
        more => format!(" and {more} more"),
    };
    [
        cause.accounts.join(", ") + &more,
        cause.code.clone(),
        cause.fixer.clone(),
        cause.until_ms.map_or("-".into(), output::upcoming),
    ]
}
