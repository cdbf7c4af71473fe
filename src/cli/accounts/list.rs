//! `brama accounts list`.

use crate::{
    cli::{Options, banner::NO_ACCOUNT, output},
    report::{PoolReport, Subscription},
};

pub fn show(options: &Options, report: &PoolReport) -> bool {
    if options.json {
        output::json(report);
    } else if report.subscriptions.is_empty() {
        output::print(NO_ACCOUNT);
    } else {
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
    }
    report.ok
}

fn row(account: &Subscription) -> [String; 8] {
    let blocks = account.blocks.iter().map(|block| {
        let what = block.model.as_deref().unwrap_or("every model");
        let until = output::upcoming(block.blocked_until_ms);
        format!("{what} until {until}: {}", block.reason)
    });
    let why: Vec<_> = account
        .credential
        .cause
        .clone()
        .into_iter()
        .chain(
            account
                .automatic_sign_in
                .waiting_for
                .as_ref()
                .map(|what| format!("waiting for a person: {what}")),
        )
        .chain(blocks)
        .collect();
    let measured = account.measured;
    [
        account.id.clone(),
        account.provider.clone(),
        account.state.clone(),
        measured.requests.to_string(),
        measured.failures.to_string(),
        measured.input_tokens.to_string(),
        measured.output_tokens.to_string(),
        why.join("\n"),
    ]
}
