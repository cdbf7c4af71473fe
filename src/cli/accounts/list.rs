//! `brama accounts list`.

use crate::{
    cli::{Options, output, summary::NO_ACCOUNT},
    report::{PoolReport, Subscription},
};

pub fn show(options: &Options, report: &PoolReport) -> bool {
    options.show(report, table);
    report.ok
}

fn table(report: &PoolReport) {
    let left_out = report.left_out.iter().map(|it| {
        format!("account '{0}' is left out, since {1}; correct that, or run `brama accounts remove {0}`", it.id, it.cause)
    });
    let mut warnings = Vec::from_iter(left_out);
    if report.subscriptions.is_empty() {
        output::print(NO_ACCOUNT);
        return output::warnings(&warnings);
    }
    let header = [
        "ACCOUNT",
        "PROVIDER",
        "STATE",
        "CALLS",
        "FAILED",
        "TOKENS IN",
        "OUT",
        "WHY",
    ];
    output::table(header, report.subscriptions.iter().map(row));
    output::errors(&report.errors);
    warnings.extend(report.unserved.iter().map(|it| {
        let state = if it.is_failing {
            "is failing"
        } else {
            "is not served"
        };
        format!(
            "{} {state}: {}",
            it.subject(),
            it.detail.trim_end_matches('.')
        )
    }));
    output::warnings(&warnings);
}

fn row(account: &Subscription) -> [String; 8] {
    let blocks = account.blocks.iter().map(|block| {
        let what = describe_target(&block.model, &block.endpoint);
        let until = output::upcoming(block.blocked_until_ms);
        format!("{what} until {until}: {}", block.reason)
    });
    let degraded = account.degraded.iter().map(|evidence| {
        let what = describe_target(&evidence.model, &evidence.endpoint);
        format!("goes last for {what}: {}", evidence.cause)
    });
    let sign_in = &account.automatic_sign_in;
    let run = sign_in
        .run_id
        .as_ref()
        .map_or(String::new(), |id| format!(" (Weles run {id})"));
    let waiting = sign_in.waiting_for.iter();
    let failed = sign_in.failure.iter().filter(|_| sign_in.state == "failed");
    let why: Vec<_> = (account.credential.cause.iter().cloned())
        .chain(waiting.map(|what| format!("waiting for a person: {what}{run}")))
        .chain(failed.map(|it| format!("sign-in failed: {}: {}{run}", it.code, it.detail)))
        .chain(account.over_budget.clone())
        // A spent balance counts until a call works, and so outlasts its block.
        .chain(
            account
                .needs_person
                .clone()
                .filter(|_| account.state == "ready"),
        )
        .chain(blocks)
        .chain(degraded)
        .collect();
    let measured = account.measured;
    [
        match &account.login {
            Some(login) => format!("{}\n{login}", account.id),
            None => account.id.clone(),
        },
        account.provider.clone(),
        account.state.clone(),
        measured.requests.to_string(),
        measured.failures.to_string(),
        measured.input_tokens.to_string(),
        measured.output_tokens.to_string(),
        why.join("\n"),
    ]
}

fn describe_target(model: &Option<String>, endpoint: &Option<String>) -> String {
    let model = model.as_deref().unwrap_or("every model");
    match endpoint {
        Some(endpoint) => format!("{model} at {endpoint}"),
        None => model.into(),
    }
}
